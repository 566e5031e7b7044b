#include "host/input/formats/foreign.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <optional>

#include "engine/errors.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using namespace std::string_view_literals;
using Words = std::initializer_list<std::string_view>;

struct Foreign {
  std::string_view what;
  std::string remedy;
  bool takes_gzip = false;  // the remedy works on the file as it is
};

std::string through_python(std::string_view table) {
  return fmt::format("In Python, give {} to latentsweep.width_sweep or noise_sweep.", table);
}

std::string unpack_with(std::string_view command) {
  return fmt::format("Unpack it with `{}`, and give the file that comes out.", command);
}

bool has(std::string_view text, std::size_t at, Words words) {
  return at <= text.size() && std::ranges::any_of(words, [rest = text.substr(at)](auto word) {
           return rest.starts_with(word);
         });
}

bool named(const std::string& source, Words endings) {
  std::string name = lower_case(source);
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  return std::ranges::any_of(endings, [&name](auto ending) { return name.ends_with(ending); });
}

bool is_binary(std::string_view head) {
  return std::ranges::any_of(head, [](char c) { return static_cast<unsigned char>(c) < '\t'; });
}

std::optional<Foreign> from_r(std::string_view head, const std::string& source) {
  // R packs with any of three programs, and only gzip can be seen through.
  const bool opaque = is_binary(head) && has(head, 0,
                                             {"BZh",
                                              "\xFD"
                                              "7zXZ",
                                              "\x28\xB5\x2F\xFD"});
  if (has(head, 0, {"RDX2\nX\n\0"sv, "RDX3\nX\n\0"sv, "RDA2\nA\n2\n", "RDA3\nA\n3\n"}) ||
      (opaque && named(source, {".rdata", ".rda"}))) {
    return Foreign{"an RData file", through_python("pyreadr.read_r(path)[\"NAME\"]"), true};
  }
  if (has(head, 0, {"X\n\0\0\0\2"sv, "X\n\0\0\0\3"sv}) ||
      ((opaque || has(head, 0, {"A\n2\n", "A\n3\n"})) && named(source, {".rds"}))) {
    return Foreign{"an RDS file from R", through_python("pyreadr.read_r(path)[None]"), true};
  }
  return std::nullopt;
}

std::optional<Foreign> data_file(std::string_view head, const std::string& source) {
  if (has(head, 0, {"MATLAB 7.3 MAT-file"})) {
    // HDF5 sees MATLAB's columns as rows.
    return Foreign{"a MATLAB 7.3 file", through_python("h5py.File(path)[\"NAME\"][()].T")};
  }
  if (constexpr auto kHdf5 = "\x89HDF\r\n\x1A\n"sv;
      has(head, 0, {kHdf5}) || has(head, 512, {kHdf5})) {
    if (named(source, {".h5ad"}) || head.find("anndata") != std::string_view::npos) {
      return Foreign{"an AnnData file", through_python("anndata.read_h5ad(path).to_df()")};
    }
    return Foreign{"an HDF5 file", through_python("h5py.File(path)[\"NAME\"][()], or for AnnData "
                                                  "anndata.read_h5ad(path).to_df(),")};
  }
  // Version 4 has no signature, but begins with a small integer and then the number of rows.
  const bool version_4 =
      named(source, {".mat"}) && (has(head, 0, {"\0\0"sv}) || has(head, 2, {"\0\0"sv}));
  if (has(head, 0, {"MATLAB 5.0 MAT-file"}) || version_4) {
    return Foreign{"a MATLAB file", through_python("scipy.io.loadmat(path)[\"NAME\"]")};
  }
  if (has(head, 0, {"PAR1"})) {
    return Foreign{"a Parquet file", through_python("pandas.read_parquet(path)")};
  }
  if (has(head, 0, {"ARROW1", "FEA1"})) {
    return Foreign{"a Feather or Arrow file", through_python("pandas.read_feather(path)")};
  }
  if (has(head, 0, {"\x80\2", "\x80\3", "\x80\4", "\x80\5"})) {
    return Foreign{"a Python pickle",
                   through_python("pandas.read_pickle(path), if you trust the file,")};
  }
  if (has(head, 0, {"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"})) {
    return Foreign{"an old .xls workbook, or one with a password",
                   "Save it from Excel as .xlsx without a password, or as CSV."};
  }
  return std::nullopt;
}

std::optional<Foreign> archive(std::string_view head) {
  if (has(head, 257, {"ustar"})) {
    return Foreign{"a tar archive", "Unpack it with `tar xf`, and give the table's file.", true};
  }
  if (has(head, 0, {"BZh"})) return Foreign{"packed with bzip2", unpack_with("bunzip2")};
  if (has(head, 0,
          {"\xFD"
           "7zXZ"}))
    return Foreign{"packed with xz", unpack_with("unxz")};
  if (has(head, 0, {"\x28\xB5\x2F\xFD"})) return Foreign{"packed with zstd", unpack_with("unzstd")};
  // Under gzip alone. One limit on expansion would multiply the other.
  if (has(head, 0, {"\x1F\x8B", "PK\3\4", "PK\5\6"})) {
    return Foreign{"packed twice", unpack_with("gunzip"), true};
  }
  return std::nullopt;
}

// Names such as `[mg]`, `[0,5]` and `{a}` are no JSON.
bool is_json(std::string_view text, const std::string& source) {
  if (has(text, 0, {"{\""})) return has(text, text.find('"', 2), {"\":"});
  if (has(text, 0, {"[{\""})) return has(text, text.find('"', 3), {"\":"});
  if (has(text, 0, {"[["})) {
    return has(text, text.find_first_not_of("0123456789+-.e", 2), {",", "\""});
  }
  return has(text, 0, {"[", "{"}) && named(source, {".json"});
}

std::optional<Foreign> document(std::string_view head, const std::string& source) {
  std::string text = lower_case(head);
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  const auto holds = [&text](const char* tag) { return text.find(tag) != std::string::npos; };

  if (has(text, 0, {"%%matrixmarketmatrix"})) {
    return Foreign{"a MatrixMarket file",
                   through_python("scipy.io.mmread(path), with .T if its samples are columns,")};
  }
  if (has(text, 0, {"<!doctypehtml"}) || (has(text, 0, {"<html", "<table", "<head"}) &&
                                          (holds("<head>") || holds("<body") || holds("<tr")))) {
    return Foreign{"a web page",
                   "If it is a download, fetch the raw file. If it shows the table, open it in a "
                   "spreadsheet and save it as CSV."};
  }
  if (has(text, 0, {"<?xmlversion"})) {
    return Foreign{"XML", "Export the table as CSV or .xlsx from the program that wrote it."};
  }
  if (is_json(text, source)) {
    return Foreign{
        "JSON", through_python("pandas.read_json(path), with lines=True if each line is a row,")};
  }
  return std::nullopt;
}

void refuse(const std::optional<Foreign>& foreign, const std::string& source, bool gzipped) {
  if (!foreign) return;
  throw engine::InputError(
      fmt::format("{} is {}, which latentsweep does not read.", source, foreign->what),
      (gzipped && !foreign->takes_gzip ? "Run gunzip on it first. " : "") + foreign->remedy);
}

}  // namespace

void refuse_foreign_bytes(std::string_view head, const std::string& source, bool gzipped) {
  refuse(from_r(head, source), source, gzipped);
  if (has(head, 0, {"%PDF-1.", "%PDF-2."})) {
    refuse(Foreign{"a PDF document", "Export the table as CSV or .xlsx from where it came."},
           source, gzipped);
  }
  // Many signatures are words, which may as well be the first name in a table.
  if (!is_binary(head)) return;
  refuse(archive(head), source, gzipped);
  refuse(data_file(head, source), source, gzipped);
}

void refuse_foreign_text(std::string_view head, const std::string& source, bool gzipped) {
  refuse(document(head, source), source, gzipped);
}

}  // namespace latentsweep::host
