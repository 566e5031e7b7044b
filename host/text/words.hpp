// Words, numbers and sizes as people write them, whatever the locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

std::string_view trimmed(std::string_view text);  // of spaces and tabs
std::string lower_case(std::string_view text);    // of ASCII letters
std::vector<std::string> split(std::string_view text, char separator);

// The same for names that differ only in case and surrounding spaces.
std::string folded_name(std::string_view name);

// A code that is no character becomes U+FFFD.
void append_utf8(std::string& text, char32_t code);

// A user's text as a message shows it: in quotes, on one line, and cut where it is long.
std::string in_quotes(std::string_view text);

// "a, b, c", or "a, b and 7 more" where there are over `most`.
std::string listed(const std::vector<std::string>& items, std::size_t most = 12);

// "Did you mean X?" where `word` looks like a slip for one of `candidates`, and else `otherwise`.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates,
                       const std::string& otherwise);

// One word for a POSIX shell.
std::string shell_word(std::string_view text);

// All of `text` as a number, which may be infinite or NaN.
std::optional<double> to_number(std::string_view text);

// All of `text` as a whole number from 0.
std::optional<Index> to_index(std::string_view text);

// "512M", "1.5 GB" or "2GiB" in bytes. Units are powers of 1024, as in Slurm.
std::optional<Index> to_bytes(std::string_view text);

// "1.5 GB"
std::string size_text(Index bytes);

// "1 row", "14,980 rows"
std::string counted(Index count, std::string_view noun);

// Valid UTF-8 that moves no cursor and that XML allows. Tabs and line feeds stay; other control
// characters are spelled `\u001b`, which JSON reads back, and bytes that are not UTF-8 `\xe9`.
std::string printable(std::string_view text);
std::vector<std::string> printable(std::vector<std::string> texts);

bool is_utf8(std::string_view text);

// Rounded through decimal text, so that it prints with so many digits too.
double with_digits(double value, int digits);
inline double two_digits(double value) {
  return with_digits(value, 2);
}

}  // namespace latentsweep::host
