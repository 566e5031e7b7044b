// Finds a table among a file's titles and comments.
#include <fmt/format.h>

#include <set>

#include "host/input/formats/bytes.hpp"
#include "host/input/formats/splitter.hpp"
#include "host/input/sheet.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

bool is_unit(const SampleCell& cell) {
  const std::string& text = cell.text;
  if (!cell.is_text()) return !cell.is_number();
  if (text.starts_with('(') ? text.ends_with(')') : text.starts_with('[') && text.ends_with(']')) {
    return true;
  }
  constexpr std::string_view kUnits =
      "% m cm mm µm um nm km g kg mg µg ug ng s ms min h l ml µl ul v mv µv uv hz k °c ppm "
      "a.u. au ct cq pa kpa bar mol mmol eur usd";
  return std::ranges::all_of(split(lower_case(text), '/'),
                             [&](const auto& part) { return is_one_of(part, kUnits); });
}

// Dashes under the names: a rule, or the units of quantities that have none.
bool is_rule(const SampleLine& line) {
  return line.filled > 1 && std::ranges::all_of(line.cells, [](const SampleCell& cell) {
           return cell.text.find_first_not_of("-=") == std::string::npos;
         });
}

// As "Plate 3 of 12" and "Table 1: cells" do, once spaces have cut them into fields: one word ends
// in a colon, or the first is capitalised and a later one is not. Names are cased alike.
bool reads_as_sentence(const SampleLine& line) {
  const auto is_lower = [](std::string_view word) {
    return !word.empty() &&
           word.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == std::string::npos;
  };
  const std::string& first = line.cells[0].text;
  const bool capitalised = !first.empty() && !is_lower(first) && is_lower(first.substr(1));
  std::set<std::string> words;
  bool sentence = false;
  for (const SampleCell& cell : line.cells) {
    if (!words.insert(cell.text).second || cell.text.find('_') != std::string::npos) return false;
    sentence = sentence || cell.text.ends_with(':') ||
               (capitalised && cell.text.size() > 1 && is_lower(cell.text));
  }
  return sentence;
}

class OutlineFinder : public Outline {
 public:
  OutlineFinder(const std::vector<SampleLine>& lines, const Form& form, const FormOptions& options,
                const std::string& source)
      : lines_(lines), form_(form), options_(options), source_(source) {
    measure_rows();
    if (form.by_hand()) {
      find_first_line();
      if (!names_columns(lines[first_])) look_above_first_row();
      check_no_table_above(first_);
      if (transposed_ || !options.header) check_first_line_is_no_title();
    }
    first_line = lines[first_].line;
    width = first_fields = lines[first_].fields;
    for (std::size_t i = 0; i < first_; ++i) titles += lines[i].blank() ? 0 : 1;
    if (form.by_hand()) find_width();
    fill_grid();
    if (short_header) check_row_names();
  }

 private:
  // The rows are the lines with numbers or, where none has any, all but the comments.
  void measure_rows() {
    const auto holds_numbers = [](const SampleLine& line) {
      return line.numbers > 0 && !line.comment;
    };
    const bool any_numbers = std::ranges::any_of(lines_, holds_numbers);
    std::vector<const SampleLine*> rows;
    for (const SampleLine& line : lines_) {
      const bool spaced =
          line.comment && (line.cells[0].text.size() == 1 || line.cells[0].text[1] == ' ');
      if (any_numbers ? holds_numbers(line) : !line.blank() && !spaced) rows.push_back(&line);
    }
    if (lines_.empty() || (rows.empty() && form_.by_hand())) refuse_empty();
    if (rows.empty()) return;
    row_fields = usual_length(rows);
    std::erase_if(rows, [this](const SampleLine* row) { return row->fields != row_fields; });
    balance_.resize(rows[0]->cells.size());
    for (const SampleLine* row : rows) {
      for (std::size_t i = 0; i < balance_.size(); ++i) {
        balance_[i] += row->cells[i].is_text() ? -1 : row->cells[i].is_missing() ? 0 : 1;
      }
    }
    std::ranges::sort(rows, {}, &SampleLine::filled);
    usual_filled = rows[rows.size() / 2]->filled;
    text_first = balance_[0] < 0;
  }

  bool is_numeric(std::size_t column) const {
    return column < balance_.size() && balance_[column] > 0;
  }

  bool is_skipped(const SampleLine& line) const {
    return line.blank() || (line.comment && !is_row(line));
  }

  // A header may lack the first name, and lines may differ in the separators at their ends.
  bool fits(const SampleLine& line) const {
    return form_.omits_empty_cells || (line.fields + 1 >= row_fields && line.width <= row_fields);
  }

  // The next line that may be the header or a row, and is no title padded to the table's width.
  std::size_t next_candidate(std::size_t at) const {
    for (; at < lines_.size(); ++at) {
      const SampleLine& line = lines_[at];
      const bool sparse = line.starts_with_text && 2 * line.filled < usual_filled;
      if (!is_skipped(line) && fits(line) && !sparse) break;
    }
    return at;
  }

  // Whether any column of numbers has text in this line.
  bool has_text_above_numbers(const SampleLine& line) const {
    const std::size_t shift = line.fields + 1 == row_fields && text_first ? 1 : 0;
    for (std::size_t i = 0; i < line.cells.size(); ++i) {
      if (line.cells[i].is_text() && is_numeric(i + shift)) return true;
    }
    return false;
  }

  bool names_columns(const SampleLine& line) const {
    return has_text_above_numbers(line) || (line.numbers == 0 && line.filled > 0) ||
           (line.fields + 1 == row_fields && !form_.omits_empty_cells);
  }

  // As a row of `n.d.` does, in the columns of text.
  bool resembles_rows_below(std::size_t at) const {
    const std::vector<SampleCell>& cells = lines_[at].cells;
    for (const SampleLine& row : std::span(lines_).subspan(at + 1)) {
      for (std::size_t i = 0; row.numbers > 0 && i < std::min(cells.size(), row.cells.size());
           ++i) {
        if (!cells[i].is_text() || is_numeric(i)) continue;
        if (without_digits(cells[i].text) == without_digits(row.cells[i].text)) return true;
      }
    }
    return false;
  }

  // An empty corner counts, since a header often leaves it out.
  Index weight(const SampleLine& line) const {
    const bool corner = line.cells[0].text.empty() || (transposed_ && line.fields < row_fields);
    return line.filled + (corner ? 1 : 0);
  }

  void find_first_line() {
    first_ = next_candidate(0);
    if (first_ == lines_.size()) refuse_empty();
    if (options_.header == false && !transposed_) return;
    for (std::size_t next = 0; (next = next_candidate(first_ + 1)) < lines_.size(); first_ = next) {
      const SampleLine& upper = lines_[first_];
      const SampleLine& lower = lines_[next];
      const bool apart =
          lines_[first_ + 1].blank() && (next + 1 == lines_.size() || !lines_[next + 1].blank());
      if (!names_columns(upper) && !(upper.starts_with_text && apart)) return;
      if (lower.numbers > 0 || !has_text_above_numbers(lower)) {
        // Set apart and of another length, it is no header.
        if (apart && upper.filled < lower.filled && upper.filled == 1) first_ = next;
        return;
      }
      if (!transposed_ && weight(upper) >= usual_filled && is_units_line(lower)) return;
      const bool lighter =
          weight(upper) < weight(lower) || (weight(upper) == 1 && usual_filled > 1);
      if (!(apart || lighter || upper.numbers > 0) || resembles_rows_below(next)) return;
      // The samples' names may stand above their labels. Only words fill a line by chance.
      if (transposed_ && !lighter && !(apart && is_prose(upper))) return;
    }
  }

  // Unlike s1 s2 s3.
  bool is_prose(const SampleLine& line) const {
    const auto stem = [](const SampleCell& cell) { return without_digits(cell.text); };
    return form_.separator == ' ' &&
           std::ranges::adjacent_find(line.cells, {}, stem) == line.cells.end();
  }

  bool is_units_line(const SampleLine& line) const {
    if (is_rule(line)) return true;
    for (std::size_t i = 0; i < line.cells.size(); ++i) {
      if (is_numeric(i) && !is_unit(line.cells[i])) return false;
    }
    return line.numbers == 0 && has_text_above_numbers(line);
  }

  // Without a header, what stands directly above the first full row may be more than a title.
  void look_above_first_row() {
    for (; first_ > 0 && !lines_[first_ - 1].blank(); --first_) {
      const SampleLine& above = lines_[first_ - 1];
      if (above.comment) return take_commented_header(above);
      if (above.starts_with_text && (above.filled == 1 || form_.separator == ' ')) return;
      if (!fits(above)) refuse_length(above, lines_[first_], "");
      if (above.numbers == 0) {  // a header that names few of its columns
        --first_;
        return;
      }
    }
  }

  // As NumPy's savetxt writes it.
  void take_commented_header(const SampleLine& line) {
    if (options_.header == false || form_.separator == 0) return;
    const bool alone = form_.separator == ' ' && line.cells[0].text.size() == 1;
    const std::size_t names = line.width - (alone ? 1 : 0);
    if (line.numbers > 0 || names < lines_[first_].width || names > lines_[first_].fields) return;
    commented_header = true;
    mark_alone = alone;
    --first_;
  }

  void check_no_table_above(std::size_t table) const {
    const SampleLine* row = nullptr;
    for (std::size_t i = 0; i < table; ++i) {
      const SampleLine& line = lines_[i];
      if (line.comment || line.numbers < 2 || 2 * line.numbers <= line.filled) continue;
      const bool second = row != nullptr;
      if (!second) row = &line;
      if (!second && line.starts_with_text) continue;
      throw InputError(
          fmt::format("{}, {}: a row of numbers stands above the table that starts at {}.", source_,
                      form_.place(row->line), form_.place(lines_[table].line)),
          fmt::format("Give a file with one table, or use --skip {} to read the lower one.",
                      lines_[table].line - 1));
    }
  }

  // A title would misname the columns or, if it is transposed, shift every other line's position.
  void check_first_line_is_no_title() const {
    const SampleLine& first = lines_[first_];
    if (first.comment || !is_prose(first) || !has_text_above_numbers(first)) return;
    if (std::ranges::any_of(first.cells, &SampleCell::quoted)) return;
    // A program that quotes the next line's text would have quoted these words too.
    const auto quoted_text = [](const SampleCell& cell) { return cell.quoted && cell.is_text(); };
    const bool above_quoted =
        first_ + 1 < lines_.size() && std::ranges::all_of(lines_[first_ + 1].cells, quoted_text);
    if (!above_quoted && !reads_as_sentence(first)) return;
    throw InputError(fmt::format("{}, line {}: this may be a title, or {}.", source_, first.line,
                                 transposed_ ? "the samples' names or labels" : "the header"),
                     fmt::format("Use --skip {} if it is a title, and otherwise {}.", first.line,
                                 transposed_ ? "put its words in quotes" : "--header yes"));
  }

  void find_width() {
    const SampleLine& first = lines_[first_];
    const std::size_t named = first.width - (mark_alone ? 1 : 0);
    std::size_t filled = 0;
    for (std::size_t i = first_ + 1; i < lines_.size(); ++i) {
      const SampleLine& line = lines_[i];
      if (is_skipped(line) || (line.fields != row_fields && !form_.omits_empty_cells)) continue;
      if (filled == 0 && !transposed_ && options_.header != false && first.numbers == 0 &&
          is_units_line(line)) {
        units_line = line.line;
      }
      filled = std::max(filled, line.width);
    }
    short_header = !form_.omits_empty_cells && !commented_header &&
                   first.fields + 1 == row_fields && filled > named;
    width = short_header ? named + 1 : std::max(named, filled);
  }

  void fill_grid() {
    for (std::size_t i = first_; i < lines_.size(); ++i) {
      const SampleLine& line = lines_[i];
      if (form_.by_hand() && i > first_) {
        const bool note = line.numbers == 0 && line.filled < usual_filled &&
                          (line.fields < row_fields || lines_[i - 1].blank());
        if (note || is_skipped(line) || !fits(line) || line.line == units_line) continue;
      }
      std::vector<SampleCell>& row = grid.emplace_back(line.cells);
      if (i == first_ && short_header) row.insert(row.begin(), SampleCell{});
      row.resize(std::min(width, kCellsOfALine));
    }
  }

  // A header may also be short because it lost a name, or because of decimal commas.
  void check_row_names() const {
    const SampleCell& head = lines_[first_].cells[0];
    std::vector<std::string> names;
    bool text = false;
    bool row_numbers = head.quoted;  // R quotes those that it keeps from a larger table
    std::set<bool> numbers_are_quoted;
    for (const std::vector<SampleCell>& row : std::span(grid).subspan(1)) {
      names.push_back(row[0].text);
      text = text || row[0].is_text();
      row_numbers = row_numbers && row[0].quoted && is_whole(row[0].number);
      for (const SampleCell& cell : std::span(row).subspan(1)) {
        if (cell.is_number()) numbers_are_quoted.insert(cell.quoted);
      }
    }
    // Where every measurement has quotes, they say nothing about the first column.
    const bool named = text || (row_numbers && numbers_are_quoted != std::set{true});
    const bool counted_up =
        lines_[first_].starts_with_text && names.size() >= 3 && counts_upward(names);
    // A name like `sample` belongs above the text, so there the rows have a field too many.
    const bool heads_names = text && !head.quoted && form_.separator == ',' &&
                             is_one_of(lower_case(head.text), "name id sample gene cell");
    const bool distinct = std::set(names.begin(), names.end()).size() == names.size();
    if (distinct && !heads_names && (named || counted_up)) return;
    std::size_t longer = first_ + 1;
    while (is_skipped(lines_[longer]) || lines_[longer].fields != row_fields) ++longer;
    if (lines_[longer - 1].blank()) check_no_table_above(longer);
    refuse_length(lines_[first_], lines_[longer],
                  " If the first column holds row names, start the header with an empty name.");
  }

  [[noreturn]] void refuse_length(const SampleLine& upper, const SampleLine& row,
                                  const char* more) const {
    throw InputError(
        fmt::format("{}, line {}: the row has {}, and line {} has {}.", source_, row.line,
                    counted(static_cast<Index>(row.fields), "field"), upper.line, upper.fields),
        fmt::format("If line {0} is a title, use --skip {0}. {1}{2}", upper.line,
                    length_remedy(row.fields, upper.fields, form_), more));
  }

  [[noreturn]] void refuse_empty() const {
    if (options_.skip > 0) {
      throw InputError(source_ + " has no table below " + form_.place(options_.skip) + '.',
                       "Lower --skip.");
    }
    const bool blank = std::ranges::all_of(lines_, &SampleLine::blank);
    throw InputError(source_ + (blank ? " is empty." : " has only titles and comments."),
                     "Give a table with a row a sample.");
  }

  const std::vector<SampleLine>& lines_;
  const Form& form_;
  const FormOptions& options_;
  bool transposed_ = options_.transposed;
  const std::string& source_;

  std::vector<Index> balance_;  // each column's numbers less its texts, in the rows
  std::size_t first_ = 0;
};

}  // namespace

bool Outline::is_row(const SampleLine& line) const {
  const std::string& first = line.cells[0].text;
  const bool word = first.size() > 1 && first[0] == '#' && first[1] != ' ' && first[1] != '#';
  if (!text_first || line.fields != row_fields) return false;
  return (word || line.cells[0].quoted) && (line.numbers > 0 || row_fields == 1);
}

Outline find_outline(const std::vector<SampleLine>& lines, const Form& form,
                     const FormOptions& options, const std::string& source) {
  return OutlineFinder(lines, form, options, source);
}

std::string length_remedy(std::size_t fields, std::size_t width, const Form& form) {
  if (form.separator == 0) return "Give every column a name, and put nothing beside the table.";
  const std::string separator =
      fmt::format(" If {} do not separate its fields, use --delimiter{}.",
                  separator_name(form.separator), form.separator == ',' ? " or --decimal" : "");
  return (fields < width
              ? "Complete the row or remove it. If it is the last, the file may be cut short."
              : "Give every column a name, and put quotes around text that holds the separator.") +
         separator;
}

}  // namespace latentsweep::host
