#include "host/text/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>

#include <latentsweep/errors.hpp>

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::error_code last_error() {
  return {errno, std::generic_category()};
}

fs::path draft_of(const fs::path& path) {
  return path.parent_path() / fmt::format(".{}.{}.tmp", path.filename().string(), unique_word());
}

// Makes a rename outlast a loss of power. Some file systems cannot, and that is no fault.
void sync_folder(const fs::path& folder) {
  const int descriptor = ::open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

}  // namespace

OutputError::OutputError(const fs::path& path, const std::error_code& cause)
    : std::runtime_error(
          fmt::format("cannot write {}: {}.\n  {}", path.string(), cause.message(),
                      cause == std::errc::no_space_on_device || cause.value() == EDQUOT
                          ? "Make room on the disk, or choose another."
                          : "Choose a place that you may write to.")) {}

void read_file(const fs::path& path, const ByteSink& sink) {
  const FileAtRandom file(path);
  std::array<char, 1 << 16> block;
  while (const ssize_t count = ::read(file.descriptor(), block.data(), block.size())) {
    if (count < 0 && errno != EINTR) file.refuse(errno);
    if (count > 0) sink({block.data(), block.data() + count});
  }
}

std::string read_file(const fs::path& path) {
  std::string contents;
  std::error_code no_size;  // as of a pipe
  if (const auto size = fs::file_size(path, no_size); !no_size) contents.reserve(size);
  read_file(path, [&contents](std::string_view piece) { contents += piece; });
  return contents;
}

FileAtRandom::FileAtRandom(const fs::path& path)
    : FileAtRandom(::open(path.c_str(), O_RDONLY | O_CLOEXEC), path) {}

FileAtRandom::FileAtRandom(int descriptor, std::string name)
    : name_(std::move(name)), descriptor_(descriptor) {
  if (descriptor < 0) refuse(errno);
}

void FileAtRandom::refuse(int cause) const {
  throw InputError(
      fmt::format("cannot read {}: {}.", name_, std::generic_category().message(cause)),
      "Give the path of a file that you may read.");
}

FileAtRandom::~FileAtRandom() {
  ::close(descriptor_);
}

bool FileAtRandom::read(std::int64_t offset, std::span<std::byte> into) const {
  while (!into.empty()) {
    const ssize_t count = ::pread(descriptor_, into.data(), into.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) refuse(errno);
    if (count == 0) return false;
    into = into.subspan(count);
    offset += count;
  }
  return true;
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!is_draft(entry->path())) names.push_back(entry->path().filename());
  }
  if (error && error != std::errc::no_such_file_or_directory &&
      error != std::errc::not_a_directory) {
    throw InputError(fmt::format("cannot list {}: {}.", folder.string(), error.message()),
                     "Give a folder that you may read.");
  }
  std::ranges::sort(names);
  return names;
}

std::string Checksum::text() const {
  return fmt::format("{:016x}", hash_);
}

std::string checksum(std::string_view bytes) {
  Checksum sum;
  sum.add(bytes);
  return sum.text();
}

void write_file(const fs::path& path, const std::function<void(const ByteSink&)>& produce) {
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  if (error) throw OutputError(path.parent_path(), error);

  const auto require = [&path](bool succeeded) {
    if (!succeeded) throw OutputError(path, last_error());
  };
  const fs::path draft = draft_of(path);
  try {
    File file(std::fopen(draft.c_str(), "wbe"));
    require(file != nullptr);
    produce([&](std::string_view piece) {
      require(piece.empty() ||
              std::fwrite(piece.data(), 1, piece.size(), file.get()) == piece.size());
    });
    require(std::fflush(file.get()) == 0 && ::fsync(::fileno(file.get())) == 0);
    require(std::fclose(file.release()) == 0 && std::rename(draft.c_str(), path.c_str()) == 0);
  } catch (...) {
    fs::remove(draft, error);
    throw;
  }
  sync_folder(path.parent_path());
}

void write_file(const fs::path& path, std::string_view contents) {
  write_file(path, [contents](const ByteSink& sink) { sink(contents); });
}

bool create_folder_with(const fs::path& folder, const std::set<std::string>& names) {
  const fs::path draft = draft_of(folder);
  for (const std::string& name : names) create_empty_file(draft / name);
  std::error_code error;
  fs::rename(draft, folder, error);
  if (!error) return true;
  std::error_code ignored;
  fs::remove_all(draft, ignored);
  if (error == std::errc::directory_not_empty || error == std::errc::file_exists) return false;
  throw OutputError(folder, error);
}

void create_empty_file(const fs::path& path) {
  std::error_code error;
  if (fs::create_directories(path.parent_path(), error); error)
    throw OutputError(path.parent_path(), error);
  if (!File(std::fopen(path.c_str(), "abe"))) throw OutputError(path, last_error());
}

bool is_draft(const fs::path& path) {
  const std::string word = path.stem().extension();  // with its dot
  return path.filename().string().starts_with('.') && path.extension() == ".tmp" &&
         word.size() == 17 && word.find_first_not_of(".0123456789abcdef") == std::string::npos;
}

std::string unique_word() {
  std::random_device entropy;
  return fmt::format("{:08x}{:08x}", entropy(), entropy());
}

}  // namespace latentsweep::host
