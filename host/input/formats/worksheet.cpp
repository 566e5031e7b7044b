// The cells of one sheet in a workbook.
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "host/input/formats/workbook.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr Index kColumnsOfExcel = 16'384;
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

// `B7` is column 2 and row 7. A part that is malformed gives 0.
std::pair<Index, Index> column_and_row(std::string_view reference) {
  Index column = 0;
  std::size_t letters = 0;
  for (; letters < reference.size() && reference[letters] >= 'A' && letters < 5; ++letters) {
    column = column * 26 + (reference[letters] & 31);
  }
  return {column, to_index(reference.substr(letters)).value_or(0)};
}

class Worksheet final : public Records {
 public:
  Worksheet(Workbook workbook, const Workbook::Tab& tab, bool transposed,
            std::vector<std::string> notes)
      : workbook_(std::move(workbook)),
        place_(fmt::format("{}, sheet {}", workbook_.archive->source(), in_quotes(tab.name))),
        across_(transposed),
        xml_(*workbook_.archive, tab.file) {
    // A merged cell's value is in its first cell alone, and the ranges are listed after all cells.
    xml_.opened = [this](const XmlTag& tag) { note_merged(tag); };
    xml_.parse();
    xml_.restart();
    xml_.opened = [this](const XmlTag& tag) { opened(tag); };
    xml_.closed = [this](std::string_view name) { closed(name); };
    std::ranges::sort(merged_, {}, &Range::top);
    form_.description = fmt::format("sheet {} of a workbook", in_quotes(tab.name));
    form_.line_word = "row";
    form_.omits_empty_cells = true;
    form_.notes = std::move(notes);
  }

  bool next() override {
    fields_.clear();
    if (row_.fields.empty() && !xml_.parse()) {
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
    xml_.restart();
    line_ = 0;
    progress_ = {};
    row_ = {};
    cell_ = {};
  }

  Index expected_lines() const override {
    const double fraction = xml_.fraction_parsed();
    return fraction > 0 ? std::min(static_cast<Index>(progress_.lines / fraction), kMostRows) : 0;
  }

 private:
  struct Range {
    Index top, bottom, left, right;
    std::string text = {};
    double number = NAN;
  };
  struct Progress {
    std::size_t next_range = 0;
    std::vector<Range*> open_ranges;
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
    std::string value;
    std::string inline_text;
  };

  template <class... Items>
  [[noreturn]] void damaged(fmt::format_string<Items...> fault, Items&&... items) const {
    xml_.refuse_as_damaged(fmt::format(fault, std::forward<Items>(items)...));
  }

  void opened(const XmlTag& tag) {
    const std::string_view name = tag.name;
    if (!progress_.is_in_cells) {
      if (name == "col" && tag.is_set("hidden")) hide_columns(tag);
      progress_.is_in_cells = name == "sheetData";
    } else if (name == "c") {
      open_cell(tag);
    } else if (name == "v" || name == "t") {
      cell_.has_value = true;
      xml_.collect(name == "v" ? cell_.value : cell_.inline_text);
    } else if (name == "row") {
      open_row(tag);
    } else if (name == "f") {
      cell_.has_formula = true;
    }
  }

  void closed(std::string_view name) {
    if (!progress_.is_in_cells) return;
    if (name == "c") {
      close_cell();
    } else if (name == "row") {
      close_row();
    } else if (name == "sheetData") {
      if (row_.is_open) damaged("the cells end inside a row");
      progress_.is_in_cells = false;
    }
  }

  void note_merged(const XmlTag& tag) {
    if (tag.name != "mergeCell") return;
    const std::string_view ends = tag["ref"];
    const auto [left, top] = column_and_row(ends.substr(0, ends.find(':')));
    const auto [right, bottom] = column_and_row(ends.substr(ends.find(':') + 1));
    if (left < 1 || left > right || right > kColumnsOfExcel) return;
    merged_.push_back({top, across_ ? top : bottom, left - 1, (across_ ? right : left) - 1});
  }

  // Returns how many bytes that spelt out.
  Index fill_merged(Index row, std::vector<Field>& fields) {
    std::size_t& next = progress_.next_range;
    std::vector<Range*>& open = progress_.open_ranges;
    for (; next < merged_.size() && merged_[next].top <= row; ++next) {
      Range& range = merged_[next];
      if (range.top < row || range.left >= std::ssize(fields)) continue;
      range.text = fields[range.left].text;
      range.number = fields[range.left].number;
      open.push_back(&range);
    }
    std::erase_if(open, [row](const Range* range) { return range->bottom < row; });
    // What stands alone in its row is a title, however wide.
    if (across_ && std::ranges::count(fields, false, &Field::empty) < 2) return 0;
    Index bytes = 0;
    for (const Range* range : open) {
      fields.resize(std::max<std::size_t>(fields.size(), range->right + 1));
      std::fill(&fields[range->left], &fields[range->right] + 1, Field{range->text, range->number});
      bytes += (range->right + 1 - range->left) * (1 + std::ssize(range->text));
    }
    return bytes;
  }

  void hide_columns(const XmlTag& tag) {
    const Index last = std::min(to_index(tag["max"]).value_or(0), kColumnsOfExcel);
    const Index first = std::min(to_index(tag["min"]).value_or(0), last + 1);
    std::fill(is_hidden_.begin() + first, is_hidden_.begin() + last + 1, true);
  }

  void number_row(Index number, std::string_view given) {
    if (number < 1 || number > kMostRows)
      damaged("{} names no row from 1 to {}", in_quotes(given), kMostRows);
    row_.number = number;
  }

  void open_row(const XmlTag& tag) {
    if (std::exchange(row_.is_open, true)) damaged("a row lies inside another");
    const std::string_view given = tag["r"];
    number_row(given.empty() ? row_.number + 1 : to_index(given).value_or(0), given);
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
      damaged("row {} comes after row {}", row_.number, progress_.last_filled_row);
    }
    progress_.last_filled_row = row_.number;
    progress_.spelt_out_bytes += fill_merged(row_.number, row_.fields);
    progress_.spelt_out_bytes += std::ssize(row_.fields) + row_.text_bytes;
    workbook_.archive->limit_expansion(progress_.spelt_out_bytes);
    if (row_.hidden)
      note_once("hidden rows are read like the others. The first is {}.",
                std::to_string(row_.number));
    xml_.pause();
  }

  void open_cell(const XmlTag& tag) {
    ++cell_.column;
    // `B7` also numbers a row that lacks its own number.
    if (const std::string_view reference = tag["r"]; !reference.empty()) {
      const auto [column, row] = column_and_row(reference);
      if (column == 0 || (!row_.fields.empty() && row != row_.number)) {
        damaged("row {} holds the cell {}", row_.number, in_quotes(reference));
      }
      cell_.column = column;
      number_row(row, reference);
    }
    cell_.type = tag["t"];
    cell_.style = to_index(tag["s"]).value_or(0);
    cell_.has_formula = cell_.has_value = false;
    cell_.value.clear();
    cell_.inline_text.clear();
  }

  void close_cell() {
    if (!row_.is_open || cell_.column == 0) damaged("a cell lies outside the rows");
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
    if (!slot.empty()) damaged("the cell {} comes twice", cell_name());
    slot = field;
    if (cell_.column <= kColumnsOfExcel && is_hidden_[cell_.column]) {
      note_once("hidden columns are read like the others. The first is {}.",
                column_letters(cell_.column));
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
      if (auto date = styled_date(workbook_, *number, cell_.style)) return kept(std::move(*date));
      return {.number = *number};
    }
    if (type == "s") {
      const std::vector<std::uint32_t>& bounds = workbook_.text_bounds;
      if (const Index i = to_index(value).value_or(-1); i >= 0 && i < std::ssize(bounds) - 1) {
        return {std::string_view(workbook_.texts).substr(bounds[i], bounds[i + 1] - bounds[i])};
      }
      damaged("the cell {} names the shared text {}, which does not exist", cell_name(),
              in_quotes(value));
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
    if (!workbook_.awaits_calculation || progress_.first_zero_formula.empty()) return;
    if (!progress_.has_calculated_formula) {
      throw InputError(fmt::format("{}, cell {}: the formula was never calculated, and 0 stands in "
                                   "for its value.",
                                   place_, progress_.first_zero_formula),
                       kCalculate);
    }
    note_once("formulas await calculation, so the 0 in cell {} may only stand in for a value.",
              progress_.first_zero_formula);
  }

  void note_once(std::string_view sentence, const std::string& first) {
    if (!noted_.insert(sentence).second) return;
    form_.notes.push_back("In " + place_ + ", " + fmt::format(fmt::runtime(sentence), first));
  }

  std::string cell_name() const {
    return column_letters(cell_.column) + std::to_string(row_.number);
  }

  Workbook workbook_;
  std::string place_;
  bool across_;  // a merged value spreads over the samples that it covers: down, or across
  XmlReader xml_;
  std::vector<Range> merged_;
  std::vector<bool> is_hidden_ = std::vector<bool>(kColumnsOfExcel + 1);  // by column
  std::set<std::string_view> noted_;
  Progress progress_;
  Row row_;
  Cell cell_;
};

}  // namespace

std::unique_ptr<Records> read_worksheet(Workbook workbook, const Workbook::Tab& tab,
                                        bool transposed, std::vector<std::string> notes) {
  return std::make_unique<Worksheet>(std::move(workbook), tab, transposed, std::move(notes));
}

}  // namespace latentsweep::host
