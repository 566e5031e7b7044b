#include "host/input/formats/dates.hpp"

#include <fmt/format.h>

#include <chrono>

namespace latentsweep::host {

std::string time_text(Index nanoseconds) {
  const Index seconds = nanoseconds / 1'000'000'000;
  std::string text = fmt::format("{:02}:{:02}:{:02}.{:09}", seconds / 3600, seconds / 60 % 60,
                                 seconds % 60, nanoseconds % 1'000'000'000);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::optional<std::string> date_text(Index day, Index nanoseconds) {
  using namespace std::chrono;
  constexpr Index kFirst = sys_days(year(1) / 1 / 1).time_since_epoch().count();
  constexpr Index kLast = sys_days(year(9999) / 12 / 31).time_since_epoch().count();
  if (day < kFirst || day > kLast) return std::nullopt;
  const year_month_day date{sys_days(days(day))};
  return fmt::format("{:04}-{:02}-{:02}{}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     nanoseconds == 0 ? "" : 'T' + time_text(nanoseconds));
}

}  // namespace latentsweep::host
