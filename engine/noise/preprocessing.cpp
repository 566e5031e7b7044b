#include "engine/noise/preprocessing.hpp"

#include <algorithm>

namespace latentsweep::engine {

double observed_total(std::span<const double> row) {
  double total = 0;
  for (const double value : row) total += std::isnan(value) ? 0 : value;
  return total;
}

void normalize(Matrix& counts, Normalization method) {
  constexpr double kLibrarySize = 1e4;
  for (Index i = 0; i < counts.rows; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    const std::span<double> row = counts.row(i);
    if (method == Normalization::library_log) {
      const double total = observed_total(row);
      for (double& value : row) value = value / total * kLibrarySize;
    }
    for (double& value : row) value = std::log1p(value);
  }
}

std::vector<Index> most_variable(const Matrix& x, Index count) {
  const std::vector<double> variances = column_variances(with_observed_moments(x));
  std::vector<Index> columns = indices_below(x.columns);
  std::ranges::stable_sort(columns, [&](Index a, Index b) { return variances[a] > variances[b]; });
  columns.resize(count);
  std::ranges::sort(columns);
  return columns;
}

Preprocessed scale_and_centre(Observed table, std::vector<Index> places, Index features,
                              Scale scale) {
  Matrix& x = table.x;
  Matrix complete = with_observed_moments(x);
  const Index distinct_rows = count_distinct_rows(complete);
  const Scaling scaling(scale, complete);
  const std::vector<double> centre = column_means(scaling.apply(std::move(complete)));
  x = scaling.apply(std::move(x));
  subtract_from_rows(x, centre);

  Arrays kept = {{"centre", as_array(centre)},
                 {"feature_count", as_array(std::vector<Index>{features})},
                 {"feature_places", as_array(places)}};
  scaling.keep(kept, "scaling_");
  return {std::move(table), distinct_rows, std::move(kept), std::move(places)};
}

double replayed_feature_count(const Arrays& kept) {
  const std::vector<double> count = kept_values<double>(kept, "feature_count", 1);
  require_kept(count.size() == 1, "feature_count");
  return count[0];
}

Matrix replay_preprocessing(const Matrix& x, const Arrays& kept) {
  std::vector<Index> places;
  for (const double place : kept_values<double>(kept, "feature_places", 1)) {
    require_kept(place >= 0 && place < x.columns, "feature_places");
    places.push_back(static_cast<Index>(place));
  }
  const std::vector<double> centre = kept_values<double>(kept, "centre", 1);
  require_kept(centre.size() == places.size(), "centre");
  Matrix scaled = Scaling(kept, "scaling_", std::ssize(places)).apply(select_columns(x, places));
  subtract_from_rows(scaled, centre);
  return scaled;
}

}  // namespace latentsweep::engine
