// What a cell's text spells. Nothing here depends on the locale.
#pragma once

#include <optional>
#include <string_view>

namespace latentsweep::host {

// The number that `text` spells where `mark` is the decimal mark, with any grouped digits, currency
// sign or percent sign. It may be infinite, but is never NaN.
std::optional<double> numeral(std::string_view text, char mark);

inline char other_mark(char mark) {
  return mark == '.' ? ',' : '.';
}

// What --decimal takes: the character, or its name.
std::optional<char> mark_called(std::string_view text);

// With either mark.
bool is_numeral(std::string_view text);

// Whether a cell is one of the spellings of a missing number.
bool means_missing(std::string_view cell);

// Fewer spellings than for numbers, since "none" or "-" may well name a class.
bool label_is_missing(std::string_view cell);

// What qPCR instruments write for a reaction that never crossed the threshold.
bool means_undetected(std::string_view cell);

bool looks_like_date(std::string_view cell);  // or like a time of day

// As in "Total" or "Mean:".
bool names_a_summary(std::string_view cell);

// `words` has a space between each two.
bool is_one_of(std::string_view word, std::string_view words);

// Of spaces, tabs and no-break spaces.
std::string_view stripped(std::string_view text);

}  // namespace latentsweep::host
