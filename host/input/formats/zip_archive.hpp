// A user's zip archive, whose entries are unpacked a piece at a time.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "host/input/formats/bytes.hpp"
#include "kernels/shared/portable.hpp"

struct zip;

namespace latentsweep::host {

// Owned by a shared_ptr, so that an open entry keeps it. Every call throws InputError.
class ZipArchive : public std::enable_shared_from_this<ZipArchive> {
 public:
  // `descriptor` stays the caller's.
  ZipArchive(int descriptor, std::string source);

  const std::string& source() const { return source_; }

  // In the archive's order, without its folders and what macOS adds.
  const std::vector<std::string>& files() const { return files_; }

  // As in Office's packages, a name matches whatever its case, where none matches exactly.
  bool holds(const std::string& file) const { return index_of(file) >= 0; }
  std::unique_ptr<Bytes> open(const std::string& file);

  // Refuses the archive if `bytes` are more than one of its size may expand to.
  void limit_expansion(Index bytes) const;

  [[noreturn]] void refuse_as_damaged(std::string_view fault) const;

 private:
  class Entry;

  Index index_of(const std::string& file) const;

  std::string source_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::vector<std::string> files_;
  std::map<std::string, Index> by_name_;
  std::map<std::string, Index> by_lower_case_;
  Index stored_bytes_ = 0;
  Index unpacked_bytes_ = 0;  // by all entries, without what was read again after a rewind
};

}  // namespace latentsweep::host
