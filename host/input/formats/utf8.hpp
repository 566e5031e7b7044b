// The characters and short strings of binary formats, as valid UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace latentsweep::host {

// A code that is no character becomes U+FFFD.
void append_utf8(std::string& text, char32_t code);

std::string utf8_of_latin1(std::string_view bytes);

// `bytes` themselves where they are UTF-8, and else they are taken for Latin-1.
std::string utf8_of_unknown(std::string_view bytes);

}  // namespace latentsweep::host
