#include "host/input/sample.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/text/spelling.hpp"

namespace latentsweep::host {
namespace {

constexpr std::size_t kLongestText = 200;

SampleCell sample_cell(const Field& field) {
  using Kind = SampleCell::Kind;
  if (field.is_stored_number()) return {Kind::number, field_text(field), field.number};
  const std::string_view text = stripped(field.text);
  const char mark = text.find('.') == std::string_view::npos ? ',' : '.';
  std::optional<double> number = numeral(text, mark);
  if (!number) number = numeral(text, other_mark(mark));
  const Kind kind = number                   ? Kind::number
                    : means_missing(text)    ? Kind::missing
                    : means_undetected(text) ? Kind::undetected
                                             : Kind::text;
  return {kind, std::string(text.substr(0, kLongestText)), number.value_or(NAN), field.quoted};
}

// As "% CD4" and "# of cells" do, before their numbers or beside more such names.
bool names_a_measure(std::span<const Field> fields) {
  const std::string_view name = fields[0].text;
  if (!(name.starts_with("% ") || name.starts_with("# of ")) || is_numeral(name.substr(2))) {
    return false;
  }
  bool numbers = false;
  bool text = false;
  for (const Field& field : fields.first(std::min(fields.size(), kCellsOfALine)).subspan(1)) {
    if (field.text.starts_with("% ")) return true;
    const SampleCell cell = sample_cell(field);
    numbers = numbers || cell.is_number();
    text = text || cell.is_text();
  }
  return numbers && !text;
}

// As #DIV/0! and #NAME? are, and the #### of a number too wide for its column.
bool is_spreadsheet_error(std::span<const Field> fields) {
  const std::string_view text = fields[0].text;
  if (text.find(' ') != std::string_view::npos) return false;
  if (text.ends_with('!') || text.ends_with('?')) return true;
  return text.size() > 2 && text.find_first_not_of('#') == std::string_view::npos &&
         fields.size() > 1 && is_numeral(fields[1].text);
}

}  // namespace

std::string field_text(const Field& field) {
  return field.text.empty() && field.is_stored_number() ? fmt::to_string(field.number)
                                                        : std::string(field.text);
}

bool starts_like_comment(std::span<const Field> fields) {
  if (fields.empty() || fields[0].text.empty()) return false;
  const std::string_view text = fields[0].text;
  if (text[0] >= '-' && text[0] <= '9' && text[0] != '/') return false;  // most rows
  if (names_a_measure(fields)) return false;
  if (text.starts_with('#')) return !means_missing(text) && !is_spreadsheet_error(fields);
  if (text.starts_with('!')) return text.find('_') != std::string_view::npos;  // as GEO's do
  return text.starts_with("//") || text.starts_with("% ") || text == "%" || text.starts_with("```");
}

SampleLine sample_line(std::span<const Field> fields, Index line) {
  SampleLine sample{line, fields.size(), fields.size(), starts_like_comment(fields)};
  while (sample.width > 0 && fields[sample.width - 1].empty()) --sample.width;
  for (const Field& field : fields.first(std::min(fields.size(), kCellsOfALine))) {
    const SampleCell& cell = sample.cells.emplace_back(sample_cell(field));
    if (cell.text.empty()) continue;
    if (sample.filled++ == 0) sample.starts_with_text = cell.is_text();
    sample.numbers += cell.is_number() || cell.kind == SampleCell::Kind::undetected ? 1 : 0;
  }
  return sample;
}

std::vector<SampleLine> take_sample(Records& records, Index skip) {
  constexpr std::size_t kLines = 1000;
  constexpr std::size_t kFewestWholeLines = 12;
  constexpr std::size_t kFields = 50'000;
  std::vector<SampleLine> lines;
  std::size_t fields = 0;
  std::size_t whole_lines = 0;
  while (lines.size() < kLines && (fields < kFields || whole_lines < kFewestWholeLines) &&
         records.next()) {
    if (skip > 0 && records.line() <= skip) continue;
    SampleLine line = sample_line(records.fields(), records.line());
    const bool spacing = line.blank() && line.fields < 2 && (lines.empty() || lines.back().blank());
    if (spacing && records.form().by_hand()) continue;
    fields += line.fields;
    whole_lines += line.filled > 2 ? 1 : 0;
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace latentsweep::host
