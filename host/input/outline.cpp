#include "host/input/outline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "engine/core/errors.hpp"
#include "host/input/first_row.hpp"
#include "host/input/formats/separator.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;

bool is_unit(const SampleCell& cell) {
  const std::string& text = cell.text;
  if (!cell.is_text()) return !cell.is_number();
  if (text.starts_with('(') ? text.ends_with(')') : text.starts_with('[') && text.ends_with(']')) {
    return true;
  }
  const std::vector<std::string> units = split(
      "% m cm mm µm um nm km g kg mg µg ug ng s ms min h l ml µl ul v mv µv uv hz k °c ppm "
      "a.u. au ct cq pa kpa bar mol mmol eur usd",
      ' ');
  return std::ranges::all_of(split(lower_case(text), '/'), [&](const std::string& part) {
    return std::ranges::count(units, part) > 0;
  });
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

class OutlineFinder {
 public:
  OutlineFinder(const std::vector<SampleLine>& lines, const Form& form, const FormOptions& options,
                const std::string& source)
      : lines_(lines), form_(form), options_(options), source_(source) {}

  Outline find() {
    measure_rows();
    const bool by_hand = form_.header == Form::Header::unknown;
    if (by_hand) {
      find_first_line();
      if (!names_columns(lines_[first_])) look_above_first_row();
      check_no_table_above(first_);
      if (transposed_ || !options_.header) check_first_line_is_no_title();
    }
    const SampleLine& first = lines_[first_];
    outline_.first_line = first.line;
    outline_.first_fields = first.fields;
    for (std::size_t i = 0; i < first_; ++i) outline_.titles += lines_[i].blank() ? 0 : 1;
    outline_.width = first.fields;
    if (by_hand) find_width();
    fill_grid();
    if (outline_.short_header) check_row_names();
    return std::move(outline_);
  }

 private:
  // The rows are the lines with numbers, at the length that holds the most numbers.
  void measure_rows() {
    const auto holds_numbers = [](const SampleLine& line) {
      return line.numbers > 0 && !line.comment;
    };
    const bool any_numbers = std::ranges::any_of(lines_, holds_numbers);
    const bool all_comments = std::ranges::all_of(
        lines_, [](const SampleLine& line) { return line.comment || line.numbers == 0; });
    const auto may_be_row = [&](const SampleLine& line) {
      if (any_numbers) return holds_numbers(line);
      return !line.blank() && !(all_comments && is_spaced_comment(line));
    };
    std::map<std::size_t, Index> weights;
    std::size_t& fields = outline_.row_fields;
    for (const SampleLine& line : lines_) {
      if (!may_be_row(line)) continue;
      weights[line.fields] += std::max<Index>(line.numbers, 1);
      if (weights[line.fields] > weights[fields]) fields = line.fields;
    }
    std::vector<Index> filled;
    for (const SampleLine& line : lines_) {
      if (!may_be_row(line) || line.fields != fields) continue;
      filled.push_back(line.filled);
      balance_.resize(line.cells.size());
      for (std::size_t i = 0; i < balance_.size(); ++i) {
        const SampleCell& cell = line.cells[i];
        balance_[i] += cell.is_text() ? -1 : cell.kind == SampleCell::Kind::missing ? 0 : 1;
      }
    }
    if (filled.empty() && form_.header == Form::Header::unknown) refuse_empty();
    if (lines_.empty()) refuse_empty();
    if (filled.empty()) return;
    std::ranges::sort(filled);
    outline_.usual_filled = filled[filled.size() / 2];
    outline_.text_first = balance_[0] < 0;
  }

  static bool is_spaced_comment(const SampleLine& line) {
    return line.comment && (line.cells[0].text.size() == 1 || line.cells[0].text[1] == ' ');
  }

  bool is_numeric(std::size_t column) const {
    return column < balance_.size() && balance_[column] > 0;
  }

  bool is_skipped(const SampleLine& line) const {
    return line.blank() || (line.comment && !outline_.is_row(line));
  }

  // A header may lack the first name, and lines may differ in the separators at their ends.
  bool fits(const SampleLine& line) const {
    const std::size_t fields = outline_.row_fields;
    return form_.omits_empty_cells || (line.fields + 1 >= fields && line.width <= fields);
  }

  // A title that a spreadsheet padded to the table's width.
  bool is_sparse(const SampleLine& line) const {
    return line.starts_with_text && 2 * line.filled < outline_.usual_filled;
  }

  // The next line from `from` on that may be the header or a row.
  std::size_t next_candidate(std::size_t from) const {
    while (from < lines_.size() &&
           (is_skipped(lines_[from]) || !fits(lines_[from]) || is_sparse(lines_[from]))) {
      ++from;
    }
    return from;
  }

  // How many of the columns of numbers have text in this line.
  Index texts_above_numbers(const SampleLine& line) const {
    const std::size_t shift = line.fields + 1 == outline_.row_fields && outline_.text_first ? 1 : 0;
    Index texts = 0;
    for (std::size_t i = 0; i < line.cells.size(); ++i) {
      texts += line.cells[i].is_text() && is_numeric(i + shift) ? 1 : 0;
    }
    return texts;
  }

  bool names_columns(const SampleLine& line) const {
    return texts_above_numbers(line) > 0 || (line.numbers == 0 && line.filled > 0) ||
           (line.fields + 1 == outline_.row_fields && !form_.omits_empty_cells);
  }

  // As a row of `n.d.` does, in the columns of text.
  bool resembles_rows_below(std::size_t at) const {
    const std::vector<SampleCell>& cells = lines_[at].cells;
    for (std::size_t row = at + 1; row < lines_.size(); ++row) {
      const std::vector<SampleCell>& below = lines_[row].cells;
      for (std::size_t i = 0; lines_[row].numbers > 0 && i < std::min(cells.size(), below.size());
           ++i) {
        if (!cells[i].is_text() || is_numeric(i)) continue;
        if (without_digits(cells[i].text) == without_digits(below[i].text)) return true;
      }
    }
    return false;
  }

  // An empty corner counts, since a header often leaves it out.
  Index weight(const SampleLine& line) const {
    const bool corner =
        line.cells[0].text.empty() || (transposed_ && line.fields < outline_.row_fields);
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
      if (lower.numbers > 0 || texts_above_numbers(lower) == 0) {
        // Set apart and of another length, it is no header.
        if (apart && upper.filled < lower.filled && upper.filled == 1) first_ = next;
        return;
      }
      if (!transposed_ && weight(upper) >= outline_.usual_filled && is_units_line(lower)) return;
      const bool lighter =
          weight(upper) < weight(lower) || (weight(upper) == 1 && outline_.usual_filled > 1);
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
    return line.numbers == 0 && texts_above_numbers(line) > 0;
  }

  // Without a header, what stands directly above the first full row may be more than a title.
  void look_above_first_row() {
    for (; first_ > 0 && !lines_[first_ - 1].blank(); --first_) {
      const SampleLine& above = lines_[first_ - 1];
      if (above.comment) {
        take_commented_header(above);
        return;
      }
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
    const bool mark_alone = form_.separator == ' ' && line.cells[0].text.size() == 1;
    const std::size_t names = line.width - (mark_alone ? 1 : 0);
    const SampleLine& row = lines_[first_];
    if (line.numbers > 0 || names < row.width || names > row.fields) return;
    outline_.commented_header = true;
    --first_;
  }

  void check_no_table_above(std::size_t table) const {
    const SampleLine* row = nullptr;
    for (std::size_t i = 0; i < table; ++i) {
      const SampleLine& line = lines_[i];
      if (line.comment || line.numbers < 2 || 2 * line.numbers <= line.filled) continue;
      if (row != nullptr || !line.starts_with_text) {
        throw InputError(
            fmt::format("{}, {} {}: a row of numbers stands above the table that starts at {} {}.",
                        source_, form_.line_word, (row != nullptr ? *row : line).line,
                        form_.line_word, lines_[table].line),
            fmt::format("Give a file with one table, or use --skip {} to read the lower one.",
                        lines_[table].line - 1));
      }
      row = &line;
    }
  }

  // A title would misname the columns or, if it is transposed, shift every other line's position.
  void check_first_line_is_no_title() const {
    const SampleLine& first = lines_[first_];
    if (first.comment || !is_prose(first) || texts_above_numbers(first) == 0) return;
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
    const bool mark_alone =
        outline_.commented_header && form_.separator == ' ' && first.cells[0].text.size() == 1;
    const std::size_t named = first.width - (mark_alone ? 1 : 0);
    std::size_t filled = 0;
    for (std::size_t i = first_ + 1; i < lines_.size(); ++i) {
      const SampleLine& line = lines_[i];
      if (is_skipped(line) || (line.fields != outline_.row_fields && !form_.omits_empty_cells))
        continue;
      if (filled == 0 && !transposed_ && options_.header != false && first.numbers == 0 &&
          is_units_line(line)) {
        outline_.units_line = line.line;
      }
      filled = std::max(filled, line.width);
    }
    outline_.short_header = !form_.omits_empty_cells && !outline_.commented_header &&
                            first.fields + 1 == outline_.row_fields && filled > named;
    outline_.width = outline_.short_header ? named + 1 : std::max(named, filled);
  }

  void fill_grid() {
    const bool by_hand = form_.header == Form::Header::unknown;
    for (std::size_t i = first_; i < lines_.size(); ++i) {
      const SampleLine& line = lines_[i];
      if (by_hand && i > first_ &&
          (is_skipped(line) || !fits(line) || line.line == outline_.units_line))
        continue;
      if (by_hand && i > first_ && line.numbers == 0 && line.filled < outline_.usual_filled &&
          (line.fields < outline_.row_fields || lines_[i - 1].blank())) {
        continue;  // a note below it
      }
      std::vector<SampleCell>& row = outline_.grid.emplace_back(line.cells);
      if (i == first_ && outline_.short_header) row.insert(row.begin(), SampleCell{});
      row.resize(std::min(outline_.width, kCellsOfALine));
    }
  }

  // Quotes then say nothing about the first column.
  bool quotes_every_measurement() const {
    bool any = false;
    for (const std::vector<SampleCell>& row : outline_.grid | std::views::drop(1)) {
      for (const SampleCell& cell : row | std::views::drop(1)) {
        if (cell.is_number() && !cell.quoted) return false;
        any = any || cell.is_number();
      }
    }
    return any;
  }

  // A header may also be short because it lost a name, or because of decimal commas.
  void check_row_names() const {
    std::vector<std::string> names;
    bool text = false;
    const SampleCell& head = lines_[first_].cells[0];
    // R quotes those that it keeps from a larger table, and then its header too.
    bool row_numbers = head.quoted && !quotes_every_measurement();
    for (std::size_t row = 1; row < outline_.grid.size(); ++row) {
      const SampleCell& cell = outline_.grid[row][0];
      names.push_back(cell.text);
      text = text || cell.is_text();
      row_numbers = row_numbers && cell.quoted && cell.number == std::floor(cell.number);
    }
    const bool measurements = !text && !row_numbers;
    const bool distinct = std::set(names.begin(), names.end()).size() == names.size();
    const bool all_names = lines_[first_].starts_with_text || !measurements;
    // A name like `sample` belongs above the text, so there the rows have a field too many.
    const bool heads_names =
        text && !head.quoted && form_.separator == ',' &&
        std::ranges::count(split("name id sample gene cell", ' '), lower_case(head.text)) > 0;
    if (distinct && all_names && !heads_names &&
        (!measurements || (names.size() >= 3 && counts_upward(names))))
      return;
    std::size_t longer = first_ + 1;
    while (is_skipped(lines_[longer]) || lines_[longer].fields != outline_.row_fields) ++longer;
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
      throw InputError(
          fmt::format("{} has no table below {} {}.", source_, form_.line_word, options_.skip),
          "Lower --skip.");
    }
    throw InputError(source_ + (std::ranges::all_of(lines_, &SampleLine::blank)
                                    ? " is empty."
                                    : " has only titles and comments."),
                     "Give a table with a row a sample.");
  }

  const std::vector<SampleLine>& lines_;
  const Form& form_;
  const FormOptions& options_;
  bool transposed_ = options_.transposed;
  const std::string& source_;

  std::vector<Index> balance_;  // each column's numbers less its texts, in the rows
  std::size_t first_ = 0;
  Outline outline_;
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
  return OutlineFinder(lines, form, options, source).find();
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
