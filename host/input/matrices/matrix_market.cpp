// MatrixMarket, as NIST's "The Matrix Market Exchange Formats" defines it, and the folders in which
// Cell Ranger puts it.
#include <fmt/format.h>

#include <filesystem>
#include <numeric>
#include <set>

#include "host/input/formats/readers.hpp"
#include "host/input/matrices/matrix_file.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

// A text file's lines that are not blank, each cut at blanks or else only at tabs.
class Lines final : public TextRecords {
 public:
  Lines(const std::string& path, bool at_spaces)
      : TextRecords(decode_text(open_unpacked(path), path), path), at_spaces_(at_spaces) {}

  bool next() override {
    for (fields_.clear(); fields_.empty();) {
      if (rest_.empty() && ended_) return false;
      kernels::stop_if_cancelled_every(4096, line_);
      const std::string_view line = trimmed(take_line());
      for (std::size_t at = 0; at < line.size();) {
        std::size_t end = at;
        while (end < line.size() && line[end] != '\t' && !(at_spaces_ && line[end] == ' ')) ++end;
        if (end > at || !at_spaces_) fields_.push_back({line.substr(at, end - at)});
        at = end + 1;
      }
    }
    return true;
  }

  [[noreturn]] void refuse(const std::string& fault) const {
    throw refusal(fault,
                  "Write the file again, as scipy.io.mmwrite or R's Matrix::writeMM does, or "
                  "download it again.");
  }

 private:
  bool at_spaces_;
};

class MarketReader {
 public:
  explicit MarketReader(const std::string& path) : lines_(path, true) {
    if (!lines_.next() || lines_.fields().size() != 5 || word(0) != "%%matrixmarket" ||
        word(1) != "matrix")
      lines_.refuse("it is no banner of MatrixMarket");
    listed_ = word(2) == "coordinate";
    pattern_ = word(3) == "pattern";
    mirror_ = word(4) == "symmetric" ? 1 : word(4) == "skew-symmetric" ? -1 : 0;
    if ((!listed_ && (word(2) != "array" || pattern_)) || (mirror_ == 0 && word(4) != "general") ||
        (!pattern_ && word(3) != "real" && word(3) != "integer" && word(3) != "unsigned-integer" &&
         word(3) != "double"))
      lines_.refuse(fmt::format("a matrix of the kind {} is not read",
                                in_quotes(word(2) + ' ' + word(3) + ' ' + word(4))));
    expect_line(listed_ ? 3 : 2);
    rows = whole(0, 0, Index{1} << 31);
    columns = whole(1, 0, Index{1} << 31);
    if (mirror_ != 0 && rows != columns) lines_.refuse("a symmetric matrix must be square");
    entries_ = listed_        ? whole(2, 0, Index{1} << 60)
               : mirror_ == 0 ? rows * columns
                              : rows * (rows + mirror_) / 2;
  }

  Index stored() const { return mirror_ == 0 ? entries_ : 2 * entries_; }

  engine::SparseMatrix read(bool turned) {
    std::vector<std::int32_t> owners;  // the row of each cell of `loose`
    engine::SparseMatrix loose;
    const auto add = [&](Index i, Index j, double value) {
      owners.push_back(static_cast<std::int32_t>(turned ? j : i));
      loose.add(turned ? i : j, value);
    };
    // An array goes down each column, and a symmetric one starts at or under the diagonal.
    Index i = mirror_ < 0 ? 0 : -1;
    Index j = 0;
    for (Index entry = 0; entry < entries_; ++entry) {
      expect_line(listed_ ? (pattern_ ? 2 : 3) : 1);
      if (listed_) {
        i = whole(0, 1, rows) - 1;
        j = whole(1, 1, columns) - 1;
      } else if (++i == rows) {
        ++j;
        i = mirror_ == 0 ? 0 : mirror_ > 0 ? j : j + 1;
      }
      const std::string_view text = lines_.fields().back().text;
      const std::optional<double> value = pattern_ ? 1 : to_number(text);
      if (!value) lines_.refuse(in_quotes(text) + " is not a number");
      if (*value == 0) continue;
      add(i, j, *value);
      if (mirror_ != 0 && i != j) add(j, i, mirror_ * *value);
    }
    if (next_line()) lines_.refuse(fmt::format("it follows the last of {} entries", entries_));
    return gathered(owners, std::move(loose), turned ? columns : rows, turned ? rows : columns);
  }

  Index rows = 0;
  Index columns = 0;

 private:
  static engine::SparseMatrix gathered(const std::vector<std::int32_t>& owners,
                                       engine::SparseMatrix x, Index height, Index width) {
    x.columns = width;
    x.first.assign(height + 1, 0);
    for (const std::int32_t row : owners) ++x.first[row + 1];
    std::partial_sum(x.first.begin(), x.first.end(), x.first.begin());
    if (std::ranges::is_sorted(owners)) return x;
    engine::SparseMatrix sorted = x;
    for (std::size_t k = 0; k < owners.size(); ++k) {
      sorted.places[x.first[owners[k]]] = x.places[k];
      sorted.values[x.first[owners[k]]++] = x.values[k];
    }
    return sorted;
  }

  bool next_line() {
    while (lines_.next()) {
      if (!lines_.fields()[0].text.starts_with('%')) return true;
    }
    return false;
  }

  void expect_line(Index fields) {
    if (!next_line()) lines_.refuse("the file is cut short");
    if (const Index found = std::ssize(lines_.fields()); found != fields)
      lines_.refuse(fmt::format("it has {} where {} belong", counted(found, "number"), fields));
  }

  std::string word(std::size_t k) const { return lower_case(lines_.fields()[k].text); }

  Index whole(std::size_t k, Index least, Index most) const {
    const std::string_view text = lines_.fields()[k].text;
    const Index value = to_index(text).value_or(-1);
    if (value < least || value > most)
      lines_.refuse(
          fmt::format("{} is not a whole number from {} to {}", in_quotes(text), least, most));
    return value;
  }

  Lines lines_;
  bool listed_ = false;  // as coordinates, and not as an array
  bool pattern_ = false;
  int mirror_ = 0;  // what a cell's mirror image is multiplied by
  Index entries_ = 0;
};

// The first of these that exists, plain or gzipped; else empty.
std::string first_file(const std::string& prefix, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    for (const char* ending : {".gz", ""}) {
      std::error_code error;
      if (std::filesystem::exists(prefix + name + ending, error)) return prefix + name + ending;
    }
  }
  return "";
}

// The first three columns of a list that must have so many lines. One that a line lacks is empty.
std::array<std::vector<std::string>, 3> read_list(const std::string& path, Index count,
                                                  const char* what) {
  std::array<std::vector<std::string>, 3> columns;
  Lines lines(path, false);
  while (std::ssize(columns[0]) <= count && lines.next()) {
    for (std::size_t k = 0; k < columns.size(); ++k)
      columns.at(k).emplace_back(k < lines.fields().size() ? lines.fields()[k].text : "");
  }
  if (std::ssize(columns[0]) == count) return columns;
  throw InputError(fmt::format("{} has {} lines, but the matrix beside it has {}.", path,
                               std::ssize(columns[0]) > count ? fmt::format("over {}", count)
                                                              : fmt::to_string(columns[0].size()),
                               counted(count, what)),
                   "Give the three files of one run, without headers, and the matrix with a column "
                   "for each cell.");
}

}  // namespace

MatrixFile open_matrix_market(const MatrixRequest& request) {
  const auto reader = std::make_shared<MarketReader>(request.path);
  // Archives such as GEO put a sample's name before each of the three files'.
  const std::size_t stem = request.path.rfind("matrix.mtx");
  const std::string prefix = request.path.substr(0, stem);
  const std::string barcodes =
      stem == std::string::npos ? "" : first_file(prefix, {"barcodes.tsv"});
  const std::string features =
      barcodes.empty() ? "" : first_file(prefix, {"features.tsv", "genes.tsv"});
  const bool tenx = !features.empty();
  MatrixFile file{tenx ? "10x folder" : "MatrixMarket", reader->rows, reader->columns,
                  reader->stored(), [reader, tenx] { return reader->read(tenx); }};
  file.oriented = tenx;
  if (tenx) std::swap(file.rows, file.columns);
  request.check(file.rows, file.columns, file.stored);
  if (!tenx) return file;
  file.row_names = read_list(barcodes, file.rows, "cell")[0];
  auto [ids, symbols, types] = read_list(features, file.columns, "feature");
  for (std::size_t j = 0; j < ids.size(); ++j) {
    if (symbols[j].empty()) symbols[j] = ids[j];
  }
  name_tenx_features(std::move(symbols), types, file);
  return file;
}

MatrixFile open_tenx_folder(const MatrixRequest& request) {
  // Archives such as GEO put a sample's name before each file's.
  std::set<std::string> samples;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(request.path, error)) {
    const std::string name = entry.path().filename();
    if (name.ends_with("matrix.mtx") || name.ends_with("matrix.mtx.gz"))
      samples.insert(name.substr(0, name.rfind("matrix.mtx")));
  }
  const std::string prefix =
      std::filesystem::path(request.path) / (samples.size() == 1 ? *samples.begin() : "");
  const std::string matrix = first_file(prefix, {"matrix.mtx"});
  if (matrix.empty() || first_file(prefix, {"barcodes.tsv"}).empty() ||
      first_file(prefix, {"features.tsv", "genes.tsv"}).empty()) {
    throw InputError(
        request.path +
            " is a folder, and not one of Cell Ranger's with matrix.mtx, "
            "barcodes.tsv, and features.tsv or genes.tsv.",
        "Give the folder that holds those three, or a file, such as one sample's matrix.mtx.gz.");
  }
  return open_matrix_market({matrix, request.layer, request.check});
}

}  // namespace latentsweep::host
