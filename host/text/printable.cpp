#include "host/text/words.hpp"

#include <fmt/format.h>
#include <boost/locale/utf.hpp>

namespace latentsweep::host {
namespace {

namespace utf = boost::locale::utf;

bool is_control(utf::code_point code) {
  return (code < ' ' && code != '\t' && code != '\n') || (code >= 0x7F && code < 0xA0) ||
         code == 0xFFFE || code == 0xFFFF;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  shown.reserve(text.size());
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    const char* const start = next;
    const utf::code_point code = utf::utf_traits<char>::decode(next, end);
    if (!utf::is_valid_codepoint(code)) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(*start));
      next = start + 1;
    } else if (is_control(code)) {
      shown += fmt::format("\\u{:04x}", code);
    } else {
      shown.append(start, next);
    }
  }
  return shown;
}

std::vector<std::string> printable(std::vector<std::string> texts) {
  for (std::string& text : texts) text = printable(text);
  return texts;
}

bool is_utf8(std::string_view text) {
  for (const char *next = text.data(), *end = next + text.size(); next != end;) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, end))) return false;
  }
  return true;
}

}  // namespace latentsweep::host
