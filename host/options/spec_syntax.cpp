#include "host/options/spec_syntax.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <system_error>

#include "host/input/formats/bytes.hpp"
#include "host/options/option.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr const char* kUseSlashes =
    R"(Write / between folders, as in "data/new.csv", and give a path on this machine.)";

// TOML knows no line that ends in a lone CR.
std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  for (;;) {
    const std::size_t end = text.find_first_of("\r\n");
    lines.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return lines;
    text.remove_prefix(end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
  }
}

bool holds_any(std::string_view line, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [line](std::string_view part) { return line.find(part) != std::string_view::npos; });
}

bool has_comma_between_digits(std::string_view line) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  for (std::size_t i = 1; i + 1 < line.size(); ++i) {
    if (line[i] == ',' && is_digit(line[i - 1]) && is_digit(line[i + 1])) return true;
  }
  return false;
}

bool has_control_escape(std::string_view line) {
  for (std::size_t i = 0; i + 1 < line.size(); ++i) {
    if (line[i] == '\\' && holds_any(line.substr(++i, 1), {"b", "f", "n", "r", "t"})) return true;
  }
  return false;
}

// For a line that is not TOML.
std::string remedy_for(std::string_view line) {
  line = line.substr(0, line.find(" #"));
  if (holds_any(line, {"“", "”", "„", "‘", "’", "«", "»"})) {
    return "The line has curly quotes. Type straight ones, as in \"text\".";
  }
  if (holds_any(line, {"\u00A0", "\u202F", "\u200B"})) {
    return "The line has a no-break or zero-width space. Type it again, with plain spaces.";
  }
  if (line.starts_with("```")) return "Remove the lines of ``` that were copied with the spec.";
  if (holds_any(line, {"\\"})) return kUseSlashes;
  if (has_comma_between_digits(line)) {
    return std::string(kHowToWriteNumbers) + " A list goes in brackets.";
  }
  return "A spec is TOML: lines of key = value, with texts in quotes and lists in brackets.";
}

}  // namespace

SpecDocument::SpecDocument(const std::filesystem::path& path)
    : source_(path), lines_(lines_of(read_text_file(path))) {
  try {
    top_ = toml::parse(fmt::to_string(fmt::join(lines_, "\n")));
  } catch (const toml::parse_error& error) {
    const std::size_t number = error.source().begin.line;
    throw InputError(fmt::format("{}, line {}: {}.", source_, number, error.description()),
                     remedy_for(line(number)));
  }
}

std::string SpecDocument::place(const toml::node& node) const {
  return fmt::format("{}, line {}", source_, node.source().begin.line);
}

// The specs that we write spell a control character by its number, and so pass.
void SpecDocument::check_backslashes(const toml::node& paths, const std::string& place) const {
  if (const toml::array* const list = paths.as_array()) {
    for (const toml::node& path : *list) check_backslashes(path, place);
  }
  if (paths.value_or(std::string()).find_first_of("\b\f\n\r\t") == std::string::npos) return;
  for (std::size_t i = paths.source().begin.line; i <= paths.source().end.line; ++i) {
    if (!has_control_escape(line(i))) continue;
    throw InputError(
        place + R"(: in double quotes, \n, \t, \r, \b and \f stand for control characters.)",
        kUseSlashes);
  }
}

std::string SpecDocument::line(std::size_t number) const {
  return number >= 1 && number <= lines_.size() ? lines_[number - 1] : "";
}

std::string as_typed(const toml::array& list, const std::vector<std::string>& items) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) {
      const toml::source_position end = list[i - 1].source().end;
      const toml::source_position start = list[i].source().begin;
      text += start.line == end.line && start.column <= end.column + 1 ? "," : ", ";
    }
    text += list[i].is_integer() ? items[i] : in_quotes(items[i]);
  }
  return text;
}

void check_path(const std::string& typed, const std::filesystem::path& resolved,
                const std::string& place) {
  std::error_code absent;
  const bool of_windows = holds_any(typed, {"\\"}) || typed.find(":/") == 1;
  if (!of_windows || std::filesystem::exists(resolved, absent)) return;
  throw InputError(fmt::format("{}: {} is a Windows path.", place, in_quotes(typed)), kUseSlashes);
}

}  // namespace latentsweep::host
