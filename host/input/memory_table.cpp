#include "host/input/memory_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/core/cells.hpp"
#include "engine/core/errors.hpp"
#include "host/input/column_roles.hpp"
#include "host/input/table_rows.hpp"
#include "host/text/numbers.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;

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
      : table_(table), transposed_(transposed), sample_names_(table.row_names) {
    for (const Column& column : table.columns) header_.push_back(column.name);
    if (std::ranges::all_of(header_, &std::string::empty)) header_.clear();
    if (transposed) std::swap(header_, sample_names_);
    fields_.resize(transposed ? table.rows() : table.columns.size());
    if (header_.empty() && names.size() == fields_.size()) header_ = names;
    for (std::size_t i = 0; i < header_.size(); ++i) header_[i] = column_name(header_, i);
    form_ = {.description = "a table in memory",
             .header = header_.empty() ? Form::Header::absent : Form::Header::present,
             .line_word = transposed ? "column" : "row"};
    if (transposed) find_annotations();
    line_ = before_first();
  }

  const std::vector<std::string>& sample_names() const { return sample_names_; }
  const std::vector<LeftOut>& annotations() const { return annotations_; }

  bool next() override {
    if (line_ == expected_lines()) return false;
    ++line_;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      if (line_ == 0) {
        fields_[i] = {header_[i]};
        continue;
      }
      const std::size_t sample = line_ - 1;
      fields_[i] = transposed_ ? cell(i, first_ + sample) : cell(sample, i);
    }
    return true;
  }

  void rewind() override { line_ = before_first(); }

  Index expected_lines() const override {
    return static_cast<Index>(transposed_ ? end_ - first_ : table_.rows());
  }

 private:
  Field cell(std::size_t row, std::size_t place) const {
    const Column& column = table_.columns[place];
    return column.texts.empty() ? Field{{}, column.numbers[row]} : Field{column.texts[row]};
  }

  void find_annotations() {
    std::vector<std::string> names = sample_names_;
    names.resize(table_.columns.size());
    std::tie(first_, end_) = samples_among(names, [this](std::size_t place) {
      for (std::size_t row = 0; row < fields_.size(); ++row) fields_[row] = cell(row, place);
      return sample_line(fields_, 0).cells;
    });
    annotations_ = annotations_around(names, first_, end_, 0);
    if (!sample_names_.empty()) sample_names_.assign(names.begin() + first_, names.begin() + end_);
  }

  Index before_first() const { return header_.empty() ? 0 : -1; }  // the names are line 0

  const latentsweep::Table& table_;
  bool transposed_;
  std::vector<std::string> sample_names_;
  std::vector<std::string> header_;
  std::size_t first_ = 0;  // of the samples, among the columns
  std::size_t end_ = 0;
  std::vector<LeftOut> annotations_;
};

}  // namespace

FileTable read_memory_table(const latentsweep::Table& table, const std::string& source,
                            const ColumnChooser& choose, const ReadRules& rules,
                            const std::vector<std::string>& names) {
  check_columns(table, source);
  MemoryRecords records(table, rules.form.transposed, names);
  ReadRules upright = rules;
  upright.form = {.decimal = rules.form.decimal};
  FileTable file = read_records(records, source, choose, upright);
  append(file.left_out, records.annotations());
  if (records.sample_names().empty()) return file;
  file.table.row_names = records.sample_names();
  if (rules.keeps_keys) file.keys.push_back({records.sample_names()});
  return file;
}

latentsweep::Table table_of(const engine::CellTable& table) {
  latentsweep::Table result;
  for (std::size_t i = 0; i < table.header.size(); ++i) {
    Column& column = result.columns.emplace_back(Column{table.header[i]});
    const bool is_text = std::ranges::any_of(
        table.rows, [i](const auto& row) { return std::holds_alternative<std::string>(row[i]); });
    for (const std::vector<engine::Cell>& row : table.rows) {
      if (is_text) {
        column.texts.push_back(engine::cell_text(row[i]));
      } else if (const auto* const integer = std::get_if<std::int64_t>(&row[i])) {
        column.numbers.push_back(static_cast<double>(*integer));
      } else {
        const auto* const real = std::get_if<double>(&row[i]);
        column.numbers.push_back(real != nullptr ? *real : NAN);
      }
    }
  }
  return result;
}

}  // namespace latentsweep::host
