#include "host/input/formats/worksheet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "engine/core/errors.hpp"
#include "host/input/formats/date_styles.hpp"
#include "host/input/formats/limits.hpp"
#include "host/input/formats/merged_cells.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;

constexpr const char* kCalculate =
    "Open it in a spreadsheet, calculate it (Ctrl+Alt+F9, or Ctrl+Shift+F9 in LibreOffice) and "
    "save it.";

// Rows and columns count from 1 here, as in the sheet.
std::string column_letters(Index column) {
  std::string letters;
  for (; column > 0; column = (column - 1) / 26) {
    letters.insert(letters.begin(), static_cast<char>('A' + (column - 1) % 26));
  }
  return letters;
}

class Worksheet final : public Records, XmlReader {
 public:
  Worksheet(std::shared_ptr<ZipArchive> archive, const Workbook& workbook,
            const Workbook::Sheet& sheet, bool transposed, std::vector<std::string> notes)
      : XmlReader(*archive, sheet.file),
        archive_(std::move(archive)),
        place_(fmt::format("{}, sheet {}", archive_->source(), in_quotes(sheet.name))),
        shared_(*archive_, workbook),
        dates_(*archive_, workbook),
        merged_(*archive_, sheet.file, transposed),
        awaits_calculation_(workbook.awaits_calculation) {
    form_.description = fmt::format("sheet {} of a workbook", in_quotes(sheet.name));
    form_.line_word = "row";
    form_.omits_empty_cells = true;
    form_.notes = std::move(notes);
  }

  bool next() override {
    fields_.clear();
    if (row_.fields.empty() && !parse()) {
      check_formulas();
      return false;
    }
    ++progress_.lines;
    if (row_.number > line_ + 1 && !std::exchange(row_.follows_gap, true)) {
      ++line_;
      return true;
    }
    line_ = row_.number;
    fields_.swap(row_.fields);
    return true;
  }

  void rewind() override {
    restart();
    merged_.rewind();
    line_ = 0;
    progress_ = {};
    row_ = {};
    cell_ = {};
  }

  Index expected_lines() const override {
    const double fraction = fraction_parsed();
    return fraction > 0 ? std::min(static_cast<Index>(progress_.lines / fraction), kMostRows) : 0;
  }

 private:
  struct Progress {
    bool is_in_cells = false;
    Index lines = 0;
    Index last_filled_row = 0;
    Index spelt_out_bytes = 0;  // of the gaps and the texts, which a file need not repeat
    std::string first_zero_formula;
    bool has_calculated_formula = false;
  };
  struct Row {
    Index number = 0;
    bool is_open = false;
    bool hidden = false;
    bool follows_gap = false;  // whose empty line has been given
    Index text_bytes = 0;
    std::vector<Field> fields;
    std::deque<std::string> texts;  // what fields point into
  };
  struct Cell {
    Index column = 0;
    std::string type;
    Index style = 0;
    bool has_formula = false;
    bool has_value = false;
    bool is_phonetic = false;
    std::string value;
    std::string inline_text;
  };

  void opened(const XmlTag& tag) override {
    const std::string_view name = tag.name;
    if (!progress_.is_in_cells) {
      if (name == "col" && tag.is_set("hidden")) hide_columns(tag);
      progress_.is_in_cells = name == "sheetData";
    } else if (name == "c") {
      open_cell(tag);
    } else if (name == "v") {
      cell_.has_value = true;
      collect(cell_.value);
    } else if (name == "row") {
      open_row(tag);
    } else if (name == "f") {
      cell_.has_formula = true;
    } else if (name == "rPh") {
      cell_.is_phonetic = true;
    } else if (name == "t" && !cell_.is_phonetic) {
      cell_.has_value = true;
      collect(cell_.inline_text);
    }
  }

  void closed(std::string_view name) override {
    if (!progress_.is_in_cells) return;
    if (name == "c") {
      close_cell();
    } else if (name == "row") {
      close_row();
    } else if (name == "rPh") {
      cell_.is_phonetic = false;
    } else if (name == "sheetData") {
      if (row_.is_open) refuse_as_damaged("the cells end inside a row");
      progress_.is_in_cells = false;
    }
  }

  void hide_columns(const XmlTag& tag) {
    const Index last = std::min(to_index(tag["max"]).value_or(0), kColumnsOfExcel);
    const Index first = std::min(to_index(tag["min"]).value_or(0), last + 1);
    std::fill(is_hidden_.begin() + first, is_hidden_.begin() + last + 1, true);
  }

  void number_row(std::optional<Index> number, std::string_view given) {
    if (!number || *number < 1 || *number > kMostRows) {
      refuse_as_damaged(fmt::format("{} names no row from 1 to {}", in_quotes(given), kMostRows));
    }
    row_.number = *number;
  }

  void open_row(const XmlTag& tag) {
    if (std::exchange(row_.is_open, true)) refuse_as_damaged("a row lies inside another");
    const std::string_view given = tag["r"];
    number_row(given.empty() ? row_.number + 1 : to_index(given), given);
    row_.hidden = tag.is_set("hidden");
    row_.follows_gap = false;
    row_.text_bytes = 0;
    row_.texts.clear();
    cell_.column = 0;
  }

  void close_row() {
    row_.is_open = false;
    if (row_.fields.empty()) return;
    if (row_.number <= progress_.last_filled_row) {
      refuse_as_damaged(
          fmt::format("row {} comes after row {}", row_.number, progress_.last_filled_row));
    }
    progress_.last_filled_row = row_.number;
    progress_.spelt_out_bytes += merged_.fill(row_.number, row_.fields);
    progress_.spelt_out_bytes += std::ssize(row_.fields) + row_.text_bytes;
    archive_->limit_expansion(progress_.spelt_out_bytes);
    if (row_.hidden) note_hidden("row", std::to_string(row_.number));
    pause();
  }

  // `B7`, which also numbers a row that lacks its own number.
  void move_to(std::string_view reference) {
    const auto [column, row] = column_and_row(reference);
    cell_.column = column;
    if (cell_.column == 0 || (!row_.fields.empty() && row != row_.number)) {
      refuse_as_damaged(fmt::format("row {} holds the cell {}", row_.number, in_quotes(reference)));
    }
    number_row(row, reference);
  }

  void open_cell(const XmlTag& tag) {
    if (const std::string_view reference = tag["r"]; reference.empty()) {
      ++cell_.column;
    } else {
      move_to(reference);
    }
    cell_.type = tag["t"];
    cell_.style = to_index(tag["s"]).value_or(0);
    cell_.has_formula = cell_.has_value = false;
    cell_.value.clear();
    cell_.inline_text.clear();
  }

  void close_cell() {
    if (!row_.is_open || cell_.column == 0) refuse_as_damaged("a cell lies outside the rows");
    if (cell_.has_formula) check_formula();
    const Field field = content();
    if (field.empty()) return;

    row_.text_bytes += std::ssize(field.text);
    if (cell_.column > kMostColumns || row_.text_bytes > kLongestLineBytes) {
      throw InputError(
          fmt::format("{}, row {}: a row may have at most {} and {}.", place_, row_.number,
                      counted(kMostColumns, "column"), size_text(kLongestLineBytes)),
          "Save a table with fewer columns.");
    }
    if (cell_.column > std::ssize(row_.fields)) row_.fields.resize(cell_.column);
    Field& slot = row_.fields[cell_.column - 1];
    if (!slot.empty()) refuse_as_damaged(fmt::format("the cell {} comes twice", cell_name()));
    slot = field;
    if (cell_.column <= kColumnsOfExcel && is_hidden_[cell_.column]) {
      note_hidden("column", column_letters(cell_.column));
    }
  }

  Field kept(std::string text) { return {.text = row_.texts.emplace_back(std::move(text))}; }

  Field content() {
    const std::string_view type = cell_.type;
    if (!cell_.inline_text.empty()) return kept(without_office_escapes(cell_.inline_text));
    const std::string_view value = trimmed(cell_.value);
    if (value.empty()) return {};
    if (type.empty() || type == "n") {
      const std::optional<double> number = to_number(value);
      if (!number) return kept(cell_.value);
      if (auto date = dates_.text_of(*number, cell_.style)) return kept(std::move(*date));
      return {.number = *number};
    }
    if (type == "s") {
      if (const auto text = shared_.at(to_index(value).value_or(-1))) return {.text = *text};
      refuse_as_damaged(fmt::format("the cell {} names the shared text {}, which does not exist",
                                    cell_name(), in_quotes(value)));
    }
    if (type == "b")
      return value == "0" || lower_case(value) == "false" ? Field{"FALSE", 0} : Field{"TRUE", 1};
    return kept(without_office_escapes(cell_.value));  // an error, a formula's text or an ISO date
  }

  void check_formula() {
    const bool gives_text = cell_.type == "str" || cell_.type == "inlineStr";
    if (gives_text ? !cell_.has_value : cell_.value.empty()) {
      throw InputError(
          fmt::format("{}, cell {}: the formula was saved without its value.", place_, cell_name()),
          kCalculate);
    }
    if (cell_.value != "0") {
      progress_.has_calculated_formula = true;
    } else if (progress_.first_zero_formula.empty()) {
      progress_.first_zero_formula = cell_name();
    }
  }

  // XlsxWriter and writexl store 0 for each formula, and ask whatever opens the file to calculate.
  void check_formulas() {
    if (!awaits_calculation_ || progress_.first_zero_formula.empty()) return;
    if (!progress_.has_calculated_formula) {
      throw InputError(fmt::format("{}, cell {}: the formula was never calculated, and 0 stands in "
                                   "for its value.",
                                   place_, progress_.first_zero_formula),
                       kCalculate);
    }
    if (!noted_.insert("formula").second) return;
    form_.notes.push_back(fmt::format(
        "In {}, formulas await calculation, so the 0 in cell {} may only stand in for a value.",
        place_, progress_.first_zero_formula));
  }

  void note_hidden(std::string_view noun, const std::string& first) {
    if (!noted_.insert(noun).second) return;
    form_.notes.push_back(fmt::format(
        "In {}, hidden {}s are read like the others. The first is {}.", place_, noun, first));
  }

  std::string cell_name() const {
    return column_letters(cell_.column) + std::to_string(row_.number);
  }

  std::shared_ptr<ZipArchive> archive_;
  std::string place_;
  SharedTexts shared_;
  DateStyles dates_;
  MergedCells merged_;
  bool awaits_calculation_;
  std::vector<bool> is_hidden_ = std::vector<bool>(kColumnsOfExcel + 1);  // by column
  std::set<std::string_view> noted_;
  Progress progress_;
  Row row_;
  Cell cell_;
};

}  // namespace

std::unique_ptr<Records> read_worksheet(std::shared_ptr<ZipArchive> archive,
                                        const Workbook& workbook, const Workbook::Sheet& sheet,
                                        bool transposed, std::vector<std::string> notes) {
  return std::make_unique<Worksheet>(std::move(archive), workbook, sheet, transposed,
                                     std::move(notes));
}

}  // namespace latentsweep::host
