#include "host/input/formats/utf8.hpp"

#include <boost/locale/utf.hpp>
#include <iterator>

namespace latentsweep::host {

namespace utf = boost::locale::utf;

void append_utf8(std::string& text, char32_t code) {
  utf::utf_traits<char>::encode(utf::is_valid_codepoint(code) ? code : 0xFFFD,
                                std::back_inserter(text));
}

std::string utf8_of_latin1(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) append_utf8(text, static_cast<unsigned char>(byte));
  return text;
}

std::string utf8_of_unknown(std::string_view bytes) {
  for (auto next = bytes.begin(); next != bytes.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, bytes.end()))) {
      return utf8_of_latin1(bytes);
    }
  }
  return std::string(bytes);
}

}  // namespace latentsweep::host
