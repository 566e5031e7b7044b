// Formats that we know and do not read. Each is refused with a way to bring it in.
#include <fmt/format.h>

#include <algorithm>

#include "host/input/formats/readers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using namespace std::string_view_literals;
using Words = std::initializer_list<std::string_view>;

std::string through_python(std::string_view table) {
  return fmt::format("In Python, give {} to latentsweep.width_sweep or noise_sweep.", table);
}

std::string unpack_with(std::string_view command) {
  return fmt::format("Unpack it with `{}`, and give the file that comes out.", command);
}

struct Foreign {
  bool fits;
  std::string_view what;
  std::string remedy;
  bool takes_gzip = false;  // the remedy works on the file as it is
};

void refuse_first(std::initializer_list<Foreign> forms, const std::string& source, bool gzipped) {
  const auto* const form = std::ranges::find(forms, true, &Foreign::fits);
  if (form == forms.end()) return;
  throw InputError(fmt::format("{} is {}, which latentsweep does not read.", source, form->what),
                   (gzipped && !form->takes_gzip ? "Run gunzip on it first. " : "") + form->remedy);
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

// Names such as `[mg]`, `[0,5]` and `{a}` are no JSON.
bool is_json(std::string_view text, const std::string& source) {
  if (has(text, 0, {"{\""})) return has(text, text.find('"', 2), {"\":"});
  if (has(text, 0, {"[{\""})) return has(text, text.find('"', 3), {"\":"});
  if (has(text, 0, {"[["})) {
    return has(text, text.find_first_not_of("0123456789+-.e", 2), {",", "\""});
  }
  return has(text, 0, {"[", "{"}) && named(source, {".json"});
}

}  // namespace

void refuse_foreign_bytes(std::string_view head, const std::string& source, bool gzipped) {
  // Many signatures are words, which may as well be the first name in a table.
  const bool binary =
      std::ranges::any_of(head, [](char c) { return static_cast<unsigned char>(c) < '\t'; });
  const auto starts = [&](Words words, std::size_t at = 0) {
    return binary && has(head, at, words);
  };
  const bool bzip2 = starts({"BZh"});
  const bool xz = starts({"\3757zXZ"});
  const bool zstd = starts({"\x28\xB5\x2F\xFD"});
  const bool opaque = bzip2 || xz || zstd;  // R packs with any, and only gzip can be seen through
  const bool hdf5 = starts({"\x89HDF\r\n\x1A\n"}) || starts({"\x89HDF\r\n\x1A\n"}, 512);
  // Version 4 has no signature, but begins with a small integer and then the number of rows.
  const bool matlab_4 = named(source, {".mat"}) && (starts({"\0\0"sv}) || starts({"\0\0"sv}, 2));
  refuse_first(
      {{has(head, 0, {"RDX2\nX\n\0"sv, "RDX3\nX\n\0"sv, "RDA2\nA\n2\n", "RDA3\nA\n3\n"}) ||
            (opaque && named(source, {".rdata", ".rda"})),
        "an RData file", through_python("pyreadr.read_r(path)[\"NAME\"]"), true},
       {starts({"X\n\0\0\0\2"sv, "X\n\0\0\0\3"sv}) ||
            ((opaque || has(head, 0, {"A\n2\n", "A\n3\n"})) && named(source, {".rds"})),
        "an RDS file from R", through_python("pyreadr.read_r(path)[None]"), true},
       {has(head, 0, {"%PDF-1.", "%PDF-2."}), "a PDF document",
        "Export the table as CSV or .xlsx from where it came."},
       {has(head, 0, {"FCS"}) && has(head, 4, {"."}) && has(head, 6, {"    "}),
        "an FCS file of flow cytometry", through_python("fcsparser.parse(path)[1]")},
       {has(head, 0, {"0       ", "\377BIOSEMI"}) && has(head, 170, {"."}) &&
            head.find_first_of("\r\n") > 255,
        "an EDF or BDF recording", through_python("mne.io.read_raw(path).get_data().T")},
       {starts({"ustar"}, 257), "a tar archive",
        "Unpack it with `tar xf`, and give the table's file.", true},
       {bzip2, "packed with bzip2", unpack_with("bunzip2")},
       {xz, "packed with xz", unpack_with("unxz")},
       {zstd, "packed with zstd", unpack_with("unzstd")},
       // Under gzip alone. One limit on expansion would multiply the other.
       {starts({"\x1F\x8B", "PK\3\4", "PK\5\6"}), "packed twice", unpack_with("gunzip"), true},
       {starts({"MATLAB 7.3 MAT-file"}), "a MATLAB 7.3 file",
        through_python("h5py.File(path)[\"NAME\"][()].T")},
       {starts({"MATLAB 5.0 MAT-file"}) || (matlab_4 && !hdf5), "a MATLAB file",
        through_python("scipy.io.loadmat(path)[\"NAME\"]")},
       {hdf5, "HDF5 that is packed, piped, or neither AnnData's nor Cell Ranger's",
        "Give the path of an .h5ad or a 10x .h5. " +
            through_python("h5py.File(path)[\"NAME\"][()]")},
       {starts({"PAR1"}), "a Parquet file", through_python("pandas.read_parquet(path)")},
       {starts({"ARROW1", "FEA1"}), "a Feather or Arrow file",
        through_python("pandas.read_feather(path)")},
       {starts({"$FL2"}), "an SPSS file", through_python("pandas.read_spss(path)")},
       {starts({"<stata_dta>"}), "a Stata file", through_python("pandas.read_stata(path)")},
       {starts({"RIFF"}), "a WAV recording", through_python("scipy.io.wavfile.read(path)[1]")},
       {starts({"\x80\2", "\x80\3", "\x80\4", "\x80\5"}), "a Python pickle",
        through_python("pandas.read_pickle(path), if you trust the file,")},
       {starts({"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"}),
        "an old .xls workbook, or one with a password",
        "Save it from Excel as .xlsx without a password, or as CSV."}},
      source, gzipped);
}

void refuse_foreign_text(std::string_view head, const std::string& source, bool gzipped) {
  std::string text = lower_case(head);
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  const auto holds = [&text](const char* tag) { return text.find(tag) != std::string::npos; };
  const bool tags = holds("<head>") || holds("<body") || holds("<tr");
  refuse_first(
      {{has(text, 0, {"%%matrixmarketmatrix"}), "MatrixMarket that is piped or starts oddly",
        "Give the path of a file that starts with %%MatrixMarket.", true},
       {has(text, 0, {"<!doctypehtml"}) || (has(text, 0, {"<html", "<table", "<head"}) && tags),
        "a web page",
        "If it is a download, fetch the raw file. If it shows the table, open it in a spreadsheet "
        "and save it as CSV."},
       {has(text, 0, {"<?xmlversion"}), "XML",
        "Export the table as CSV or .xlsx from the program that wrote it."},
       {is_json(text, source), "JSON",
        through_python("pandas.read_json(path), with lines=True if each line is a row,")}},
      source, gzipped);
}

}  // namespace latentsweep::host
