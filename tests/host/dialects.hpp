// Random tables, written in random dialects. It shares no code with the reader.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

namespace latentsweep::testing {

// A number from 0 to below its argument. 0 is always the plainest choice, so that cases shrink.
using Draw = std::function<int(int)>;

template <class T>
T one_of(const Draw& draw, std::initializer_list<T> choices) {
  return choices.begin()[draw(static_cast<int>(choices.size()))];
}

inline bool rarely(const Draw& draw, int one_in) {
  return draw(one_in) == one_in - 1;
}

struct Dialect {
  enum class Quotes { needed, text, all };
  enum class Encoding { utf8, marked_utf8, windows_1252, utf16_little, utf16_big };
  enum class RowNames { none, empty_corner, named_corner, short_header };

  explicit Dialect(const Draw& draw)
      : separator(one_of(draw, {',', ';', '\t', ' ', '|'})),
        mark(one_of(draw, {'.', '.', ','})),
        groups(rarely(draw, 4) ? one_of(draw, {mark == '.' ? "," : ".", " ", "'", "\u00A0"}) : ""),
        quotes(one_of(draw, {Quotes::needed, Quotes::needed, Quotes::text, Quotes::all})),
        encoding(rarely(draw, 2) ? static_cast<Encoding>(draw(5)) : Encoding::utf8),
        ending(one_of(draw, {"\n", "\r\n", "\r"})),
        missing(one_of(draw, {"NA", separator == ' ' ? "nan" : "", "NaN", "#N/A", "?", "NULL", "-",
                              ".", "n/a"})),
        header(!rarely(draw, 4)),
        row_names(static_cast<RowNames>(draw(header ? 4 : 2))),
        transposed(rarely(draw, 5)),
        titles(rarely(draw, 4) ? 1 + draw(2) : 0),
        padded_titles(separator != ' ' && rarely(draw, 2)),
        gap_below_titles(rarely(draw, 2)),
        comments(rarely(draw, 5)),
        empty_rows(rarely(draw, 5)),
        trailing_separator(rarely(draw, 5)),
        padded_cells(separator != '\t' && rarely(draw, 5)),
        last_ending(!rarely(draw, 4)),
        gzip(rarely(draw, 8)) {}

  char separator, mark;
  std::string groups;
  Quotes quotes;
  Encoding encoding;
  std::string ending, missing;
  bool header;
  RowNames row_names;
  bool transposed;
  int titles;
  bool padded_titles, gap_below_titles, comments, empty_rows, trailing_separator, padded_cells,
      last_ending, gzip;
};

struct RandomTable {
  explicit RandomTable(const Draw& draw) : rows(4 + draw(30)) {
    const int columns = 2 + draw(7);
    std::mt19937 cells(draw(1 << 30));
    const bool gaps = rarely(draw, 3);
    const std::string stem =
        one_of(draw, {"g", "Größe ", "len, mm ", "a;b ", "5\" \"x\" ", "it's ", "% CD", "#x"});
    for (int j = 0; j < columns; ++j) {
      names.push_back(j == 0 && (stem[0] == '#' || stem[0] == '%') ? "g"
                                                                   : stem + std::to_string(j));
      const int digits = one_of(draw, {1, 1, 2, 3, 4, 7});
      const int decimals = one_of(draw, {2, 0, 0, 1, 3, 4, 9});
      const bool signs = rarely(draw, 3);
      const bool exponents = rarely(draw, 8);
      for (int row = 0; row < rows; ++row) {
        std::string text = signs && cells() % 2 == 0 ? "-" : "";
        text += std::to_string(cells() % std::lround(std::pow(10, exponents ? 1 : digits)));
        if (decimals > 0) text += '.';
        for (int i = 0; i < decimals; ++i) text += static_cast<char>('0' + cells() % 10);
        if (exponents) text += (cells() % 2 == 0 ? "e-0" : "E+0") + std::to_string(cells() % 10);
        // A column or a row with nothing in it is none.
        const bool missing = gaps && cells() % 8 == 0 && j != row % columns && row != j % rows;
        numerals.push_back(missing ? "" : text);
      }
    }
    const auto classes = one_of<std::vector<std::string>>(
        draw, {{}, {"A", "B"}, {"1", "2", "10"}, {"wild type", "café", "a,b;c"}, {"\"x\"", "5'"}});
    for (int row = 0; row < rows && !classes.empty(); ++row) {
      labels.push_back(classes[cells() % classes.size()]);
    }
    label_place = draw(2) == 0 ? 0 : columns;
    row_stem = one_of(draw, {"s", "Probe é ", "A-"});
  }

  const std::string& numeral(int row, std::size_t column) const {
    return numerals[column * rows + row];
  }

  int rows;
  std::vector<std::string> names;
  std::vector<std::string> numerals;  // by column, in C's spelling; empty where missing
  std::vector<std::string> labels;    // may be none
  int label_place;                    // among the features
  std::string row_stem;
};

inline std::string spelled(std::string numeral, const Dialect& dialect) {
  if (numeral.empty()) return dialect.missing;
  const std::size_t end = std::min(numeral.find_first_of(".eE"), numeral.size());
  std::ranges::replace(numeral, '.', dialect.mark);
  const std::size_t first = numeral[0] == '-' ? 1 : 0;
  for (std::size_t at = end; at > first + 3;) numeral.insert(at -= 3, dialect.groups);
  return numeral;
}

inline std::string as_field(const std::string& cell, bool is_text, const Dialect& dialect) {
  const bool needed = cell.find_first_of({dialect.separator, '"'}) != std::string::npos ||
                      (cell.empty() && dialect.separator == ' ');
  if (!needed && dialect.quotes != Dialect::Quotes::all &&
      !(is_text && dialect.quotes == Dialect::Quotes::text)) {
    return cell;
  }
  std::string field = "\"";
  for (const char c : cell) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

using Lines = std::vector<std::vector<std::string>>;

inline Lines as_fields(const RandomTable& table, const Dialect& dialect) {
  using RowNames = Dialect::RowNames;
  Lines lines;
  for (int row = dialect.header ? -1 : 0; row < table.rows; ++row) {
    std::vector<std::string>& line = lines.emplace_back();
    for (std::size_t j = 0; j < table.names.size(); ++j) {
      line.push_back(row < 0 ? as_field(table.names[j], true, dialect)
                             : as_field(spelled(table.numeral(row, j), dialect), false, dialect));
    }
    if (!table.labels.empty()) {
      line.insert(line.begin() + table.label_place,
                  as_field(row < 0 ? "kind" : table.labels[row], true, dialect));
    }
    if (dialect.row_names == RowNames::none) continue;
    const std::string corner = dialect.row_names == RowNames::named_corner ? "name" : "";
    line.insert(line.begin(),
                as_field(row < 0 ? corner : table.row_stem + std::to_string(row), true, dialect));
  }
  if (dialect.transposed) {
    Lines turned(lines[0].size());
    for (const std::vector<std::string>& line : lines) {
      for (std::size_t i = 0; i < line.size(); ++i) turned[i].push_back(line[i]);
    }
    lines = turned;
  }
  if (dialect.row_names == RowNames::short_header) lines[0].erase(lines[0].begin());
  return lines;
}

inline std::string as_text(const RandomTable& table, const Dialect& dialect, const Draw& draw) {
  const Lines lines = as_fields(table, dialect);
  const std::size_t separators = lines.back().size() - (dialect.trailing_separator ? 0 : 1);
  const std::string padding(dialect.padded_titles ? separators : 0, dialect.separator);
  std::vector<std::string> texts;
  for (int i = 0; i < dialect.titles; ++i) {
    const std::string title = one_of(
        draw, {"Results", "Exported 2024-03-01 12:30", "Plate 3 of 12", "Table 1: cells, by day"});
    texts.push_back((dialect.separator == ' ' ? title : as_field(title, true, dialect)) + padding);
  }
  if (dialect.titles > 0 && dialect.gap_below_titles) texts.push_back(padding);
  for (const std::vector<std::string>& line : lines) {
    if (dialect.comments && rarely(draw, 5)) {
      texts.emplace_back(one_of(draw, {"# checked", "# run 2, 3; it's \"odd", "#note", "## v1.2"}));
    }
    std::string& text = texts.emplace_back();
    for (const std::string& field : line) {
      text += (dialect.padded_cells ? " " : "") + field + dialect.separator;
    }
    if (!dialect.trailing_separator) text.pop_back();
    if (dialect.empty_rows && rarely(draw, 5)) texts.push_back(padding);
  }
  std::string text;
  for (const std::string& line : texts) text += line + dialect.ending;
  if (!dialect.last_ending) text.resize(text.size() - dialect.ending.size());
  return text;
}

// Every character in use is in Latin-1.
inline std::string encoded(const std::string& text, Dialect::Encoding encoding) {
  using Encoding = Dialect::Encoding;
  if (encoding == Encoding::utf8) return text;
  if (encoding == Encoding::marked_utf8) return "\xEF\xBB\xBF" + text;
  std::string bytes = encoding == Encoding::utf16_little ? "\xFF\xFE"
                      : encoding == Encoding::utf16_big  ? "\xFE\xFF"
                                                         : "";
  for (std::size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if ((c & 0x80) != 0) c = static_cast<char>((c & 3) << 6 | (text[++i] & 0x3F));
    if (encoding == Encoding::utf16_big) bytes += '\0';
    bytes += c;
    if (encoding == Encoding::utf16_little) bytes += '\0';
  }
  return bytes;
}

inline bool save(const std::string& path, const std::string& text, const Dialect& dialect) {
  const std::string bytes = encoded(text, dialect.encoding);
  gzFile file = gzopen(path.c_str(), dialect.gzip ? "wb" : "wbT");  // T writes them as they are
  const bool written = gzwrite(file, bytes.data(), bytes.size()) > 0;
  return gzclose(file) == Z_OK && written;
}

}  // namespace latentsweep::testing
