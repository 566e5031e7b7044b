#include "host/text/spelling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using namespace std::string_view_literals;

// The last three are the no-break, narrow no-break and thin spaces.
constexpr std::array kSpaces = {" "sv, "\t"sv, "\u00A0"sv, "\u202F"sv, "\u2009"sv};
constexpr std::array kApostrophes = {"'"sv, "’"sv};
constexpr std::array kMinuses = {"-"sv, "−"sv, "–"sv};
constexpr std::array kCurrencies = {"$"sv, "€"sv, "£"sv, "¥"sv};

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

template <class Words>
bool take_prefix(std::string_view& text, const Words& words) {
  for (const std::string_view word : words) {
    if (!text.starts_with(word)) continue;
    text.remove_prefix(word.size());
    return true;
  }
  return false;
}

template <class Words>
bool take_suffix(std::string_view& text, const Words& words) {
  for (const std::string_view word : words) {
    if (!text.ends_with(word)) continue;
    text.remove_suffix(word.size());
    return true;
  }
  return false;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

template <class Words>
bool is_among(std::string_view cell, const Words& lower_case_words) {
  cell = stripped(cell);
  const auto same = [](char c, char lower) {
    return (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) == lower;
  };
  return std::ranges::any_of(lower_case_words, [&](std::string_view word) {
    return std::ranges::equal(cell, word, same);
  });
}

// The digits before the mark. Groups have three, or in India two before the last.
bool take_whole_part(std::string_view& text, char mark, std::string& plain) {
  const std::string_view first = take_digits(text);
  plain += first;
  std::string_view rest = text;
  const char other = other_mark(mark);
  if (!take_prefix(rest, std::array{std::string_view(&other, 1)}) &&
      !take_prefix(rest, kApostrophes) && (text.starts_with('\t') || !take_prefix(rest, kSpaces))) {
    return true;
  }
  if (first.empty() || first.size() > 3 || first[0] == '0') return false;
  const std::array separator = {text.substr(0, text.size() - rest.size())};
  std::size_t last = 0;
  while (take_prefix(text, separator)) {
    const std::string_view group = take_digits(text);
    const bool indian = separator[0] == "," && first.size() < 3 && last < 3;
    if (group.size() != 3 && !(indian && group.size() == 2)) return false;
    last = group.size();
    plain += group;
  }
  return last == 3;
}

}  // namespace

std::string_view stripped(std::string_view text) {
  while (take_prefix(text, kSpaces) || take_suffix(text, kSpaces)) {
  }
  return text;
}

std::optional<double> numeral(std::string_view text, char mark) {
  text = stripped(text);
  if (std::ranges::none_of(text, is_digit)) {
    const std::optional<double> word = text.size() < 10 ? to_number(text) : std::nullopt;
    return word && std::isinf(*word) ? word : std::nullopt;
  }
  const bool percent = take_suffix(text, std::array{"%"sv});
  const bool currency = percent || take_suffix(text, kCurrencies) || take_prefix(text, kCurrencies);
  text = stripped(text);
  std::string plain = take_prefix(text, kMinuses) ? "-" : "";
  if (plain.empty()) take_prefix(text, std::array{"+"sv});
  if (!currency && take_prefix(text, kCurrencies)) text = stripped(text);

  const std::size_t ungrouped = text.size() + plain.size();
  if (!take_whole_part(text, mark, plain)) return std::nullopt;
  const bool grouped = text.size() + plain.size() < ungrouped;
  const bool fraction = text.starts_with(mark);
  if (fraction) {
    text.remove_prefix(1);
    (plain += '.') += take_digits(text);
  }
  if (!text.empty()) {
    if (grouped) return std::nullopt;  // so 9.340E+00 shows its decimal mark
    // Fortran writes 1.5D+03, but 1D5 is a well or an antibody.
    const bool fortran = fraction && take_prefix(text, std::array{"d"sv, "D"sv});
    if (!fortran && !take_prefix(text, std::array{"e"sv, "E"sv})) return std::nullopt;
    (plain += take_prefix(text, kMinuses) ? "e-" : "e") += text;
  } else if (percent) {
    return to_number(plain + "e-2");  // rounds once
  }
  const std::optional<double> number = to_number(plain);
  return number && percent ? *number / 100 : number;
}

bool is_one_of(std::string_view word, std::string_view words) {
  return (' ' + std::string(words) + ' ').find(' ' + std::string(word) + ' ') != std::string::npos;
}

std::optional<char> mark_called(std::string_view text) {
  if (is_among(text, std::array{"."sv, "point"sv, "dot"sv})) return '.';
  return is_among(text, std::array{","sv, "comma"sv}) ? std::optional(',') : std::nullopt;
}

bool is_numeral(std::string_view text) {
  return numeral(text, '.') || numeral(text, ',');
}

bool label_is_missing(std::string_view cell) {
  constexpr std::array kWords = {""sv,    "NA"sv,  "?"sv,    "NaN"sv,
                                 "nan"sv, "N/A"sv, "#N/A"sv, "<NA>"sv};
  return std::ranges::count(kWords, cell) > 0;
}

bool means_missing(std::string_view cell) {
  constexpr std::array kWords = {""sv,    "na"sv,   "nan"sv,  "n/a"sv,     "#n/a"sv,  "null"sv,
                                 "?"sv,   "none"sv, "<na>"sv, "n.a."sv,    "#na"sv,   "-nan"sv,
                                 "."sv,   "-"sv,    "--"sv,   "–"sv,       "—"sv,     "\\n"sv,
                                 "#nv"sv, "nil"sv,  "nat"sv,  "missing"sv, "#null!"sv};
  return is_among(cell, kWords);
}

bool means_undetected(std::string_view cell) {
  constexpr std::array kWords = {"undetermined"sv, "undet"sv, "undet."sv,      "undetected"sv,
                                 "no ct"sv,        "no cq"sv, "not detected"sv};
  return is_among(cell, kWords);
}

bool looks_like_date(std::string_view cell) {
  constexpr std::array kMonths = {"jan", "feb", "mar", "apr", "may", "jun",
                                  "jul", "aug", "sep", "oct", "nov", "dec"};
  // Runs of digits become 9, and a month's name becomes M.
  std::string shape;
  const std::string lower = lower_case(stripped(cell).substr(0, 40));
  for (std::string_view rest = lower; !rest.empty();) {
    if (!take_digits(rest).empty()) {
      shape += '9';
    } else if (take_prefix(rest, kMonths)) {
      shape += 'M';
      while (!rest.empty() && rest[0] >= 'a' && rest[0] <= 'z') rest.remove_prefix(1);
    } else {
      shape += rest[0];
      rest.remove_prefix(1);
    }
  }
  constexpr std::array kShapes = {"9-9-9", "9/9/9", "9.9.9", "9:9",   "9-M",
                                  "9 M 9", "9. M",  "M-9",   "M 9, 9"};
  std::string_view rest = shape;
  return take_prefix(rest, kShapes);
}

bool names_a_summary(std::string_view cell) {
  constexpr std::array kWords = {"total"sv,      "totals"sv, "grand total"sv, "sum"sv,   "mean"sv,
                                 "average"sv,    "median"sv, "stdev"sv,       "summe"sv, "gesamt"sv,
                                 "mittelwert"sv, "somme"sv,  "moyenne"sv};
  if (cell.empty() || is_digit(cell[0]) || cell[0] == '-') return false;
  return is_among(cell.substr(0, cell.find_last_not_of(": ") + 1), kWords);
}

}  // namespace latentsweep::host
