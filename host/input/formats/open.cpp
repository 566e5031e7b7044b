#include "host/input/formats/open.hpp"

#include <utility>

#include "host/input/formats/arff.hpp"
#include "host/input/formats/delimited.hpp"
#include "host/input/formats/foreign.hpp"
#include "host/input/formats/gzip.hpp"
#include "host/input/formats/npy.hpp"
#include "host/input/formats/stored_file.hpp"
#include "host/input/formats/text.hpp"
#include "host/input/formats/zip_table.hpp"

namespace latentsweep::host {
namespace {

std::string head_of(Bytes& bytes) {
  std::string head(kHeadBytes, '\0');
  head.resize(bytes.read(head));
  bytes.rewind();
  return head;
}

}  // namespace

std::string source_name(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

std::unique_ptr<Records> open_records(const std::string& path, const FormOptions& options) {
  const std::string source = source_name(path);
  auto file = std::make_unique<StoredFile>(path, source);
  std::string head = head_of(*file);
  if (head.starts_with("PK\3\4") || head.starts_with("PK\5\6")) {
    return read_zip_table(file->descriptor(), source, options);
  }

  std::unique_ptr<Bytes> bytes = std::move(file);
  const bool gzipped = head.starts_with("\x1F\x8B");
  if (gzipped) {
    bytes = unpack_gzip(std::move(bytes), source);
    head = head_of(*bytes);
  }
  if (head.starts_with("\x93NUMPY")) return read_npy(std::move(bytes), source);
  refuse_foreign_bytes(head, source, gzipped);

  std::unique_ptr<Bytes> text = decode_text(std::move(bytes), source);
  refuse_foreign_text(head_of(*text), source, gzipped);
  if (is_arff(*text, source)) return read_arff(std::move(text), source);
  return read_delimited(std::move(text), source, options);
}

}  // namespace latentsweep::host
