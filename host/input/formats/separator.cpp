// Tells what separates a text's fields.
#include <tuple>

#include "host/input/formats/splitter.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr std::size_t kLinesJudged = 300;
constexpr std::size_t kFieldsJudged = 64;  // of each line
constexpr std::string_view kOtherThanCommas = " \t;|";

struct SplitLine {
  std::size_t fields = 0;
  std::size_t filled = 0;  // up to the last that is not empty
  Index numbers = 0;
  Index number_bytes = 0;
  bool joins = false;
  bool quoted = false;  // its first field
  bool prose = false;   // a comment, or perhaps a title with a comma in it
  bool torn = false;    // the separator fell within quotes
};

// How the lines fall apart at one separator. Those of the commonest length are its rows.
struct Trial {
  char separator = ',';
  std::size_t width = 0;
  Index lines = 0;
  Index lines_with_numbers = 0;
  Index rows = 0;
  Index joining_rows = 0;
  Index quoted_rows = 0;
  Index numbers = 0;       // in the rows
  Index number_bytes = 0;  // a wrong separator leaves fewer bytes in numbers
  bool header_fits = false;

  bool finds_numbers() const { return width > 1 && numbers > 0; }
  bool is_even() const { return rows == lines_with_numbers; }
};

bool leaves_quote_open(std::string_view cell) {
  const std::size_t at = cell.rfind('"');
  return std::ranges::count(cell, '"') % 2 == 1 &&
         (at == 0 || kOtherThanCommas.find(cell[at - 1]) != std::string_view::npos);
}

std::vector<SplitLine> split_lines(std::string_view text, bool whole, char separator) {
  Splitter splitter(separator);
  std::vector<Field> fields;
  std::vector<SplitLine> lines;
  while (!text.empty() && lines.size() < kLinesJudged) {
    const Splitter::Line cut = splitter.split(text, whole, fields);
    if (cut.outcome == Splitter::Outcome::too_many_fields) {
      return {{fields.size(), fields.size(), 1, std::ssize(text)}};  // the reader will refuse it
    }
    if (cut.outcome != Splitter::Outcome::whole) break;
    const bool clauses = text.substr(0, cut.bytes).find(", ") != std::string_view::npos;
    text.remove_prefix(cut.bytes);
    SplitLine line{fields.size(), fields.size()};
    while (line.filled > 0 && fields[line.filled - 1].empty()) --line.filled;
    if (line.filled == 0) continue;
    line.quoted = fields[0].quoted;
    const bool comment = fields[0].text == "#" || fields[0].text.starts_with("# ");
    line.prose = comment || (clauses && separator == ',');
    for (std::size_t i = 0; i < std::min(line.filled, kFieldsJudged) && !comment; ++i) {
      // Between blanks, "5," is a number and its separator.
      if (is_numeral(fields[i].text) && !fields[i].text.ends_with(',')) {
        ++line.numbers;
        line.number_bytes += std::ssize(fields[i].text);
      } else if (!fields[i].quoted) {
        line.torn = line.torn || leaves_quote_open(fields[i].text);
        line.joins = line.joins || line.torn || joins_numbers(fields[i].text);
      }
    }
    lines.push_back(line);
  }
  return lines;
}

Trial try_separator(std::string_view text, bool whole, char separator) {
  const std::vector<SplitLine> lines = split_lines(text, whole, separator);
  Trial trial{.separator = separator, .lines = std::ssize(lines)};
  trial.lines_with_numbers = trial.lines - std::ranges::count(lines, 0, &SplitLine::numbers);
  std::vector<const SplitLine*> rows;
  for (const SplitLine& line : lines) {
    if (line.numbers > 0 || trial.lines_with_numbers == 0) rows.push_back(&line);
  }
  trial.width = usual_length(rows);
  for (const SplitLine* row : rows) {
    const SplitLine& line = *row;
    if (line.fields != trial.width) continue;
    if (trial.rows++ == 0 && row != lines.data()) {
      const SplitLine& above = row[-1];
      trial.header_fits = (above.fields == line.fields || above.filled == line.filled) &&
                          !above.torn && !(above.prose && !line.prose && line.joins);
    }
    trial.joining_rows += line.joins ? 1 : 0;
    trial.quoted_rows += line.quoted ? 1 : 0;
    trial.numbers += line.numbers;
    trial.number_bytes += line.number_bytes;
  }
  // A title with a number in it makes no table of a list of words.
  if (trial.lines > 3 && trial.rows == 1 && lines.back().fields == 1) trial.width = 1;
  return trial;
}

// Text holds spaces too, so blanks need more in their favour than the other separators.
bool blanks_beat(const Trial& blanks, const Trial& rival, bool text_alone) {
  // As R writes text.
  if (rival.width < 2 && blanks.width > 1 && blanks.quoted_rows == blanks.rows) return true;
  if (!blanks.finds_numbers() || (text_alone && blanks.numbers < 2 * blanks.rows)) return false;
  if (!rival.finds_numbers()) return true;
  if (blanks.number_bytes <= rival.number_bytes) return false;
  if (rival.separator == '\t' && blanks.is_even() && !rival.is_even()) return true;  // aligned
  // Each row's first quotes close at a blank, and not at the rival.
  if (blanks.is_even() && blanks.quoted_rows == blanks.rows && rival.quoted_rows == 0) return true;
  // Commas may also stand within numbers, so they must explain more lines than blanks do.
  const bool rival_is_clean = rival.is_even() && rival.rows > 1 && rival.joining_rows == 0;
  if (rival_is_clean && (rival.separator != ',' || rival.rows > blanks.rows)) return false;
  if (rival.separator == ',' && blanks.rows > rival.rows) return true;  // only some hold a comma
  return !rival.header_fits && (blanks.header_fits || 2 * rival.joining_rows > rival.rows ||
                                (rival.joining_rows > 0 && blanks.is_even()));
}

}  // namespace

bool can_separate(char c) {
  return std::string_view(",;\t |:!$%&*/=@^_~").find(c) != std::string_view::npos;
}

bool joins_numbers(std::string_view cell) {
  if (cell.find_first_of(kOtherThanCommas) == std::string_view::npos || is_numeral(cell)) {
    return false;
  }
  bool number_before = false;
  for (std::size_t from = 0, to = 0; to < cell.size(); from = to + 1) {
    to = std::min(cell.find_first_of(kOtherThanCommas, from), cell.size());
    if (to == from) continue;
    const std::string_view word = cell.substr(from, to - from);
    const bool number = is_numeral(word);
    // A space also stands between the words of a name, so it needs a value on both sides.
    const bool parted =
        (from > 0 && cell[from - 1] != ' ') || (to < cell.size() && cell[to] != ' ');
    if (number && (parted || number_before)) return true;
    number_before = number || word.ends_with('"');
  }
  return false;
}

char find_separator(std::string start, bool whole, const FormOptions& options) {
  start += '\n';
  const std::string_view text(start.data(), start.size() - 1);
  const auto rank = [](const Trial& trial) {
    const bool numbers = trial.finds_numbers();
    const bool splits = trial.width > 1 && 2 * trial.rows > trial.lines;
    return std::tuple(numbers, numbers && trial.header_fits && 2 * trial.joining_rows <= trial.rows,
                      numbers ? trial.number_bytes : 0, splits);
  };
  Trial best;
  for (const char separator : {'\t', ';', '|', ','}) {
    if (text.find(separator) == std::string_view::npos) continue;
    const Trial trial = try_separator(text, whole, separator);
    if (rank(trial) > rank(best)) best = trial;
  }
  if (best.separator == ',' && options.decimal == ',') {
    const Index numerals = try_separator(text, whole, '\n').lines_with_numbers;
    if (numerals > 0 && numerals >= best.lines_with_numbers) return ';';  // there is one column
  }
  return blanks_beat(try_separator(text, whole, ' '), best, options.text_alone) ? ' '
                                                                                : best.separator;
}

std::optional<char> separator_called(std::string_view text) {
  const std::map<std::string, char> names = {
      {"comma", ','}, {"semicolon", ';'},  {"tab", '\t'}, {"\\t", '\t'},
      {"space", ' '}, {"whitespace", ' '}, {"bar", '|'},  {"pipe", '|'}};
  if (const auto named = names.find(lower_case(text)); named != names.end()) return named->second;
  return text.size() == 1 && can_separate(text[0]) ? std::optional(text[0]) : std::nullopt;
}

std::string separator_name(char separator) {
  const std::map<char, std::string> names = {
      {',', "commas"}, {';', "semicolons"}, {'\t', "tabs"}, {'|', "bars"}, {' ', "spaces"}};
  return names.contains(separator) ? names.at(separator) : in_quotes({&separator, 1});
}

}  // namespace latentsweep::host
