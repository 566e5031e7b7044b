#include "host/text/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <charconv>
#include <clocale>
#include <cwctype>
#include <numeric>

#include "host/text/spelling.hpp"

namespace latentsweep::host {
namespace {

// Insertions, deletions, replacements and swaps of neighbours, each counting one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, replaced});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string without_dashes(std::string_view word) {
  return lower_case(word.substr(std::min(word.find_first_not_of('-'), word.size())));
}

// In ASCII and on one line, so that it can be copied from a screen, and sbatch finds in it neither
// a DOS line ending nor a directive.
std::string spelled_out(std::string_view text) {
  const std::size_t end = text.find_last_not_of('\n') + 1;  // a shell drops these from $(...)
  std::string word = "\"$(printf '";
  for (const char c : text.substr(0, end)) {
    const bool safe =
        c >= ' ' && c <= '~' && std::string_view("%'-\\").find(c) == std::string::npos;
    word += safe ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return fmt::format("{}'){}\"", word, text.substr(end));
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (;;) {
    const std::size_t end = text.find(separator);
    pieces.emplace_back(trimmed(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::string folded_name(std::string_view name) {
  static const locale_t unicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  std::wstring wide = boost::locale::conv::utf_to_utf<wchar_t>(lower_case(stripped(name)));
  for (wchar_t& c : wide)
    c = unicode != nullptr ? static_cast<wchar_t>(::towlower_l(c, unicode)) : c;
  return boost::locale::conv::utf_to_utf<char>(wide);
}

void append_utf8(std::string& text, char32_t code) {
  namespace utf = boost::locale::utf;
  utf::utf_traits<char>::encode(utf::is_valid_codepoint(code) ? code : 0xFFFD,
                                std::back_inserter(text));
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string shown = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool continues_character = (byte & 0xC0U) == 0x80U;
    if (shown.size() > kLongest && !continues_character) return shown + "...\"";
    shown += byte < ' ' ? ' ' : c;
  }
  return shown + '"';
}

std::string listed(const std::vector<std::string>& items, std::size_t most) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i == most) return fmt::format("{} and {} more", text, items.size() - most);
    if (i > 0) text += ", ";
    text += items[i];
  }
  return text;
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates,
                       const std::string& otherwise) {
  const std::string typed = without_dashes(word);
  const std::size_t tolerated = std::max<std::size_t>(1, (typed.size() + 1) / 3);
  const std::string* nearest = nullptr;
  std::size_t least = tolerated + 1;
  for (const std::string& candidate : candidates) {
    const std::string name = without_dashes(candidate);
    std::size_t distance = edit_distance(typed, name);
    if (typed.size() >= 3 && name.starts_with(typed)) distance = std::min(distance, tolerated);
    if (distance < std::min(least, typed.size())) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? fmt::format("Did you mean {}?", *nearest) : otherwise;
}

std::string shell_word(std::string_view text) {
  const bool plain = lower_case(text).find_first_not_of(
                         "abcdefghijklmnopqrstuvwxyz0123456789_-+./:,@") == std::string::npos;
  if (plain && !text.empty()) return std::string(text);
  if (printable(text) != text || text.find_first_of("\t\n") != std::string_view::npos) {
    return spelled_out(text);
  }
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + '\'';
}

double with_digits(double value, int digits) {
  const std::string text = fmt::format("{:.{}e}", value, digits - 1);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

}  // namespace latentsweep::host
