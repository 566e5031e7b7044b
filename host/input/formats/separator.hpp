// Tells what separates a text's fields.
#pragma once

#include <string>

#include "host/input/formats/records.hpp"

namespace latentsweep::host {

// From the text's first lines; `whole` says that there are no more. A space stands for any run of
// spaces and tabs.
char find_separator(std::string start, bool whole, const FormOptions& options);

// Any ASCII punctuation or blank that is no part of a number or a quote.
bool can_separate(char c);

// What is left of `1,5;2,5` or `1,5 2,5` between its commas.
bool joins_numbers(std::string_view cell);

// What --delimiter takes: the character, or a name such as "tab".
std::optional<char> separator_called(std::string_view text);

// "commas"
std::string separator_name(char separator);

}  // namespace latentsweep::host
