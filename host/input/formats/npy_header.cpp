// The header of a `.npy` file.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <utility>

#include "host/input/formats/readers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

// NumPy itself stops at 10 kB unless told otherwise. This holds some 100,000 named fields.
constexpr Index kLongestHeaderBytes = Index{4} << 20;

[[noreturn]] void refuse_header(const std::string& source, std::string_view fault) {
  throw InputError(fmt::format("{} is damaged: {}.", source, fault),
                   "Copy it again, or save the array again with numpy.save.");
}

// The header is a dict in Python's syntax. Its keys and values alternate among the items.
struct Literal {
  char opening = 0;  // its bracket or quote; none for a number or a word
  std::string text = {};
  std::vector<Literal> items = {};

  bool is_list() const { return opening == '(' || opening == '['; }
};

// Throws std::out_of_range, as every step beyond the text or a list does.
Literal take_literal(std::string_view& text, bool latin1, int depth = 0) {
  constexpr int kMostNested = 32;
  const auto take = [&text](std::size_t count) {
    return std::exchange(text, text.substr(count)).substr(0, count);
  };
  const auto next = [&] {
    take(text.find_first_not_of(" \t\r\n"));
    return text[0];
  };
  if (next() == 'u') take(1);  // as Python 2 marks Unicode
  if (std::string_view("([{'\"").find(next()) == std::string_view::npos) {
    return {.text = std::string(trimmed(take(text.find_first_of(",)]}", 1))))};
  }
  Literal literal{take(1)[0]};
  if (literal.is_list() || literal.opening == '{') {
    while (std::string_view(")]}").find(next()) == std::string_view::npos) {
      if (depth == kMostNested) throw std::out_of_range("depth");
      literal.items.push_back(take_literal(text, latin1, depth + 1));
      if (next() == ',' || next() == ':') take(1);
    }
    take(1);
    return literal;
  }
  for (char c = 0; (c = take(1)[0]) != literal.opening;) {
    const char escape = c == '\\' ? c = take(1)[0] : '\0';
    std::uint32_t code = escape == 'n'   ? '\n'
                         : escape == 'r' ? '\r'
                         : escape == 't' ? '\t'
                                         : c & 0xFF;
    const std::string_view digits = take(escape == 'x'   ? 2
                                         : escape == 'u' ? 4
                                         : escape == 'U' ? 8
                                                         : 0);
    std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
    latin1 || escape != 0 ? append_utf8(literal.text, code) : literal.text.push_back(c);
  }
  literal.text = printable(literal.text);
  return literal;
}

NpyType scalar_type(const std::string& written, const std::string& source) {
  std::string_view code = written;
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  NpyType type{.name = {}, .code = written, .big_endian = written.starts_with('>')};
  if (!code.empty()) type.kind = code.front();
  if (type.kind == 'O') return type;
  if (code.empty() ||
      std::from_chars(code.data() + 1, code.data() + code.size(), type.bytes).ec != std::errc() ||
      type.bytes < 0 || type.bytes > kLongestLineBytes) {
    refuse_header(source, "its header gives the type " + in_quotes(written));
  }
  if (type.kind == 'U') type.bytes *= 4;
  return type;
}

// (name, type) or (name, type, shape), where the name may be (title, name).
NpyType field_type(const std::vector<Literal>& field, const std::string& source) {
  NpyType type = field.at(1).is_list() ? NpyType{} : scalar_type(field[1].text, source);
  const Literal& name = field[0].is_list() ? field[0].items.at(1) : field[0];
  if (name.opening != '\'' && name.opening != '"') throw std::out_of_range("name");
  type.name = name.text;
  const auto is_one = [](const Literal& length) {
    return length.text == "1" || length.text == "1L";
  };
  if (field.size() > 2 &&
      (field[2].is_list() ? !std::ranges::all_of(field[2].items, is_one) : !is_one(field[2])))
    type.kind = 0;
  return type;
}

NpyHeader header_of(std::string_view text, bool latin1, const std::string& source) {
  const std::vector<Literal> dict = take_literal(text, latin1).items;
  const auto value = [&dict](std::string_view key) -> const Literal& {
    return dict.at(std::ranges::find(dict, key, &Literal::text) - dict.begin() + 1);
  };
  NpyHeader header;
  const std::string& order = value("fortran_order").text;
  header.fortran_order = order == "True";
  for (const Literal& length : value("shape").items) {
    header.shape.push_back(to_index(length.text.substr(0, length.text.find('L'))).value_or(-1));
  }
  if (!value("shape").is_list() || std::ranges::count(header.shape, -1) > 0 ||
      (order != "True" && order != "False")) {
    refuse_header(source, "its header cannot be read");
  }
  const Literal& types = value("descr");
  header.structured = types.is_list();
  for (std::size_t i = 0; i < (header.structured ? types.items.size() : 1); ++i) {
    NpyType type = header.structured ? field_type(types.items[i].items, source)
                                     : scalar_type(types.text, source);
    type.offset = header.item_bytes;
    header.item_bytes += type.bytes;
    const bool is_padding = header.structured && type.kind == 'V' && type.name.empty();
    if (!is_padding) header.types.push_back(std::move(type));
  }
  return header;
}

}  // namespace

std::string NpyHeader::shape_text() const {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

NpyHeader read_npy_header(Bytes& bytes, const std::string& source) {
  const auto read = [&](Index count) {
    std::string piece(count, '\0');
    if (bytes.read(piece) != piece.size()) refuse_header(source, "it ends inside its header");
    return piece;
  };
  const std::string start = read(8);
  if (!start.starts_with("\x93NUMPY"))
    refuse_header(source, "it does not start as NumPy's arrays do");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) {
    refuse_header(
        source, fmt::format("it gives {} as its format's version, and 1 to 3 are known", version));
  }

  std::uint32_t length = 0;
  read(version == 1 ? 2 : 4).copy(reinterpret_cast<char*>(&length), sizeof length);
  if (length > kLongestHeaderBytes) {
    throw InputError(
        fmt::format("{}: its header claims {} bytes, and {} are allowed.", source, length,
                    kLongestHeaderBytes),
        "If it is not damaged, save a plain array, without named fields, with numpy.save.");
  }
  try {
    return header_of(read(length), version < 3, source);
  } catch (const std::out_of_range&) {
    refuse_header(source, "its header cannot be read");
  }
}

}  // namespace latentsweep::host
