// The dates and times that formats store as numbers, in the text of ISO 8601.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "host/input/formats/readers.hpp"
#include "host/input/formats/workbook.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

// `12:30:05`, with a fraction where there is one. The hours may pass 23.
std::string time_text(Index nanoseconds) {
  const Index seconds = nanoseconds / 1'000'000'000;
  std::string text = fmt::format("{:02}:{:02}:{:02}.{:09}", seconds / 3600, seconds / 60 % 60,
                                 seconds % 60, nanoseconds % 1'000'000'000);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

// The formats that a file need not define (ECMA-376 18.8.30), with those of East Asia and Thai.
Shown built_in(Index id) {
  if (id == 46 || id == 79) return Shown::duration;
  const bool is_date = (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 45 && id <= 47) ||
                       (id >= 50 && id <= 58) || (id >= 71 && id <= 81);
  return is_date ? Shown::date : Shown::number;
}

// Judges a code such as `[$-409]d-mmm;@` or `0.0" ms"` by its part for positive numbers.
Shown shown_by(const std::string& code) {
  std::string symbols;
  bool is_duration = false;
  for (std::size_t at = 0; at < code.size() && code[at] != ';'; ++at) {
    const char c = code[at];
    if (c == '"' || c == '[') {
      const std::size_t end = std::min(code.find(c == '"' ? '"' : ']', at + 1), code.size());
      is_duration |= c == '[' && end > at + 1 && code.find_first_not_of("hms", at + 1) == end;
      at = end;
    } else if (c == '\\' || c == '_' || c == '*') {
      ++at;
    } else {
      symbols += c;
    }
  }
  if (is_duration) return Shown::duration;
  // A date has places for digits only after its seconds, so `0.0 mm` is a length.
  const std::size_t letter = symbols.find_first_of("ymdhs");
  const bool is_date = letter < symbols.find_first_of("0#?") && !symbols.starts_with("general");
  return is_date ? Shown::date : Shown::number;
}

}  // namespace

std::optional<std::string> date_text(Index count, Index nanoseconds_in_unit) {
  constexpr Index kFirstDay = -719'162;
  constexpr Index kLastDay = 2'932'896;
  const __int128 instant = static_cast<__int128>(count) * nanoseconds_in_unit;
  const Index within = (instant % kNanosecondsInDay + kNanosecondsInDay) % kNanosecondsInDay;
  const __int128 day = (instant - within) / kNanosecondsInDay;
  if (day < kFirstDay || day > kLastDay) return std::nullopt;
  const auto seconds = static_cast<std::time_t>(day * 86'400);
  std::tm date = {};
  ::gmtime_r(&seconds, &date);
  return fmt::format("{:04}-{:02}-{:02}{}", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday,
                     within == 0 ? "" : 'T' + time_text(within));
}

std::vector<Shown> read_styles(ZipArchive& archive, const std::string& file) {
  std::vector<Shown> styles;
  std::map<Index, Shown> defined;
  std::string list;  // conditional formats and named styles use the same tags, in other lists
  XmlReader xml(archive, file);
  xml.opened = [&](const XmlTag& tag) {
    if (tag.name == "numFmts" || tag.name == "cellXfs") list = tag.name;
    const Index id = to_index(tag["numFmtId"]).value_or(0);
    if (tag.name == "numFmt" && list == "numFmts") {
      defined[id] = shown_by(lower_case(tag["formatCode"]));
    } else if (tag.name == "xf" && list == "cellXfs") {
      styles.push_back(defined.contains(id) ? defined[id] : built_in(id));
    }
  };
  xml.closed = [&list](std::string_view name) {
    if (name == list) list.clear();
  };
  xml.parse();
  return styles;
}

std::optional<std::string> styled_date(const Workbook& workbook, double number, Index style) {
  const std::vector<Shown>& styles = workbook.styles;
  if (style >= std::ssize(styles) || styles[style] == Shown::number) return std::nullopt;
  if (!(std::abs(number) < 1e7)) return std::nullopt;  // far past the year 9999

  // A spreadsheet shows no less than milliseconds, and a double holds little more.
  constexpr Index kInDay = kNanosecondsInDay / 1'000'000;
  const Index milliseconds = std::llround(number * kInDay);
  const bool is_time = styles[style] == Shown::duration || (number >= 0 && number < 1);
  if (is_time && std::abs(number) < 1e5) {
    return (milliseconds < 0 ? "-" : "") + time_text(std::abs(milliseconds) * 1'000'000);
  }
  // Excel's day 60 is 29 February 1900, which never was. Those who write days before 0 ignore it.
  const bool early = milliseconds >= kInDay && milliseconds < 60 * kInDay;
  const Index day_of_1970 = workbook.counts_from_1904 ? 24'107 : early ? 25'568 : 25'569;
  return date_text(milliseconds - day_of_1970 * kInDay, 1'000'000);
}

}  // namespace latentsweep::host
