// Files in and out.
#pragma once

#include <bit>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "engine/numerics/fnv.hpp"

namespace latentsweep::host {

// Results cannot be written. The text gives the cause and the remedy.
class OutputError : public std::runtime_error {
 public:
  OutputError(const std::filesystem::path& path, const std::error_code& cause);
};

// Throws InputError.
std::string read_file(const std::filesystem::path& path);

// 64-bit FNV-1a of bytes that come in pieces. It guards against bytes that changed, not against
// ones made to collide.
class Checksum {
 public:
  void add(std::string_view bytes) { hash_ = engine::fnv(std::as_bytes(std::span(bytes)), hash_); }
  std::string text() const;  // in hexadecimal

 private:
  std::uint64_t hash_ = engine::kFnvOfNothing;
};

std::string checksum(std::string_view bytes);

using ByteSink = std::function<void(std::string_view piece)>;

// Hands `sink` the file piece by piece. Throws InputError.
void read_file(const std::filesystem::path& path, const ByteSink& sink);

// An open file to read pieces of, from any thread. Throws InputError.
class FileAtRandom {
 public:
  explicit FileAtRandom(const std::filesystem::path& path);
  FileAtRandom(int descriptor, std::string name);  // takes it over, or throws for -1
  FileAtRandom(const FileAtRandom&) = delete;
  FileAtRandom& operator=(const FileAtRandom&) = delete;
  ~FileAtRandom();

  // False where the file ends first.
  bool read(std::int64_t offset, std::span<std::byte> into) const;

  int descriptor() const { return descriptor_; }
  [[noreturn]] void refuse(int cause) const;

 private:
  std::string name_;
  int descriptor_;
};

// In order and without drafts; none where the folder is absent. Throws InputError.
std::vector<std::string> names_in(const std::filesystem::path& folder);

// Creates the folders above it, and publishes it by rename, so that no reader ever sees half a
// file. Throws OutputError.
void write_file(const std::filesystem::path& path, std::string_view contents);
// The same, for contents that `produce` makes piece by piece.
void write_file(const std::filesystem::path& path,
                const std::function<void(const ByteSink& sink)>& produce);

// Makes a folder that holds empty files of these names, all at once. False where it holds something
// already, so of several processes only one succeeds. Throws OutputError.
bool create_folder_with(const std::filesystem::path& folder, const std::set<std::string>& names);

// Creates the folders above it. Throws OutputError.
void create_empty_file(const std::filesystem::path& path);

// Whether it is named as the file that `write_file` fills before the rename. A kill leaves one.
bool is_draft(const std::filesystem::path& path);

// Differs between calls, processes and machines.
std::string unique_word();

static_assert(std::endian::native == std::endian::little,
              "numbers are stored as they lie in memory");

template <std::ranges::contiguous_range Values>
std::string_view bytes_of(const Values& values) {
  return {reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes()};
}

}  // namespace latentsweep::host
