#include "host/input/formats/npy_header.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "engine/errors.hpp"
#include "host/input/formats/limits.hpp"
#include "host/input/formats/utf8.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

// NumPy itself stops at 10 kB unless told otherwise. This holds some 100,000 named fields.
constexpr Index kLongestHeaderBytes = Index{4} << 20;

[[noreturn]] void refuse(const std::string& source, std::string_view fault) {
  throw engine::InputError(fmt::format("{} is damaged: {}.", source, fault),
                           "Copy it again, or save the array again with numpy.save.");
}

// The header is a dict in Python's syntax, with three keys.
class HeaderParser {
 public:
  HeaderParser(std::string_view text, const std::string& source) : rest_(text), source_(source) {}

  NpyHeader parse() {
    std::set<std::string> keys;
    items('{', '}', [&] {
      const std::string key = string();
      expect(keys.insert(key).second && take(":"));
      if (key == "descr") {
        types();
      } else if (key == "shape") {
        items('(', ')', [&] { header_.shape.push_back(length()); });
      } else {
        header_.fortran_order = take("True");
        expect(key == "fortran_order" && (header_.fortran_order || take("False")));
      }
    });
    expect(keys.size() == 3 && peek() == 0);
    return std::move(header_);
  }

 private:
  void expect(bool holds) const {
    if (holds) return;
    refuse(source_,
           "its header cannot be read at " + (rest_.empty() ? "the end" : in_quotes(rest_)));
  }

  char peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.empty() ? '\0' : rest_.front();
  }

  bool take(std::string_view word) {
    peek();
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  char character() {
    expect(!rest_.empty());
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  template <class Item>
  void items(char opening, char closing, Item item) {
    expect(take({&opening, 1}));
    while (peek() != closing) {
      item();
      expect(take(",") || peek() == closing);
    }
    character();
  }

  Index length() {
    peek();
    Index value = 0;
    const auto [stop, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    expect(error == std::errc() && value >= 0);
    rest_.remove_prefix(stop - rest_.data());
    take("L");  // as Python 2 wrote it
    return value;
  }

  std::string string() {
    take("u");
    expect(peek() == '\'' || peek() == '"');
    const char quote = character();
    std::string text;
    for (char c = character(); c != quote; c = character()) {
      if (c == '\\') {
        append_utf8(text, escaped());
      } else {
        text += c;
      }
    }
    return text;
  }

  char32_t escaped() {
    const char c = character();
    if (c == 'n') return '\n';
    if (c == 'r') return '\r';
    if (c == 't') return '\t';
    if (c == '\\' || c == '\'' || c == '"') return static_cast<unsigned char>(c);
    const std::size_t digits = c == 'x' ? 2 : c == 'u' ? 4 : 8;
    expect((digits < 8 || c == 'U') && rest_.size() >= digits);
    std::uint32_t code = 0;
    const char* const end = rest_.data() + digits;
    expect(std::from_chars(rest_.data(), end, code, 16).ptr == end);
    rest_.remove_prefix(digits);
    return code;
  }

  void skip_bracketed() {
    Index depth = 0;
    do {
      if (peek() == '\'' || peek() == '"') {
        string();
        continue;
      }
      const char c = character();
      if (c == '(' || c == '[') ++depth;
      if (c == ')' || c == ']') --depth;
    } while (depth > 0);
  }

  NpyType scalar_type() {
    NpyType type;
    type.code = string();
    std::string_view code = type.code;
    type.big_endian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    expect(!code.empty());
    type.kind = code.front();
    if (type.kind == 'O') return type;
    const auto parsed = std::from_chars(code.data() + 1, code.data() + code.size(), type.bytes);
    if (parsed.ec != std::errc() || type.bytes < 0 || type.bytes > kLongestLineBytes) {
      refuse(source_, "its header gives the type " + in_quotes(type.code));
    }
    if (type.kind == 'U') type.bytes *= 4;
    return type;
  }

  // (name, type) or (name, type, shape), where the name may be (title, name).
  NpyType field() {
    expect(take("("));
    std::string name;
    if (peek() == '(') {
      items('(', ')', [&] { name = string(); });
    } else {
      name = string();
    }
    expect(take(","));
    NpyType type;
    if (peek() == '[') {
      skip_bracketed();
    } else {
      type = scalar_type();
    }
    if (take(",") && peek() != ')') {
      items('(', ')', [&] {
        if (length() != 1) type.kind = 0;
      });
    }
    expect(take(")"));
    type.name = std::move(name);
    return type;
  }

  void types() {
    const auto add = [&](NpyType type) {
      type.offset = header_.item_bytes;
      header_.item_bytes += type.bytes;
      const bool is_padding = header_.structured && type.kind == 'V' && type.name.empty();
      if (!is_padding) header_.types.push_back(std::move(type));
    };
    header_.structured = peek() == '[';
    if (header_.structured) {
      items('[', ']', [&] { add(field()); });
    } else {
      add(scalar_type());
    }
  }

  std::string_view rest_;
  const std::string& source_;
  NpyHeader header_;
};

}  // namespace

std::string NpyHeader::shape_text() const {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

NpyHeader read_npy_header(Bytes& bytes, const std::string& source) {
  const auto read = [&](Index count) {
    std::string piece(count, '\0');
    if (bytes.read(piece) != piece.size()) refuse(source, "it ends inside its header");
    return piece;
  };
  const std::string start = read(8);
  if (!start.starts_with("\x93NUMPY")) refuse(source, "it does not start as NumPy's arrays do");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) {
    refuse(source,
           fmt::format("it gives {} as its format's version, and 1 to 3 are known", version));
  }

  const std::string digits = read(version == 1 ? 2 : 4);
  Index length = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    length = length * 256 + static_cast<unsigned char>(*digit);
  }
  if (length > kLongestHeaderBytes) {
    throw engine::InputError(
        fmt::format("{}: its header claims {} bytes, and {} are allowed.", source, length,
                    kLongestHeaderBytes),
        "If it is not damaged, save a plain array, without named fields, with numpy.save.");
  }
  const std::string text = read(length);
  return HeaderParser(version == 3 ? utf8_of_unknown(text) : utf8_of_latin1(text), source).parse();
}

}  // namespace latentsweep::host
