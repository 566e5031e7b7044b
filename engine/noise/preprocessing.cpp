#include "engine/noise/preprocessing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/core/errors.hpp"
#include "engine/noise/counts.hpp"
#include "engine/noise/missing_cells.hpp"
#include "engine/numerics/kept_arrays.hpp"
#include "engine/numerics/scaling.hpp"
#include "kernels/shared/cancellation.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kLibrarySize = 1e4;
// Of the largest standard deviation to the lower median one, in a table of one unit.
constexpr double kMostRatioOfDeviations = 30;

std::string row_place(const Table& table, Index row) {
  const std::string number = std::to_string(row + 1);
  const bool named = !table.row_names.empty() && table.row_names[row] != number;
  return fmt::format("{}, row {}", table.source, named ? '"' + table.row_names[row] + '"' : number);
}

std::string column_text(const std::string& name) {
  return name.starts_with("column ") ? name : "column \"" + name + '"';
}

std::span<double> row_of(Table& table, Index row) {
  return std::span(table.values).subspan(row * table.columns.size(), table.columns.size());
}

double observed_total(std::span<const double> cells) {
  double total = 0;
  for (const double value : cells) total += std::isnan(value) ? 0 : value;
  return total;
}

void normalize(Table& table, const Options& options) {
  if (!options.has("normalize")) return;
  const auto method = options.get<std::string>("normalize");
  for (Index i = 0; i < table.rows; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    const std::span<double> row = row_of(table, i);
    for (std::size_t j = 0; j < row.size(); ++j) {
      if (std::isnan(row[j]) || row[j] >= 0) continue;
      throw InputError(
          fmt::format("{}, column \"{}\": {} is negative, and --normalize {} takes counts.",
                      row_place(table, i), table.columns[j], row[j], method),
          "Leave --normalize out if the table is already normalised, or --drop the column.");
    }
    if (method == "library-log") {
      const double total = observed_total(row);
      if (total == 0 || !std::isfinite(total)) {
        throw InputError(fmt::format("{}: its counts add up to {}, so --normalize library-log "
                                     "cannot divide by its library size.",
                                     row_place(table, i), total),
                         "Remove the row, or use --normalize log1p.");
      }
      for (double& value : row) value = value / total * kLibrarySize;
    }
    for (double& value : row) value = std::log1p(value);
  }
}

// The places, ascending, of the `count` columns with the largest variance.
std::vector<Index> most_variable(const CheckedTable& table, Index count) {
  if (count > table.x.columns) {
    throw InputError(fmt::format("--top-variable is {}, but only {} of {} can be used.", count,
                                 count_of(table.x.columns, "column"), table.source),
                     fmt::format("Use --top-variable {} or fewer.", table.x.columns));
  }
  const std::vector<double> variances = column_variances(with_observed_moments(table.x));
  std::vector<Index> columns(table.x.columns);
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::stable_sort(columns, [&](Index a, Index b) { return variances[a] > variances[b]; });
  columns.resize(count);
  std::ranges::sort(columns);
  return columns;
}

void check_missing(const CheckedTable& table, const Options& options,
                   std::vector<std::string>& remarks) {
  const Index missing = count_missing(table.x.values);
  if (missing == 0) return;
  if (const auto method = options.get<std::string>("scale");
      method == "whiten" || method == "robust") {
    throw InputError(fmt::format("--scale {} mixes the columns, but {} has {}.", method,
                                 table.source, count_of(missing, "missing cell")),
                     "Use --scale standard, or --missing drop.");
  }
  if (const Index patterns = observed_cells(table.x).patterns(); patterns > 1) {
    remarks.push_back(fmt::format(
        "The columns have {} patterns of missing cells, and each adds to a fit's time.", patterns));
  }
}

// `places` gives each column of the table its place among the `features` that were read.
Preprocessed scale_and_centre(CheckedTable table, std::span<const Index> places, Index features,
                              const Options& options) {
  Preprocessed result{std::move(table), 0, {}, {places.begin(), places.end()}};
  Matrix& x = result.table.x;
  Matrix complete = with_observed_moments(x);
  result.distinct_rows = count_distinct_rows(complete);
  const Scaling scaling(options.get<std::string>("scale"), complete);
  const std::vector<double> centre = column_means(scaling.apply(std::move(complete)));
  x = scaling.apply(std::move(x));
  subtract_from_rows(x, centre);

  scaling.keep(result.kept, "scaling_");
  result.kept["centre"] = as_array(centre);
  result.kept["feature_count"] = as_array(std::vector<double>{static_cast<double>(features)});
  result.kept["feature_places"] = as_array(std::vector<double>(places.begin(), places.end()));
  return result;
}

}  // namespace

void resolve_scale(std::span<const double> variances, std::span<const std::string> names,
                   Options& options, std::vector<std::string>& remarks) {
  if (options.has("scale") && options.get<std::string>("scale") != "auto") return;
  options.set("scale", {std::string("center")});
  std::vector<double> sorted;
  std::ranges::copy_if(variances, std::back_inserter(sorted),
                       [](double variance) { return variance > 0; });
  if (options.has("normalize") || sorted.empty()) return;
  std::ranges::sort(sorted);
  const double ratio = std::sqrt(sorted.back() / sorted[(sorted.size() - 1) / 2]);
  if (!(ratio > kMostRatioOfDeviations)) return;
  options.set("scale", {std::string("standard")});
  remarks.push_back(fmt::format(
      "The columns seem to be in different units, since {} varies {:.0f} times as much as a "
      "middling one. So each is standardised, and the noise is in standard deviations; "
      "--scale center keeps the units.",
      column_text(names[std::ranges::find(variances, sorted.back()) - variances.begin()]), ratio));
}

void warn_of_dominant_column(std::span<const double> variances, std::span<const std::string> names,
                             std::vector<std::string>& remarks) {
  constexpr double kDominantShare = 0.9;
  if (std::ranges::count_if(variances, [](double variance) { return variance > 0; }) < 2) return;
  const auto largest = std::ranges::max_element(variances);
  const double share = *largest / std::accumulate(variances.begin(), variances.end(), 0.0);
  if (!(share > kDominantShare)) return;
  remarks.push_back(fmt::format(
      "Warning: {} dominates by its scale, with {:.0f}% of the variance, so the fit and the noise "
      "levels follow it alone. If the columns' units differ, use --scale standard.",
      column_text(names[largest - variances.begin()]), 100 * share));
}

Preprocessed preprocess(Table table, Options& options, std::vector<std::string>& remarks) {
  Arrays kind_of_cells;
  keep_kind_of_cells(table, kind_of_cells);
  normalize(table, options);
  const std::vector<std::string> names = table.columns;
  const Index features = std::ssize(names);
  CheckedTable checked = check_table(std::move(table), remarks);
  std::vector<Index> places;
  for (Index j = 0; j < features; ++j) {
    if (!std::ranges::binary_search(checked.constant_columns, j)) places.push_back(j);
  }
  const auto select = [&](std::vector<Index> columns) {
    checked.x = select_columns(checked.x, columns);
    for (Index& column : columns) column = places[column];
    places = std::move(columns);
  };
  if (options.has("top_variable")) {
    select(most_variable(checked, options.get<Index>("top_variable")));
  }
  select(order_by_pattern(checked.x));
  std::vector<std::string> used;
  used.reserve(places.size());
  for (const Index place : places) used.push_back(names[place]);
  resolve_scale(column_variances(with_observed_moments(checked.x)), used, options, remarks);
  check_missing(checked, options, remarks);
  Preprocessed result = scale_and_centre(std::move(checked), places, features, options);
  result.kept.merge(kind_of_cells);
  warn_of_dominant_column(column_variances(with_observed_moments(result.table.x)), used, remarks);
  return result;
}

Preprocessed preprocess_generated(CheckedTable table, const Options& options) {
  for (const char* key : {"normalize", "top_variable"}) {
    if (!options.has(key)) continue;
    throw InputError(
        fmt::format("{} is for a file of counts, but the data is generated.", flag_name(key)),
        fmt::format("Leave {} out.", flag_name(key)));
  }
  std::vector<Index> places(table.x.columns);
  std::iota(places.begin(), places.end(), 0);
  return scale_and_centre(std::move(table), places, std::ssize(places), options);
}

Preprocessed preprocess_drawn(Draw draw, const Options& options) {
  const Index features = draw.x.columns;
  for (Index j = 0; j < features; ++j) {
    if (draw.columns[j].empty()) draw.columns[j] = std::to_string(j + 1);
  }
  Table table{draw.source, draw.x.rows, std::move(draw.columns), std::move(draw.x.values), {}};
  normalize(table, options);
  CheckedTable checked{
      table.source, {table.rows, features, std::move(table.values)}, std::move(draw.labels)};
  const std::vector<Index> places = most_variable(
      checked, options.has("top_variable") ? options.get<Index>("top_variable") : features);
  checked.x = select_columns(checked.x, places);
  return scale_and_centre(std::move(checked), places, features, options);
}

Matrix replay_preprocessing(Table table, const Options& options, const Arrays& kept) {
  const std::vector<double> count = kept_values<double>(kept, "feature_count", 1);
  require_kept(count.size() == 1, "feature_count");
  const Index features = std::ssize(table.columns);
  check_feature_count(table, count[0]);
  std::vector<Index> places;
  for (const double place : kept_values<double>(kept, "feature_places", 1)) {
    require_kept(place >= 0 && place < count[0], "feature_places");
    places.push_back(static_cast<Index>(place));
  }
  const std::vector<double> centre = kept_values<double>(kept, "centre", 1);
  require_kept(centre.size() == places.size(), "centre");

  normalize(table, options);
  Matrix x = Scaling(kept, "scaling_", std::ssize(places))
                 .apply(select_columns({table.rows, features, std::move(table.values)}, places));
  subtract_from_rows(x, centre);
  return x;
}

}  // namespace latentsweep::engine
