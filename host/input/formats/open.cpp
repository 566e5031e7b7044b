#include "host/input/formats/open.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/core/errors.hpp"
#include "host/input/formats/arff.hpp"
#include "host/input/formats/delimited.hpp"
#include "host/input/formats/foreign.hpp"
#include "host/input/formats/gzip.hpp"
#include "host/input/formats/npy.hpp"
#include "host/input/formats/npz.hpp"
#include "host/input/formats/stored_file.hpp"
#include "host/input/formats/text.hpp"
#include "host/input/formats/xlsx.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

std::string head_of(Bytes& bytes) {
  std::string head(kHeadBytes, '\0');
  head.resize(bytes.read(head));
  bytes.rewind();
  return head;
}

std::unique_ptr<Records> read_zip_table(int descriptor, const std::string& source,
                                        const FormOptions& options) {
  using engine::InputError;
  const auto archive = std::make_shared<ZipArchive>(descriptor, source);
  const std::vector<std::string>& files = archive->files();
  if (files.empty()) {
    throw InputError(source + " is a zip archive without files.",
                     "Give a table with a row a sample.");
  }
  if (std::ranges::all_of(files, [](const std::string& file) { return file.ends_with(".npy"); })) {
    return read_npz(*archive, options);
  }

  for (const auto& [part, what] : {std::pair{"xl/workbook.bin", "a binary workbook (.xlsb)"},
                                   {"content.xml", "an OpenDocument file (.ods)"},
                                   {"Index/Document.iwa", "a file of Apple's Numbers"}}) {
    if (!archive->holds(part)) continue;
    throw InputError(fmt::format("{} is {}, which is not read.", source, what),
                     "Save it from your spreadsheet as .xlsx or CSV.");
  }
  if (const Workbook workbook = read_workbook(*archive); !workbook.sheets.empty()) {
    return read_xlsx(archive, workbook, options);
  }

  std::vector<std::string> shown;
  std::ranges::transform(files, std::back_inserter(shown), in_quotes);
  throw InputError(fmt::format("{} is a zip archive of {}, and neither .xlsx nor .npz.", source,
                               listed(shown, 6)),
                   files.size() == 1
                       ? "Unpack it with unzip, and give that file."
                       : "Unpack it with unzip, and give the file that holds the table.");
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

  std::unique_ptr<Bytes> text = decode_text(std::move(bytes), source, options.encoding);
  refuse_foreign_text(head_of(*text), source, gzipped);
  if (is_arff(*text, source)) return read_arff(std::move(text), source);
  return read_delimited(std::move(text), source, options);
}

}  // namespace latentsweep::host
