// Turns what a user wrote into checked values. Flags and specs both come through here, so they
// follow the same rules and get the same messages. Each function throws InputError, whose message
// starts with `place`: the flag, or the spec's file, line and key.
#pragma once

#include <string>

#include "host/options/option.hpp"

namespace latentsweep::host {

constexpr const char* kHowToWriteNumbers =
    "Write a number with a decimal point and no grouping, as in 0.5 or 10000.";

// Whether the value is the file `-`.
bool is_standard_input(const Option& option, const OptionValue& value);

// Throws InputError where a list of numbers was more likely meant as fewer of them with decimal
// commas: 0,05 or 0,1, 2,5.
void check_commas(const Option& option, const std::string& typed, const std::string& place);

// From the items of a list, which are typed already or else texts. A text in a list of numbers may
// be a range, FIRST:LAST:STEP.
Values checked_items(const Option& option, const Values& items, const std::string& place);

// From the text after a flag, in which commas separate a list's items.
Values parse_text(const Option& option, const std::string& text, const std::string& place);

// From one value that is no list, as a spec or a program gives it.
Values checked_value(const Option& option, const OptionValue& value, const std::string& place);

}  // namespace latentsweep::host
