#include "host/input/formats/date_styles.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "host/input/formats/dates.hpp"
#include "host/input/formats/xml_reader.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {

class DateStyles::Reader final : public XmlReader {
 public:
  Reader(ZipArchive& archive, const std::string& file, std::vector<Shown>& styles)
      : XmlReader(archive, file), styles_(styles) {}

 private:
  // The formats that a file need not define (ECMA-376 18.8.30), with those of East Asia and Thai.
  static Shown built_in(Index id) {
    if (id == 46 || id == 79) return Shown::duration;
    const bool is_date = (id >= 14 && id <= 22) || (id >= 27 && id <= 36) ||
                         (id >= 45 && id <= 47) || (id >= 50 && id <= 58) || (id >= 71 && id <= 81);
    return is_date ? Shown::date : Shown::number;
  }

  // Judges a code such as `[$-409]d-mmm;@` or `0.0" ms"` by its part for positive numbers.
  static Shown shown_by(const std::string& code) {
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

  // Conditional formats and named styles use the same tags, in other lists.
  void opened(const XmlTag& tag) override {
    if (tag.name == "numFmts" || tag.name == "cellXfs") list_ = tag.name;
    const Index id = to_index(tag["numFmtId"]).value_or(0);
    if (tag.name == "numFmt" && list_ == "numFmts") {
      defined_[id] = shown_by(lower_case(tag["formatCode"]));
    } else if (tag.name == "xf" && list_ == "cellXfs") {
      const auto format = defined_.find(id);
      styles_.push_back(format == defined_.end() ? built_in(id) : format->second);
    }
  }

  void closed(std::string_view name) override {
    if (name == list_) list_.clear();
  }

  std::vector<Shown>& styles_;
  std::map<Index, Shown> defined_;
  std::string list_;
};

DateStyles::DateStyles(ZipArchive& archive, const Workbook& workbook)
    : counts_from_1904_(workbook.counts_from_1904) {
  if (!workbook.styles_file.empty()) Reader(archive, workbook.styles_file, styles_).parse();
}

std::optional<std::string> DateStyles::text_of(double number, Index style) const {
  if (style >= std::ssize(styles_) || styles_[style] == Shown::number) return std::nullopt;
  if (!(std::abs(number) < 1e7)) return std::nullopt;  // far past the year 9999

  // A spreadsheet shows no less than milliseconds, and a double holds little more.
  constexpr Index kInDay = kNanosecondsInDay / 1'000'000;
  const Index milliseconds = std::llround(number * kInDay);
  const bool is_time = styles_[style] == Shown::duration || (number >= 0 && number < 1);
  if (is_time && std::abs(number) < 1e5) {
    return (milliseconds < 0 ? "-" : "") + time_text(std::abs(milliseconds) * 1'000'000);
  }
  const Index within = (milliseconds % kInDay + kInDay) % kInDay;
  const Index day = (milliseconds - within) / kInDay;
  // Excel's day 60 is 29 February 1900, which never was. Those who write days before 0 ignore it.
  const Index day_of_1970 = counts_from_1904_ ? 24'107 : day > 0 && day < 60 ? 25'568 : 25'569;
  return date_text(day - day_of_1970, within * 1'000'000);
}

}  // namespace latentsweep::host
