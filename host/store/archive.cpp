#include "host/store/segment.hpp"

#include <zip.h>

#include <array>
#include <memory>

#include "host/store/damage.hpp"
#include "host/text/files.hpp"

namespace latentsweep::host {
namespace {

using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using ZipHandle = std::unique_ptr<zip_t, decltype(&zip_discard)>;

// Writing to memory fails only for the lack of it.
void require_memory(bool succeeded) {
  if (!succeeded) throw std::bad_alloc();
}

ZipSource zip_buffer(std::string_view bytes) {
  ZipSource source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr),
                   zip_source_free);
  require_memory(source != nullptr);
  return source;
}

// libzip does not say where an entry's bytes lie. The first entry's local header opens the file,
// and ends with the lengths of the name and of the extra field that follow it (APPNOTE 4.3.7).
Index first_offset(const std::filesystem::path& path) {
  std::array<unsigned char, 30> header{};
  if (!FileAtRandom(path).read(0, std::as_writable_bytes(std::span(header)))) {
    throw Malformed("it is cut short");
  }
  return std::ssize(header) + header[26] + header[28] + Index{256} * (header[27] + header[29]);
}

std::string read_entry(zip_t* archive, zip_int64_t index, std::size_t size) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(archive, index, 0),
                                                                zip_fclose);
  std::string contents(size, '\0');
  char beyond = 0;  // only a read past the end compares the CRC
  if (!file || zip_fread(file.get(), contents.data(), size) != std::ssize(contents) ||
      zip_fread(file.get(), &beyond, 1) != 0) {
    throw Malformed("an entry does not match its checksum");
  }
  return contents;
}

}  // namespace

std::string zipped(const Entries& entries) {
  const ZipSource target = zip_buffer({});
  ZipHandle archive(zip_open_from_source(target.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  require_memory(archive != nullptr);
  zip_source_keep(target.get());
  for (const auto& [name, contents] : entries) {
    const ZipSource source = zip_buffer(contents);
    const zip_int64_t index =
        zip_file_add(archive.get(), name.c_str(), source.get(), ZIP_FL_ENC_UTF_8);
    require_memory(index >= 0);
    zip_source_keep(source.get());
    // Trained weights hardly compress.
    require_memory(zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0);
  }
  require_memory(zip_close(archive.get()) == 0);
  [[maybe_unused]] const zip_t* const freed_by_close = archive.release();

  zip_stat_t stat;
  require_memory(zip_source_stat(target.get(), &stat) == 0 && zip_source_open(target.get()) == 0);
  std::string bytes(stat.size, '\0');
  require_memory(zip_source_read(target.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  return bytes;
}

OpenArchive open_archive(const std::filesystem::path& path) {
  OpenArchive opened{first_offset(path), 0, {}};
  const ZipHandle archive(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  if (!archive) throw Malformed("it is not a zip archive");
  const auto file_size = std::filesystem::file_size(path);
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    zip_stat_t stat;
    if (zip_stat_index(archive.get(), i, 0, &stat) != 0 || stat.size > file_size ||
        stat.comp_method != ZIP_CM_STORE) {
      throw Malformed("an entry cannot be opened");
    }
    if (i == 0) {
      opened.first_size = static_cast<Index>(stat.size);
    } else {
      opened.others[stat.name] = read_entry(archive.get(), i, stat.size);
    }
  }
  return opened;
}

}  // namespace latentsweep::host
