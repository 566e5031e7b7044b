#include "tests/host/dialects.hpp"

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "host/input/formats/splitter.hpp"
#include "host/input/scan.hpp"
#include "host/input/table_reader.hpp"
#include "tests/host/support.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::host {
namespace {

using testing::Dialect;
using testing::RandomTable;

// As 1.234 and 12,345 do.
bool reads_two_ways(std::string cell) {
  if (cell.starts_with('-')) cell.erase(0, 1);
  const std::size_t mark = cell.find_first_not_of("0123456789");
  return mark >= 1 && mark <= 3 && cell.size() == mark + 4 && cell[0] != '0' &&
         (cell[mark] == '.' || cell[mark] == ',') &&
         cell.find_first_not_of("0123456789", mark + 1) == std::string::npos;
}

bool leaves_mark_open(const RandomTable& table, const Dialect& dialect) {
  bool open = false;
  for (const std::string& numeral : table.numerals) {
    const std::string cell = testing::spelled(numeral, dialect);
    if (numeral.empty() || cell.find_first_of(".,") == std::string::npos) continue;
    if (!reads_two_ways(cell)) return false;
    open = true;
  }
  return open;
}

// A title with a field for each column, or for all but one, could be their header.
bool title_could_be_header(const std::string& text, const RandomTable& table,
                           const Dialect& dialect) {
  if (dialect.padded_titles) return false;
  const auto fields = std::ssize(testing::as_fields(table, dialect).back());
  std::size_t from = 0;
  for (int i = 0; i < dialect.titles; ++i) {
    const std::size_t to = text.find(dialect.ending, from);
    const std::string title = text.substr(from, to - from);
    const auto words = dialect.separator == ' ' ? std::ranges::count(title, ' ') + 1 : 1;
    if (words == fields || words + 1 == fields) return true;
    from = to + dialect.ending.size();
  }
  return false;
}

Input read(const std::string& path, const RandomTable& table, const Dialect& dialect,
           const FormOptions& form) {
  ReadSettings settings;
  const int position = table.label_place + (dialect.row_names == Dialect::RowNames::none ? 1 : 2);
  if (!table.labels.empty()) settings.label = dialect.header ? "kind" : std::to_string(position);
  return read_table(path,
                    [&](const auto& header) { return choose_columns(header, settings, {}, path); },
                    {.allow_missing = true, .form = form});
}

// Empty where there is none.
std::string first_difference(const Data& seen, const RandomTable& table, bool named) {
  const std::size_t columns = table.names.size();
  if (seen.rows != table.rows || seen.columns.size() != columns) return "the shape";
  if (named && seen.columns != table.names) return "the names";
  for (int row = 0; row < table.rows; ++row) {
    for (std::size_t j = 0; j < columns; ++j) {
      const std::string& numeral = table.numeral(row, j);
      const double value = seen.values[row * columns + j];
      if (!(numeral.empty() ? std::isnan(value) : value == std::stod(numeral))) {
        return "the cell " + numeral;
      }
    }
    if (table.labels.empty()) continue;
    const std::int32_t item = seen.labels.classes.at(row);
    if (item == kMissingClass || seen.labels.names.at(item) != table.labels[row]) return "a label";
  }
  return "";
}

struct Outcome {
  std::string fault = {};  // empty where the table came back
  int questions = 0;       // the options that it needed
};

// The reader may ask for an option only where the file leaves that point open.
Outcome read_back(const std::string& path, const std::string& text, const RandomTable& table,
                  const Dialect& dialect) {
  Outcome outcome;
  for (FormOptions form{.transposed = dialect.transposed};; ++outcome.questions) {
    std::string said;
    bool refused = false;
    try {
      const Input file = read(path, table, dialect, form);
      outcome.fault = first_difference(file.table, table, dialect.header);
      if (outcome.fault.empty()) return outcome;
      for (const std::string& note : file.notes) said += note;
    } catch (const InputError& error) {
      outcome.fault = said = error.what();
      refused = true;
    }
    const auto names = [&](const char* option) { return said.find(option) != std::string::npos; };
    if (form.encoding.empty() && dialect.encoding == Dialect::Encoding::windows_1252 &&
        names("--encoding")) {
      form.encoding = "windows-1252";
      --outcome.questions;  // nothing else could tell
    } else if (!form.header && !dialect.header && names("--header no")) {
      form.header = false;
    } else if (!form.decimal && names("--decimal") && leaves_mark_open(table, dialect)) {
      form.decimal = dialect.mark;
    } else if (form.skip == 0 && refused && title_could_be_header(text, table, dialect)) {
      form.skip = dialect.titles;
    } else {
      return outcome;
    }
  }
}

TEST(Dialects, RandomTablesAreReadBackExactly) {
  constexpr int kCases = 1500;
  const testing::TemporaryFolder folder;
  const std::string path = folder / "table";
  int ambiguous = 0;
  testing::check_property(kCases, [&] {
    const testing::Draw draw = [](int count) { return testing::draw_up_to(count) - 1; };
    const Dialect dialect(draw);
    const RandomTable table(draw);
    const std::string text = testing::as_text(table, dialect, draw);
    RC_LOG() << (dialect.transposed ? "Transposed:\n" : "") << text;
    RC_ASSERT(testing::save(path, text, dialect));
    const Outcome outcome = read_back(path, text, table, dialect);
    RC_ASSERT(outcome.fault == "");
    ambiguous += outcome.questions > 0 ? 1 : 0;
  });
  std::cout << ambiguous << " of " << kCases << " tables needed an option\n";
  EXPECT_LT(ambiguous, kCases / 50);
}

TEST(Dialects, NoSeparatorCarriesAFieldPastItsLine) {
  for (const char separator : {',', ';', '\t', ' ', '\n', '\r'}) {
    for (const std::string line : {"4\n", "4\r", "\"4\"\n", "44\n"}) {
      const std::string text = line + "5\n";  // its last byte is the newline past the end
      Splitter splitter(separator);
      std::vector<Field> fields;
      EXPECT_EQ(splitter.split({text.data(), text.size() - 1}, true, fields).bytes, line.size());
      EXPECT_EQ(fields.size(), 1);
      EXPECT_EQ(splitter.split({text.data() + line.size(), 1}, true, fields).bytes, 1);
      EXPECT_EQ(fields.size(), 1);
    }
  }
}

double read_cell(std::string_view text, char mark) {
  const Field cell{.text = text};
  Tally tally;
  double value = 0;
  CellReader(mark, {}, {}).read_down({&cell, 1}, 1, tally, &value, 1);
  return value;
}

TEST(Dialects, DecimalsOfEveryLengthAreRoundedAsStrtodDoes) {
  testing::check_property(20000, [] {
    const auto draw = [](int count) { return testing::draw_up_to(count) - 1; };
    std::string text;
    for (int left = 1 + draw(19); left > 0; --left) text += static_cast<char>('0' + draw(10));
    if (draw(4) > 0) text.insert(draw(static_cast<int>(text.size()) + 1), ".");
    if (draw(2) > 0) text.insert(0, "-");
    const double expected = std::strtod(text.c_str(), nullptr);
    const char mark = draw(2) > 0 ? ',' : '.';
    std::ranges::replace(text, '.', mark);
    RC_LOG() << text;
    RC_ASSERT(read_cell(text, mark) == expected);
  });
}

TEST(Dialects, CellsThatOnlyStartAsDecimalsAreNoNumbers) {
  for (const char* text : {"-", ".", "-.", "--5", "1-2", "1.2.3", "1..2", "1.5x", "12:30", "1/2"}) {
    EXPECT_TRUE(std::isnan(read_cell(text, '.'))) << text;
  }
}

}  // namespace
}  // namespace latentsweep::host
