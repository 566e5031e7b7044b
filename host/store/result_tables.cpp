#include "host/store/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "host/input/formats/splitter.hpp"
#include "host/store/formulas.hpp"
#include "host/store/json.hpp"

namespace latentsweep::host {
namespace {

// Every field is its length in eight bytes, and then its bytes.
void put_field(std::string& bytes, std::string_view field) {
  bytes.append(bytes_of(std::vector<std::uint64_t>{field.size()})).append(field);
}

std::string_view take_field(std::string_view& bytes) {
  std::uint64_t size = 0;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&size), sizeof size));
  const std::string_view field = bytes.substr(0, size);
  bytes.remove_prefix(field.size());
  return field;
}

// A piece has four fields for each column: its name, whether it is whole, its numbers and its
// texts.
void append_piece(std::string_view bytes, Table& table) {
  for (std::size_t j = 0; !bytes.empty(); ++j) {
    Column& column = j < table.columns.size() ? table.columns[j] : table.columns.emplace_back();
    column.name = take_field(bytes);
    if (!take_field(bytes).empty()) column.whole = true;
    const std::string_view numbers = take_field(bytes);
    const std::size_t known = column.numbers.size();
    column.numbers.resize(known + numbers.size() / sizeof(double));
    numbers.copy(reinterpret_cast<char*>(column.numbers.data() + known),
                 (column.numbers.size() - known) * sizeof(double));
    for (std::string_view texts = take_field(bytes); !texts.empty();)
      column.texts.emplace_back(take_field(texts));
  }
}

// Without the apostrophes that kept it from running as a formula.
std::string as_given(std::string_view cell) {
  std::string text;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    const bool mark = cell[i] == '\'' && starts_cell(cell, i) && may_be_formula(cell.substr(i));
    if (!mark) text += cell[i];
  }
  return text;
}

// A CSV has no types, so 0.1.0's columns go by their names.
void give_type(Column& column) {
  const auto is_among = [&](const char* names) {
    return std::ranges::count(split(names, ' '), column.name) > 0;
  };
  column.whole = is_among(
      "trial seed trials failed step rows simulation cluster clusters width samples depth steps "
      "batch restarts latents inducing iterations active_dims nn_errors nn_errors_2d");
  if (is_among("message name class assigned")) return;
  std::vector<double> numbers;
  for (const std::string& cell : column.texts) {
    const std::optional<double> number = cell.empty() ? NAN : to_number(cell);
    if (!number || (column.whole && *number >= 0x1p53)) return;
    numbers.push_back(*number);
  }
  column = {column.name, std::move(numbers), {}, column.whole};
}

}  // namespace

std::filesystem::path result_table_path(const std::filesystem::path& folder,
                                        const std::string& study, const std::string& name) {
  return folder / "store" / "tables" / study / (name + ".bin");
}

std::string write_result_table(const std::filesystem::path& path, const LongTable& table) {
  Checksum sum;
  write_file(path, [&](const ByteSink& sink) {
    table([&](const Table& piece) {
      std::string fields;
      for (const Column& column : piece.columns) {
        std::string texts;
        for (const std::string& text : column.texts) put_field(texts, text);
        put_field(fields, column.name);
        put_field(fields, column.whole ? "whole" : "");
        put_field(fields, bytes_of(column.numbers));
        put_field(fields, texts);
      }
      std::string bytes;
      put_field(bytes, fields);
      sum.add(bytes);
      sink(bytes);
    });
  });
  return sum.text();
}

Table read_result_table(const std::filesystem::path& path, const std::string& expected_checksum) {
  return blaming(path, "run latentsweep report", [&] {
    const std::string contents = read_file(path);
    if (checksum(contents) != expected_checksum) throw Malformed("it does not match its checksum");
    Table table;
    for (std::string_view rest = contents; !rest.empty();) append_piece(take_field(rest), table);
    return table;
  });
}

Table migrate_csv_table(const std::filesystem::path& path) {
  const std::string contents = read_file(path) + '\n';  // which the splitter needs after its text
  Splitter splitter(',', false);
  std::vector<Field> fields;
  Table table;
  Index line = 1;
  for (std::string_view rest(contents.data(), contents.size() - 1); !rest.empty();) {
    const Splitter::Line cut = splitter.split(rest, true, fields);
    if (cut.outcome != Splitter::Outcome::whole ||
        (line > 1 && fields.size() != table.columns.size())) {
      throw InputError(fmt::format("{}, line {}: the row is damaged.", path.string(), line),
                       "latentsweep report writes the table again.");
    }
    for (std::size_t j = 0; j < fields.size(); ++j) {
      std::string text = as_given(fields[j].text);
      line > 1 ? table.columns[j].texts.push_back(std::move(text))
               : table.columns.push_back({text});
    }
    rest.remove_prefix(std::min(cut.bytes, rest.size()));
    line += cut.breaks;
  }
  for (Column& column : table.columns) give_type(column);
  return table;
}

}  // namespace latentsweep::host
