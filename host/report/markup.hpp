#pragma once

#include <string>
#include <string_view>

#include "host/text/printable.hpp"

namespace latentsweep::host {

// Text that stays text in HTML and SVG, between tags or in an attribute.
inline std::string escaped(std::string_view text) {
  std::string markup;
  for (const char c : printable(text)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      markup += c;
    } else {
      markup += "&#" + std::to_string(static_cast<int>(c)) + ';';
    }
  }
  return markup;
}

}  // namespace latentsweep::host
