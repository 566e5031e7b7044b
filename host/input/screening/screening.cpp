#include "host/input/screening/screening.hpp"

#include <fmt/format.h>

#include "host/input/formats/bytes.hpp"
#include "host/input/table_reader.hpp"
#include "host/text/spelling.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

std::span<const double> row_of(const Data& table, Index row) {
  return std::span(table.values).subspan(row * table.columns.size(), table.columns.size());
}

// By the features' names, with the reason for each.
void leave_out(Input& input, const std::map<std::string, std::string>& features) {
  if (features.empty()) return;
  Data& table = input.table;
  const Index columns = std::ssize(table.columns);
  std::vector<Index> places;
  std::vector<NamedColumn> all = std::exchange(input.layout.features, {});
  table.columns.clear();
  for (Index place = 0; place < columns; ++place) {
    const NamedColumn& column = all[place];
    if (const auto found = features.find(column.name); found != features.end()) {
      input.left_out.push_back({column.name, column_title(column), found->second});
      continue;
    }
    places.push_back(place);
    table.columns.push_back(column.name);
    input.layout.features.push_back(column);
  }
  if (places.empty()) {
    throw InputError(
        fmt::format("{} has no feature to use.{}", table.source, left_out_sentence(input.left_out)),
        "To use them all the same, name them with --columns.");
  }
  keep_columns(table, places, columns);
}

// As a cell's barcode, an archive's accession or sample_7 does.
bool names_a_sample(const std::string& name) {
  if (std::min(name.find_first_not_of("ACGT"), name.size()) >= 10) return true;
  const std::string stem = lower_case(name.substr(0, name.find_first_of("0123456789 _.-")));
  return stem.size() < name.size() && is_one_of(stem, "sample gsm srr tcga");
}

std::optional<Doubt> doubt_orientation(const Data& table, const ReadSettings& settings) {
  const Index named = std::ranges::count_if(table.columns, names_a_sample);
  if (settings.transpose || !settings.columns.empty() || 5 * named < 4 * std::ssize(table.columns))
    return std::nullopt;
  return Doubt{
      Check::layout,
      fmt::format("{} looks transposed: its columns are named like samples, as {} is.",
                  table.source, in_quotes(*std::ranges::find_if(table.columns, names_a_sample))),
      "If each column is a sample, use --transpose."};
}

// One or two letters may well differ by case alone, as alleles do.
std::optional<Doubt> doubt_labels(const Input& input) {
  std::map<std::string, const std::string*> seen;
  for (const std::string& label : input.table.labels.names) {
    const auto [entry, is_new] = seen.try_emplace(folded_name(label), &label);
    if (is_new || label.size() < 3) continue;
    return Doubt{Check::labels,
                 fmt::format("in {}, the labels {} and {} would be two classes.", input.label_place,
                             in_quotes(*entry->second), in_quotes(label)),
                 "If they mean one, spell them alike."};
  }
  return std::nullopt;
}

// Clears the columns that do not correlate almost perfectly with their place in the recording.
void keep_straight(const Data& table, const std::vector<Index>& rows, std::vector<bool>& straight) {
  constexpr double kFewestRows = 100;
  constexpr double kLeastSquaredCorrelation = 0.995;
  struct Sums {
    double values = 0;
    double squares = 0;
    double products = 0;
  };
  const auto count = static_cast<double>(rows.size());
  std::vector<Sums> sums(straight.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    kernels::stop_if_cancelled_every(256, static_cast<Index>(i));
    const std::span first = row_of(table, rows[0]);
    const std::span now = row_of(table, rows[i]);
    for (std::size_t j = 0; j < sums.size(); ++j) {
      const double value = now[j] - first[j];
      sums[j].values += value;
      sums[j].squares += value * value;
      sums[j].products += value * (static_cast<double>(i) - (count - 1) / 2);
    }
  }
  for (std::size_t j = 0; j < sums.size(); ++j) {
    const auto [values, squares, products] = sums[j];
    const double spreads = (squares - values * values / count) * count * (count * count - 1) / 12;
    straight[j] = straight[j] && count >= kFewestRows &&
                  products * products > kLeastSquaredCorrelation * spreads;
  }
}

}  // namespace

// Counting changes, and not steps, allows for ties, jitter, restarts and counters that wrap. A
// clock that is coarser or shakier than that still lies along a line.
std::map<std::string, std::string> clocks_in(const Data& table) {
  constexpr Index kFewestChanges = 20;
  constexpr double kOneWay = 0.9;
  const std::size_t columns = table.columns.size();
  std::vector<Index> rises(columns);
  std::vector<Index> falls(columns);
  std::vector<bool> straight(columns, true);
  for (const auto& [description, group, rows] : find_recordings(table)) {
    keep_straight(table, rows, straight);
    for (std::size_t i = 1; i < rows.size(); ++i) {
      kernels::stop_if_cancelled_every(256, static_cast<Index>(i));
      const std::span before = row_of(table, rows[i - 1]);
      const std::span now = row_of(table, rows[i]);
      for (std::size_t j = 0; j < columns; ++j) {
        rises[j] += now[j] > before[j] ? 1 : 0;
        falls[j] += now[j] < before[j] ? 1 : 0;
      }
    }
  }
  std::map<std::string, std::string> clocks;
  for (std::size_t j = 0; j < columns; ++j) {
    const Index changes = rises[j] + falls[j];
    const bool one_way =
        changes >= kFewestChanges && std::max(rises[j], falls[j]) >= kOneWay * changes;
    if (!one_way && !straight[j]) continue;
    clocks[table.columns[j]] = "a clock, a counter or a sort key, which --columns would keep";
  }
  return clocks;
}

void leave_out_empty_rows(Input& input, const StudyNeeds& study) {
  if (!input.table.sparse || !study.normalizes) return;
  const engine::SparseMatrix& x = *input.table.sparse;
  std::vector<bool> counted_any(x.rows());
  for (Index row = 0; row < x.rows(); ++row) counted_any[row] = x.first[row + 1] > x.first[row];
  const Index empty = std::ranges::count(counted_any, false);
  if (empty == 0 || empty == x.rows()) return;
  input.empty_rows = empty;
  input.keep(counted_any);
}

void screen(Input& input, const ReadSettings& settings, const StudyNeeds& study) {
  leave_out(input, std::exchange(input.spared, {}));
  if (study.learns_from_order && settings.columns.empty()) leave_out(input, clocks_in(input.table));
  leave_out_empty_rows(input, study);
  if (input.missing_cells == 0 || input.table.sparse) return;
  std::vector<bool> measured(input.table.rows);
  for (Index row = 0; row < input.table.rows; ++row) {
    measured[row] = std::ranges::any_of(row_of(input.table, row),
                                        [](double cell) { return !std::isnan(cell); });
  }
  input.keep(measured);
}

std::vector<Doubt> doubts_about(const Input& input, const ReadSettings& settings,
                                const StudyNeeds& study) {
  std::vector<Doubt> doubts = input.doubts;
  for (const std::optional<Doubt>& doubt :
       {doubt_orientation(input.table, settings), doubt_codes(input, settings, study),
        doubt_labels(input)}) {
    if (doubt) doubts.push_back(*doubt);
  }
  std::erase_if(doubts, [&](const Doubt& doubt) { return settings.accepts(doubt.check); });
  return doubts;
}

std::string choices_for(const Doubt& doubt) {
  return fmt::format("{} To go on as it is, use --accept {}.", doubt.remedy, name_of(doubt.check));
}

void stop_at(const std::vector<Doubt>& doubts, const ReadSettings& settings) {
  for (const Doubt& doubt : doubts) {
    if (!settings.accepts(doubt.check)) throw InputError(doubt.fault, choices_for(doubt));
  }
}

}  // namespace latentsweep::host
