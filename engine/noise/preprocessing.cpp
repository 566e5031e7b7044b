#include "engine/noise/preprocessing.hpp"

#include <algorithm>

namespace latentsweep::engine {

double observed_total(std::span<const double> row) {
  double total = 0;
  for (const double value : row) total += std::isnan(value) ? 0 : value;
  return total;
}

void normalize(Matrix& counts, Normalization method) {
  for (Index i = 0; i < counts.rows; ++i) {
    kernels::stop_if_cancelled_every(256, i);
    const double total = observed_total(counts.row(i));
    for (double& value : counts.row(i)) value = normalised_count(value, total, method);
  }
}

std::vector<Index> most_variable(std::span<const double> variances, Index count) {
  std::vector<Index> columns = indices_below(std::ssize(variances));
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

  Arrays kept = kept_preprocessing(places, features, scaling, centre);
  return {std::move(table), distinct_rows, std::move(kept), std::move(places)};
}

Arrays kept_preprocessing(const std::vector<Index>& places, Index features, const Scaling& scaling,
                          std::vector<double> centre) {
  Arrays kept = {{"centre", as_array(std::move(centre))},
                 {"feature_count", as_array(std::vector<Index>{features})},
                 {"feature_places", as_array(places)}};
  scaling.keep(kept, "scaling_");
  return kept;
}

double replayed_feature_count(const Arrays& kept) {
  const std::vector<double> count = kept_values<double>(kept, "feature_count", 1);
  require_kept(count.size() == 1, "feature_count");
  return count[0];
}

std::vector<Index> replayed_places(const Arrays& kept) {
  const double features = replayed_feature_count(kept);
  std::vector<Index> places;
  for (const double place : kept_values<double>(kept, "feature_places", 1)) {
    require_kept(place >= 0 && place < features, "feature_places");
    places.push_back(static_cast<Index>(place));
  }
  return places;
}

Matrix replay_scaling(Matrix x, const Arrays& kept) {
  const std::vector<double> centre = kept_values<double>(kept, "centre", 1);
  require_kept(std::ssize(centre) == x.columns, "centre");
  const Scaling scaling(kept, "scaling_", x.columns);
  x = scaling.apply(std::move(x));
  subtract_from_rows(x, centre);
  return x;
}

}  // namespace latentsweep::engine
