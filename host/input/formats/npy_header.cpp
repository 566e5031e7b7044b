#include "host/input/formats/npy_header.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "engine/core/errors.hpp"
#include "host/input/formats/limits.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using Json = nlohmann::json;

// NumPy itself stops at 10 kB unless told otherwise. This holds some 100,000 named fields.
constexpr Index kLongestHeaderBytes = Index{4} << 20;

[[noreturn]] void refuse(const std::string& source, std::string_view fault) {
  throw engine::InputError(fmt::format("{} is damaged: {}.", source, fault),
                           "Copy it again, or save the array again with numpy.save.");
}

// The header is a dict in Python's syntax, which differs from JSON in its brackets, commas, quotes
// and escapes. Python 2 also marked long numbers and Unicode strings with a letter.
std::string as_json(std::string_view python, bool latin1) {
  std::string json;
  char quote = 0;
  for (std::size_t i = 0; i < python.size(); ++i) {
    const char c = python[i];
    const char next = i + 1 < python.size() ? python[i + 1] : '\0';
    if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
      quote = quote == 0 ? c : '\0';
      json += '"';
    } else if (quote == 0) {
      if (c == 'L' || (c == ' ' && json.ends_with(','))) continue;
      if ((c == ')' || c == ']' || c == '}') && json.ends_with(',')) json.pop_back();
      if (c != 'u' || next == 'e') json += c == '(' ? "[" : c == ')' ? "]" : lower_case({&c, 1});
    } else if (c == '\\' && next == 'U') {
      const std::string_view digits = python.substr(i + 2, 8);
      std::uint32_t code = 0;
      std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
      append_utf8(json, code);
      i += 9;
    } else if (c == '\\') {
      json += next == 'x' ? "\\u00" : next == '\'' ? "'" : std::string{c, next};
      ++i;
    } else if (c == '"' || (latin1 && (c & 0x80) != 0)) {
      json += fmt::format("\\u00{:02x}", static_cast<unsigned char>(c));
    } else {
      json += c;
    }
  }
  return json;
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
    refuse(source, "its header gives the type " + in_quotes(written));
  }
  if (type.kind == 'U') type.bytes *= 4;
  return type;
}

// (name, type) or (name, type, shape), where the name may be (title, name).
NpyType field_type(const Json& field, const std::string& source) {
  NpyType type = field.at(1).is_array() ? NpyType{} : scalar_type(field.at(1), source);
  type.name = field.at(0).is_array() ? field.at(0).at(1) : field.at(0);
  for (std::size_t i = 0; field.size() > 2 && i < field.at(2).size(); ++i) {
    if (field.at(2).at(i) != 1) type.kind = 0;
  }
  return type;
}

NpyHeader header_of(const Json& dict, const std::string& source) {
  NpyHeader header;
  header.fortran_order = dict.at("fortran_order");
  for (const Json& length : dict.at("shape").get_ref<const Json::array_t&>()) {
    header.shape.push_back(length.is_number_unsigned() ? length.get<Index>() : -1);
    if (header.shape.back() < 0) refuse(source, "its header cannot be read at the shape");
  }
  const Json& types = dict.at("descr");
  header.structured = types.is_array();
  for (std::size_t i = 0; i < (header.structured ? types.size() : 1); ++i) {
    NpyType type = header.structured ? field_type(types[i], source) : scalar_type(types, source);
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
  try {
    return header_of(Json::parse(as_json(read(length), version < 3)), source);
  } catch (const Json::exception&) {
    refuse(source, "its header cannot be read");
  }
}

}  // namespace latentsweep::host
