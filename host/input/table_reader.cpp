#include "host/input/table_reader.hpp"

#include <fmt/format.h>

#include <set>

#include "host/input/formats/bytes.hpp"
#include "host/input/table_checks.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

// As "<0.1" or "5.0 mg" do, and the negatives of accounts: "(2.5)" and "2.5-".
bool holds_a_quantity(std::string_view cell) {
  if (cell.starts_with('(') && cell.ends_with(')'))
    return is_numeral(cell.substr(1, cell.size() - 2));
  if (cell.ends_with('-')) return is_numeral(cell.substr(0, cell.size() - 1));
  if (cell.starts_with('<') || cell.starts_with('>')) return is_numeral(cell.substr(1));
  const std::size_t space = cell.find(' ');
  return space != std::string_view::npos && cell.find_first_of(".,") < space &&
         is_numeral(cell.substr(0, space));
}

// Reads the cells with NaN for all that is no finite number, and only then decides which columns
// stay. The first rows suggest the decimal mark, and which columns need no room. Where the whole
// file says otherwise, it is read again.
class TableReader {
 public:
  TableReader(Records& records, const std::string& source, const ColumnChooser& choose,
              const ReadRules& rules)
      : sheet_(records, source, rules.form),
        header_(sheet_.header()),
        rules_(rules),
        choice_(choose(header_)),
        mark_(rules.form.decimal.value_or(sheet_.likely_decimal_mark())) {
    if (!choice_.side_only && !choice_.named && !rules.allow_long_form) refuse_long_form(sheet_);
    for (std::size_t i = 0; rules.keeps_keys && i < sheet_.grid()[0].size(); ++i) {
      if (may_name_rows(i)) keys_.push_back(i);
    }
    if (!choice_.side_only) return;
    std::vector<std::size_t>& aside = choice_.side.begin()->second;
    for (const std::size_t key : keys_) {
      if (aside.size() > 1) std::erase(aside, key);
    }
    std::erase_if(keys_, [&](std::size_t key) { return std::ranges::count(aside, key) > 0; });
  }

  Input read() {
    scan([&](std::size_t position) { return choice_.named || !sheet_.lacks_numbers(position); });
    const bool other_mark = !rules_.form.decimal &&
                            std::ranges::none_of(number_columns(), &Tally::marked) &&
                            sightings_in(number_columns(), &Oddities::other_mark).count > 0;
    std::vector<bool> numeric(header_.size());
    bool lacks_room = false;
    for (const Tally& tally : features()) {
      numeric[tally.position] = holds_numbers(tally);
      lacks_room = lacks_room || (numeric[tally.position] && tally.slot < 0);
    }
    if (other_mark) mark_ = host::other_mark(mark_);
    if (other_mark || lacks_room) scan([&](std::size_t position) { return numeric[position]; });

    choose_features();
    const ScannedTable scanned{sheet_, rules_, choice_, scan_, used_};
    file_.notes = sheet_.notes();
    check_cells(scanned, number_columns(), mark_, file_);
    gather_features();
    file_.missing_cells = count_missing(scanned, gather_texts());
    file_.kept.assign(scan_.rows, true);
    file_.form = sheet_.form().description;
    file_.line_word = sheet_.form().line_word;
    file_.lines = std::move(scan_.records);
    file_.left_out = std::move(choice_.left_out);
    append(file_.left_out, sheet_.annotations());
    if (!sheet_.has_header()) file_.layout.unnamed_columns = header_.size();
    return std::move(file_);
  }

 private:
  // By the first rows: cells that all differ, and are text or stand under an ID's name. A first
  // column of whole numbers may too, unless it turns out to be a feature, or could be a u.
  bool may_name_rows(std::size_t position) const {
    const bool numbered = position == 0 && (!choice_.side_only || choice_.side.contains("labels"));
    const bool any_cells = is_id_name(header_[position]) || (position == 0 && choice_.row_names);
    std::set<std::string_view> seen;
    return std::ranges::all_of(sheet_.first_samples(), [&](const auto& row) {
      const SampleCell& cell = row[position];
      const bool fits =
          cell.is_text() ? !looks_like_date(cell.text) : numbered && is_whole(cell.number);
      return any_cells || (fits && seen.insert(cell.text).second);
    });
  }

  void scan(const std::function<bool(std::size_t position)>& needs_room) {
    scan_ = {};
    scan_.tallies.reserve(choice_.features.size());
    for (const std::size_t position : choice_.features) {
      scan_.tallies.push_back({position, needs_room(position) ? scan_.slots++ : -1});
    }
    for (const auto& [key, positions] : choice_.side) {
      for (const std::size_t position : positions) {
        // Their numbers also show the decimal mark, but labels stay text whatever they look like.
        if (scan_.texts.try_emplace(position, sheet_.form().is_text(position)).second &&
            key != "labels")
          scan_.tallies.push_back({position});
      }
    }
    if (choice_.label)
      scan_.texts.try_emplace(*choice_.label, sheet_.form().is_text(*choice_.label));
    if (names_rows()) scan_.names[0];
    for (const std::size_t position : keys_) scan_.names[position];
    scan_.keeps_records = choice_.side_only;
    const auto check_size = [this](const std::string& source, Index rows, Index columns,
                                   std::optional<Index> stored) {
      check_shape(source + " has at least", rows, columns);
      if (rules_.given.check_size) rules_.given.check_size(source, rows, columns, stored);
    };
    scan_sheet(sheet_, CellReader(mark_, rules_.undetected, rules_.missing_values), check_size,
               scan_);
    if (scan_.rows > 0) return;
    throw InputError(sheet_.source() + " has a header and no rows.",
                     sheet_.transposed()
                         ? "Put a column a sample beside the names, or leave out --transpose."
                         : "Put a row a sample below it.");
  }

  bool names_rows() const {
    return choice_.row_names || (sheet_.names_rows() && !scan_.texts.contains(0));
  }

  std::span<const Tally> features() const {
    return std::span(scan_.tallies).first(choice_.features.size());
  }

  bool holds_numbers(const Tally& tally) const {
    return choice_.named || (tally.odd().missing.count < scan_.rows && !tally.is_text(scan_.rows));
  }

  Tallies number_columns() const {
    Tallies columns;
    for (const Tally& tally : scan_.tallies) {
      const bool side = scan_.texts.contains(tally.position);
      if (side ? tally.odd().unusable.count == 0 : holds_numbers(tally)) columns.push_back(&tally);
    }
    return columns;
  }

  // Null for a column of numbers.
  const char* reason_to_leave_out(const Tally& tally) const {
    if (choice_.named) return nullptr;
    if (tally.odd().missing.count == scan_.rows) return "empty";
    const Sightings& text = tally.odd().unusable;
    if (!tally.is_text(scan_.rows))
      return sheet_.form().is_text(tally.position) && text.count > 0 ? "text" : nullptr;
    const bool ids =
        is_id_name(header_[tally.position]) || (tally.position == 0 && sheet_.names_rows());
    return looks_like_date(text.first_cell) ? "dates" : ids ? "IDs" : "text";
  }

  void choose_features() {
    std::vector<std::string_view> names;
    std::vector<ColumnView> columns;
    for (const Tally& tally : features()) {
      if (reason_to_leave_out(tally) != nullptr) continue;
      names.emplace_back(header_[tally.position]);
      columns.push_back(scan_.view(tally));
    }
    const bool starts_table = sheet_.form().header != Form::Header::absent && !columns.empty() &&
                              features()[0].position == 0 &&
                              reason_to_leave_out(features()[0]) == nullptr;
    const std::vector<Role> roles =
        choice_.named ? std::vector<Role>(columns.size()) : roles_of(names, columns, starts_table);
    auto next = roles.begin();
    for (const Tally& tally : features()) {
      Role role{reason_to_leave_out(tally), true};
      if (role.reason == nullptr) role = *next++;
      const bool declared = sheet_.form().is_text(tally.position);
      if (role.reason == nullptr && declared && !choice_.named) role = {"not declared numeric"};
      if (role.reason == nullptr || (rules_.given.spares && !role.in_format_1)) {
        if (role.reason != nullptr)
          file_.spared[column_name(header_, tally.position)] = role.reason;
        used_.push_back(&tally);
        std::erase(keys_, tally.position);
        continue;
      }
      choice_.left_out.push_back(left_out(header_, tally.position, role.reason));
      if (role.reason == std::string_view("text") && !declared) warn_of_numbers_in_text(tally);
      if (role.reason == std::string_view("IDs") && tally.position == 0) name_rows_by_number(tally);
    }
    if (!used_.empty() || choice_.side_only) return;
    throw InputError(fmt::format("{} has no column of numbers to use.{}", sheet_.source(),
                                 left_out_sentence(choice_.left_out)),
                     sheet_.form().separator == 0
                         ? "Give a table with a row a sample, or name the features with --columns."
                         : "Name the features with --columns. If the table was cut up wrongly, use "
                           "--delimiter, or --skip for titles.");
  }

  void warn_of_numbers_in_text(const Tally& tally) {
    const Sightings& text = tally.odd().unusable;
    if (tally.numbers(scan_.rows) == 0 && !holds_a_quantity(text.first_cell)) return;
    file_.warnings.push_back(
        fmt::format("column {} is left out as text, but it seems to hold numbers. If it is a "
                    "measurement, correct cells like {}.",
                    title(tally.position), in_quotes(text.first_cell)));
  }

  // Numbers that only count the rows are their names already.
  void name_rows_by_number(const Tally& tally) {
    if (names_rows() || tally.numbers(scan_.rows) < scan_.rows) return;
    const ColumnView ids = scan_.view(tally);
    bool counting = true;
    for (Index row = 0; row < ids.rows; ++row) {
      if (std::abs(ids[row]) > 0x1p53) return;  // its last digits are lost
      counting = counting && ids[row] == static_cast<double>(row + 1);
    }
    for (Index row = 0; row < ids.rows && !counting; ++row) {
      file_.table.row_names.push_back(fmt::to_string(ids[row]));
    }
  }

  void gather_features() {
    Data& table = file_.table;
    table.source = sheet_.source();
    table.rows = scan_.rows;
    for (const std::size_t position : keys_) {
      file_.keys.push_back(
          {scan_.names[position], sheet_.has_header() && !header_[position].empty()});
    }
    if (names_rows() && !std::ranges::all_of(scan_.names[0], &std::string::empty)) {
      table.row_names = std::move(scan_.names[0]);
    }
    std::vector<Index> slots;
    for (const Tally* tally : used_) {
      table.columns.push_back(column_name(header_, tally->position));
      file_.layout.features.push_back({table.columns.back(), tally->position});
      slots.push_back(tally->slot);
    }
    table.values = std::move(scan_.values);
    keep_columns(table, slots, scan_.slots);
  }

  // Returns their missing cells.
  Sightings gather_texts() {
    std::map<std::size_t, Sightings> by_position;
    if (choice_.label) {
      const std::size_t position = *choice_.label;
      file_.table.labels = scan_.texts.at(position).as_labels(by_position[position]);
      file_.label = column_name(header_, position);
      file_.label_place = "column " + title(position);
    }
    for (const auto& [key, positions] : choice_.side) {
      std::vector<SideColumn> columns;
      std::vector<NamedColumn> names;
      std::map<std::size_t, Sightings> missing;
      bool blank = false;
      for (const std::size_t position : positions) {
        names.push_back({column_name(header_, position), position});
        columns.push_back(
            scan_.texts.at(position).as_side(names.back().name, mark_, missing[position]));
        blank = blank || missing[position].count == scan_.rows;
      }
      if (blank && choice_.new_rows) continue;  // as good as absent
      for (const auto& [position, seen] : missing) by_position[position] = seen;
      file_.table.side[key] = std::move(columns);
      file_.layout.side[key] = std::move(names);
    }
    Sightings all;
    for (const auto& [position, seen] : by_position) all.merge(seen, position);
    return all;
  }

  std::string title(std::size_t position) const { return column_title(header_, position); }

  Sheet sheet_;
  const std::vector<std::string>& header_;
  const ReadRules& rules_;
  ColumnChoice choice_;
  char mark_;

  Scan scan_;  // its tallies start with those of the candidate features
  Tallies used_;
  std::vector<std::size_t> keys_;  // the positions of the columns that may name the rows
  Input file_;
};

}  // namespace

Input read_records(Records& records, const std::string& source, const ColumnChooser& choose,
                   const ReadRules& rules) {
  return TableReader(records, source, choose, rules).read();
}

void keep_columns(Data& table, const std::vector<Index>& places, Index width) {
  if (std::ssize(places) == width) return;
  std::size_t packed = 0;
  for (Index row = 0; row < table.rows; ++row) {
    for (const Index place : places) table.values[packed++] = table.values[row * width + place];
  }
  table.values.resize(packed);
}

void check_shape(const std::string& subject, Index rows, Index columns) {
  if (rows > kMostRows) {
    throw InputError(fmt::format("{} {}, and the limit is {}.", subject, counted(rows, "row"),
                                 counted(kMostRows, "row")),
                     "Give a sample of its rows.");
  }
  if (columns > kMostColumns) {
    throw InputError(fmt::format("{} {}, and the limit is {}.", subject, counted(columns, "column"),
                                 counted(kMostColumns, "column")),
                     "Give fewer columns, or check whether --transpose is right for it.");
  }
}

}  // namespace latentsweep::host
