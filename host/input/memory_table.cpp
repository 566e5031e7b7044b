// The public API's tables are read by the same rules as files, and get the same messages.
#include <fmt/format.h>

#include <tuple>

#include "host/input/formats/bytes.hpp"
#include "host/input/sample.hpp"
#include "host/input/table_reader.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

void check_columns(const latentsweep::Table& table, const std::string& source) {
  const std::size_t rows = table.rows();
  if (rows == 0) {
    throw InputError(
        fmt::format("{} has no {}.", source, table.columns.empty() ? "columns" : "rows"),
        "Give a table with a row for each sample.");
  }
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    if (column.numbers.size() + column.texts.size() == rows &&
        (column.numbers.empty() || column.texts.empty())) {
      continue;
    }
    throw InputError(fmt::format("{}: column {} has {} and {}, and the table has {}.", source,
                                 i + 1, counted(std::ssize(column.numbers), "number"),
                                 counted(std::ssize(column.texts), "text"), counted(rows, "row")),
                     "Give each column a number for every row, or a text for every row.");
  }
  if (!table.row_names.empty() && table.row_names.size() != rows) {
    throw InputError(fmt::format("{} has {} and {}.", source, counted(rows, "row"),
                                 counted(std::ssize(table.row_names), "row name")),
                     "Name every row, or none.");
  }
}

// Gives a line for each sample, so it does the transposing itself.
class MemoryRecords final : public Records {
 public:
  MemoryRecords(const latentsweep::Table& table, bool transposed,
                const std::vector<std::string>& names)
      : sample_names(table.row_names), table_(table), transposed_(transposed) {
    for (const Column& column : table.columns) header_.push_back(column.name);
    if (std::ranges::all_of(header_, &std::string::empty)) header_.clear();
    if (transposed) std::swap(header_, sample_names);
    fields_.resize(transposed ? table.rows() : table.columns.size());
    if (header_.empty() && names.size() == fields_.size()) header_ = names;
    for (std::size_t i = 0; i < header_.size(); ++i) header_[i] = column_name(header_, i);
    form_ = {.description = "a table in memory",
             .header = header_.empty() ? Form::Header::absent : Form::Header::present,
             .line_word = transposed ? "column" : "row"};
    if (transposed) find_annotations();
    line_ = before_first();
  }

  bool next() override {
    if (line_ == expected_lines()) return false;
    ++line_;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      fields_[i] = line_ == 0    ? Field{header_[i]}
                   : transposed_ ? cell(i, first_ + line_ - 1)
                                 : cell(line_ - 1, i);
    }
    return true;
  }

  void rewind() override { line_ = before_first(); }

  Index expected_lines() const override {
    return static_cast<Index>(transposed_ ? end_ - first_ : table_.rows());
  }

  std::vector<std::string> sample_names;
  std::vector<LeftOut> annotations;

 private:
  Field cell(std::size_t row, std::size_t place) const {
    const Column& column = table_.columns[place];
    return column.texts.empty() ? Field{{}, column.numbers[row]} : Field{column.texts[row]};
  }

  void find_annotations() {
    std::vector<std::string> names = sample_names;
    names.resize(table_.columns.size());
    std::tie(first_, end_) = samples_among(names, [this](std::size_t place) {
      for (std::size_t row = 0; row < fields_.size(); ++row) fields_[row] = cell(row, place);
      return sample_line(fields_, 0).cells;
    });
    annotations = annotations_around(names, first_, end_, 0);
    if (!sample_names.empty()) sample_names.assign(names.begin() + first_, names.begin() + end_);
  }

  Index before_first() const { return header_.empty() ? 0 : -1; }  // the names are line 0

  const latentsweep::Table& table_;
  bool transposed_;
  std::vector<std::string> header_;
  std::size_t first_ = 0;  // of the samples, among the columns
  std::size_t end_ = 0;
};

}  // namespace

Input read_memory_table(const latentsweep::Table& table, const std::string& source,
                        const ColumnChooser& choose, const ReadRules& rules) {
  check_columns(table, source);
  MemoryRecords records(table, rules.form.transposed, rules.stand_ins);
  ReadRules upright = rules;
  upright.form = {.decimal = rules.form.decimal};
  Input file = read_records(records, source, choose, upright);
  append(file.left_out, records.annotations);
  if (records.sample_names.empty()) return file;
  file.table.row_names = records.sample_names;
  if (rules.keeps_keys) file.keys.push_back({records.sample_names});
  return file;
}

}  // namespace latentsweep::host
