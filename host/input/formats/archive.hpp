// A user's zip archive, whose files are unpacked and parsed a piece at a time.
#pragma once

#include <exception>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "host/input/formats/bytes.hpp"

struct zip;

struct XML_ParserStruct;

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

// An opening tag. Programs choose their own prefixes, and strict workbooks have other namespaces,
// so all names are without either.
struct XmlTag {
  std::string_view name;
  const char** attributes;  // each name, then its value

  std::string_view operator[](std::string_view attribute) const;  // empty where it is absent
  bool is_set(std::string_view attribute) const;
};

// Every call throws InputError for a damaged file, and passes on what the handlers throw.
class XmlReader {
 public:
  XmlReader(ZipArchive& archive, std::string file);

  std::function<void(const XmlTag& tag)> opened;
  std::function<void(std::string_view name)> closed;  // may be absent

  // Calls the handlers until one of them pauses. False at the end.
  bool parse();
  void pause();
  void restart();
  double fraction_parsed() const { return bytes_->fraction_read(); }

  // Appends the text up to the next tag to `text`.
  void collect(std::string& text) { collected_ = &text; }

  [[noreturn]] void refuse_as_damaged(std::string_view fault) const;

 private:
  template <class Handler>
  static void handle(void* reader, Handler handler);

  ZipArchive& archive_;
  std::string file_;
  std::unique_ptr<Bytes> bytes_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_ParserStruct*)> parser_;
  std::string* collected_ = nullptr;
  std::exception_ptr thrown_;
  Index depth_ = 0;
  Index passed_depth_ = 0;  // of the element that is being passed over, if any
  Index bytes_since_handler_ = 0;
};

}  // namespace latentsweep::host
