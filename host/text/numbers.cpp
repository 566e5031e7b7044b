#include "host/text/words.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

namespace latentsweep::host {

std::optional<double> to_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const char* const end = text.data() + text.size();
  // Out of range is no failure here: the value is then infinite or zero.
  const auto [stop, error] = fast_float::from_chars(text.data(), end, value);
  if (error == std::errc::invalid_argument || stop != end) return std::nullopt;
  return value;
}

std::optional<Index> to_index(std::string_view text) {
  Index value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end || value < 0) return std::nullopt;
  return value;
}

std::optional<Index> to_bytes(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> number = to_number(text.substr(0, digits));
  const std::string unit = lower_case(trimmed(text.substr(digits)));
  if (!number) return std::nullopt;

  double bytes = *number;
  if (!unit.empty() && unit != "b") {
    const std::size_t prefix = std::string_view("kmgt").find(unit[0]);
    const std::string rest = unit.substr(1);
    if (prefix == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) {
      return std::nullopt;
    }
    bytes = std::ldexp(bytes, 10 * static_cast<int>(prefix + 1));
  }
  if (bytes < 1 || bytes > 0x1p60) return std::nullopt;
  return static_cast<Index>(bytes);
}

std::string size_text(Index bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  constexpr std::array kUnits = {"kB", "MB", "GB", "TB"};
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  return fmt::format("{:.1f} {}", size, kUnits.at(unit));
}

std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

}  // namespace latentsweep::host
