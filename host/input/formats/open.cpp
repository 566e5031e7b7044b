// Tells a file's format, and which of its tables is meant.
#include <fmt/format.h>

#include <algorithm>

#include "host/input/formats/readers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

std::string listed_in_quotes(std::vector<std::string> names, std::size_t most) {
  std::ranges::transform(names, names.begin(), in_quotes);
  return listed(names, most);
}

std::unique_ptr<Records> read_zip_table(int descriptor, const std::string& source,
                                        const FormOptions& options) {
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
  if (auto sheet = read_xlsx(archive, options)) return sheet;
  throw InputError(fmt::format("{} is a zip archive of {}, and neither .xlsx nor .npz.", source,
                               listed_in_quotes(files, 6)),
                   files.size() == 1
                       ? "Unpack it with unzip, and give that file."
                       : "Unpack it with unzip, and give the file that holds the table.");
}

}  // namespace

std::string head_of(Bytes& bytes) {
  constexpr std::size_t kHeadBytes = 4096;
  std::string head(kHeadBytes, '\0');
  head.resize(bytes.read(head));
  bytes.rewind();
  return head;
}

std::unique_ptr<Bytes> open_unpacked(const std::string& path) {
  std::unique_ptr<Bytes> bytes = open_file(path, path);
  return head_of(*bytes).starts_with("\x1F\x8B") ? unpack_gzip(std::move(bytes), path)
                                                 : std::move(bytes);
}

std::string source_name(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

std::unique_ptr<Records> open_records(const std::string& path, const FormOptions& options) {
  const std::string source = source_name(path);
  std::unique_ptr<Bytes> bytes = open_file(path, source);
  std::string head = head_of(*bytes);
  if (head.starts_with("PK\3\4") || head.starts_with("PK\5\6")) {
    return read_zip_table(bytes->descriptor(), source, options);
  }

  const bool gzipped = head.starts_with("\x1F\x8B");
  if (gzipped) {
    bytes = unpack_gzip(std::move(bytes), source);
    head = head_of(*bytes);
  }
  if (head.starts_with("\x93NUMPY")) return read_npy(std::move(bytes), source);
  refuse_foreign_bytes(head, source, gzipped);

  const std::shared_ptr<Bytes> text = decode_text(std::move(bytes), source, options.encoding);
  refuse_foreign_text(head_of(*text), source, gzipped);
  auto arff = read_arff(text, source);
  return arff ? std::move(arff) : read_delimited(text, source, options);
}

std::optional<std::size_t> named_by_sheet_option(const std::vector<std::string>& names,
                                                 const std::string& noun, const std::string& source,
                                                 const FormOptions& options) {
  if (options.sheet.empty()) return std::nullopt;
  if (const auto exact = std::ranges::find(names, options.sheet); exact != names.end()) {
    return exact - names.begin();
  }
  const std::string wanted = lower_case(trimmed(options.sheet));
  const auto is_wanted = [&](const std::string& name) {
    return lower_case(trimmed(name)) == wanted;
  };
  if (std::ranges::count_if(names, is_wanted) == 1) {
    return std::ranges::find_if(names, is_wanted) - names.begin();
  }
  const Index position = to_index(wanted).value_or(0);
  if (position >= 1 && position <= std::ssize(names)) return position - 1;
  if (options.text_alone) return std::nullopt;
  throw InputError(
      fmt::format("{} has no {} {}. It has {}.", source, noun, in_quotes(options.sheet),
                  listed_in_quotes(names, 12)),
      suggestion(options.sheet, names, "Give --sheet one of these names, or a position from 1."));
}

}  // namespace latentsweep::host
