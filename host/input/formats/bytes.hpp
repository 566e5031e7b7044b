// A file's bytes, a piece at a time: as stored, unpacked or decoded.
#pragma once

#include <memory>
#include <span>

#include <latentsweep/errors.hpp>

#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

// The largest input that is read. docs/usage.md states these.
constexpr Index kMostRows = 100'000'000;
constexpr Index kMostColumns = 1'000'000;
// The exact limit is on the features, and names and labels come beside them.
constexpr std::size_t kMostFields = kMostColumns + kMostColumns / 100;
constexpr Index kLongestLineBytes = Index{64} << 20;
constexpr Index kLargestSpecBytes = Index{16} << 20;

// Compressed data may expand to this size freely, and beyond it only by this factor. Sparse counts
// reach about 100, and deflate's own limit is 1,032.
constexpr Index kFreelyExpandedBytes = Index{64} << 20;
constexpr Index kMostExpansion = 250;

constexpr bool expands_hugely(Index bytes, Index stored) {
  return bytes > kFreelyExpandedBytes && bytes > kMostExpansion * stored;
}

// A workbook keeps the text of all its sheets in one list, which is held whole.
constexpr Index kMostWorkbookTextBytes = Index{512} << 20;

// Every call throws InputError, naming the file.
class Bytes {
 public:
  virtual ~Bytes() = default;

  // Fills `into`, except at the end. Returns how many bytes it wrote.
  virtual std::size_t read(std::span<char> into) = 0;

  virtual void rewind() = 0;

  // How much of the stored file has been read, from 0 to 1.
  virtual double fraction_read() const = 0;

  // What it unpacked or decoded so far, for `inspect`: `gzip, UTF-16`. Empty for plain bytes.
  virtual std::string description() const { return {}; }

  // Of a file as it is stored. It can seek, and is closed with this object.
  virtual int descriptor() const { return -1; }
};

// `-` is standard input. What cannot be read twice, such as a pipe, is first copied to a temporary
// file without a name. Messages call the file `source`.
std::unique_ptr<Bytes> open_file(const std::string& path, const std::string& source);

// All the members of `packed` in a row, as gunzip gives them.
std::unique_ptr<Bytes> unpack_gzip(std::unique_ptr<Bytes> packed, const std::string& source);

bool is_encoding(const std::string& name);

// From what a byte-order mark says, or else `encoding`, or else UTF-8. The result has no mark, zero
// bytes or final Ctrl-Z, and line endings stay as they are.
std::unique_ptr<Bytes> decode_text(std::unique_ptr<Bytes> encoded, const std::string& source,
                                   const std::string& encoding = "");

// The same, of a whole file that is small, such as a spec. Throws InputError.
std::string read_text_file(const std::string& path);

}  // namespace latentsweep::host
