#include "host/report/noise/resolving.hpp"

#include <fmt/format.h>

namespace latentsweep::host {
namespace {

using engine::NoiseSettings;

constexpr double kLargestRating = 10;     // ratings are whole numbers too
constexpr double kLargestLogarithm = 20;  // of a count
constexpr double kLeastRatioOfTotals = 3;

struct Cells {
  bool counts = true;  // whole numbers from 0
  double largest = 0;
  // Of a row's cells, so that missing ones do not pass for a small library.
  double least_mean = HUGE_VAL;
  double most_mean = 0;

  bool raw() const {
    return counts && largest > kLargestRating && most_mean >= kLeastRatioOfTotals * least_mean;
  }
  bool logged() const { return !counts && largest > 1 && largest < kLargestLogarithm; }
};

// Without the zeros, of a sparse table.
std::span<const double> stored_cells(const Data& table, Index row) {
  const std::size_t columns = table.columns.size();
  if (!table.sparse) return std::span(table.values).subspan(row * columns, columns);
  const std::vector<Index>& first = table.sparse->first;
  return std::span(table.sparse->values).subspan(first[row], first[row + 1] - first[row]);
}

// Without SSE4, std::floor is several times slower than this.
bool is_count(double value) {
  return value >= 0 && value + 0x1p52 - 0x1p52 == value;
}

Cells cells_of(const Data& table) {
  Cells cells;
  for (Index i = 0; i < table.rows; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    double total = 0;
    const std::span<const double> row = stored_cells(table, i);
    Index present = std::ssize(table.columns) - std::ssize(row);
    for (const double value : row) {
      if (std::isnan(value)) continue;
      cells.counts = cells.counts && is_count(value);
      cells.largest = std::max(cells.largest, value);
      total += value;
      ++present;
    }
    if (present == 0) continue;
    cells.least_mean = std::min(cells.least_mean, total / present);
    cells.most_mean = std::max(cells.most_mean, total / present);
  }
  return cells;
}

bool divides_by_library(const OptionMap& options) {
  return options.get(&NoiseSettings::normalize) == engine::Normalization::library_log;
}

std::string row_place(const Data& table, Index row) {
  const std::string number = std::to_string(row + 1);
  const bool named = !table.row_names.empty() && table.row_names[row] != number;
  return fmt::format("{}, row {}", table.source, named ? '"' + table.row_names[row] + '"' : number);
}

// The first cell that is `odd`, with its place.
std::optional<std::pair<std::string, double>> find_cell(const Data& table, const auto& odd) {
  for (Index i = 0; i < table.rows; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    const std::span<const double> row = stored_cells(table, i);
    const Index k = std::ranges::find_if(row, odd) - row.begin();
    if (k == std::ssize(row)) continue;
    const Index column = table.sparse ? table.sparse->places[table.sparse->first[i] + k] : k;
    return std::pair(fmt::format("{}, column \"{}\"", row_place(table, i), table.columns[column]),
                     row[k]);
  }
  return std::nullopt;
}

}  // namespace

bool holds_counts(const Data& table) {
  const Cells cells = cells_of(table);
  return cells.counts && cells.largest > 1;
}

bool holds_raw_counts(const Data& table) {
  return cells_of(table).raw();
}

void check_thinnable(const Data& table) {
  const auto found =
      find_cell(table, [](double value) { return !is_count(value) || value > 0x1p52; });
  if (!found) return;
  if (std::isnan(found->second))
    throw InputError(found->first + " is missing, and thinning takes complete counts.",
                     "Use --missing drop.");
  throw InputError(
      fmt::format("{}: {} is no count, and thinning takes whole numbers from 0.", found->first,
                  found->second),
      "Give the raw counts, which an .h5ad may have under --layer, or use --noise gaussian.");
}

void check_normalizable(const OptionMap& options, const Data& table) {
  const engine::Normalization method = options.get(&NoiseSettings::normalize);
  if (method == engine::Normalization::none) return;
  if (const auto found = find_cell(table, [](double value) { return value < 0; })) {
    throw InputError(
        fmt::format("{}: {} is negative, and --normalize {} takes counts.", found->first,
                    found->second, choice_of(&NoiseSettings::normalize, method)),
        "Leave --normalize out if the table is already normalised, or --drop the column.");
  }
  for (Index i = 0; i < table.rows && method == engine::Normalization::library_log; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    const double total = engine::observed_total(stored_cells(table, i));
    if (total > 0 && std::isfinite(total)) continue;
    throw InputError(fmt::format("{}: its counts add up to {}, so --normalize library-log cannot "
                                 "divide by its library size.",
                                 row_place(table, i), total),
                     "Remove the row, or use --normalize log1p.");
  }
}

void normalize_counts(const OptionMap& options, Data& table) {
  if (!options.as<NoiseSettings>().normalizes()) return;
  check_normalizable(options, table);
  engine::Matrix x = take_features(table, table.columns.size());
  engine::normalize(x, options.get(&NoiseSettings::normalize));
  table.values = std::move(x.values);
}

std::optional<Doubt> doubt_counts(const OptionMap& options, const Data& table) {
  if (options.has(&NoiseSettings::normalize) && !divides_by_library(options)) return std::nullopt;
  const Cells cells = cells_of(table);
  const auto columns = static_cast<double>(table.columns.size());
  if (!options.has(&NoiseSettings::normalize) && cells.raw() && columns > 1) {
    return Doubt{
        Check::counts,
        fmt::format("{} looks like raw counts, and its rows add up to between {:.0f} and {:.0f}. "
                    "The clusters would follow that depth.",
                    table.source, columns * cells.least_mean, columns * cells.most_mean),
        "If they are counts, use --normalize library-log, or --noise thinning to ask how few are "
        "enough."};
  }
  if (!divides_by_library(options) || !cells.logged()) return std::nullopt;
  return Doubt{Check::counts,
               fmt::format("{} holds fractions of at most {:.3g}, like logarithms, and --normalize "
                           "library-log would take them for counts.",
                           table.source, cells.largest),
               "Leave --normalize out, or give the raw counts."};
}

void keep_kind_of_cells(const Data& table, engine::Arrays& kept) {
  const Cells cells = cells_of(table);
  kept["cells"] = engine::as_array(std::vector<double>{cells.counts ? 1.0 : 0.0, cells.largest,
                                                       cells.least_mean, cells.most_mean});
}

std::optional<Doubt> doubt_new_counts(const OptionMap& options, const engine::Arrays& kept,
                                      const Data& table) {
  // A model that did not keep them is taken to have had what its options are for.
  if (!kept.contains("cells")) return doubt_counts(options, table);
  const std::vector<double> values = engine::kept_values<double>(kept, "cells", 1);
  engine::require_kept(values.size() == 4, "cells");
  const Cells fitted{values[0] != 0, values[1], values[2], values[3]};
  const Cells given = cells_of(table);
  const bool takes_counts = fitted.raw() ||
                            (fitted.counts && options.as<NoiseSettings>().normalizes()) ||
                            (divides_by_library(options) && !fitted.logged());
  const bool logged = takes_counts && given.logged();
  const bool raw =
      fitted.logged() && given.counts && (given.raw() || given.largest > 2 * kLargestLogarithm);
  if (!logged && !raw) return std::nullopt;
  return Doubt{
      Check::counts,
      fmt::format("{} holds {} of up to {:.4g}, but the model was fitted to {} of up to {:.4g}.",
                  table.source, logged ? "fractions, like logarithms," : "raw counts",
                  given.largest, logged ? "counts" : "fractions", fitted.largest),
      "Prepare the new rows as the model's table was before it was read."};
}

}  // namespace latentsweep::host
