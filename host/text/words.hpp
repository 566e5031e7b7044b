// Small pieces of messages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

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

}  // namespace latentsweep::host
