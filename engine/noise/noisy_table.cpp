#include "engine/noise/noisy_table.hpp"

#include "engine/noise/fit.hpp"
#include "engine/noise/generators.hpp"
#include "engine/numerics/linear_algebra.hpp"

namespace latentsweep::engine {
namespace {

PrincipalComponents components_of(const Matrix& y, Index count) {
  Matrix axes = principal_axes(y, count, kLeastAxisVariance).vectors;
  Matrix scores = product(y, axes);
  const double discarded = dot(y.values, y.values) - dot(scores.values, scores.values);
  return {std::move(axes), std::move(scores), discarded};
}

// In the units of the noise, with the columns in the order in which they were read.
Matrix as_given(const Matrix& y, double scale, std::span<const Index> places) {
  std::vector<Index> order = indices_below(y.columns);
  std::ranges::sort(order, {}, [&](Index j) { return places[j]; });
  Matrix x = select_columns(y, order);
  for (double& value : x.values) value *= scale;
  return x;
}

}  // namespace

NoiseData::NoiseData(Preprocessed table)
    : example(std::move(table)),
      cells(observed_cells(example.x)),
      scale(overall_scale(with_observed_moments(example.x))) {}

NoisyTable noisy_table(const NoiseData& data, const NoiseSettings& settings, TrialId trial) {
  Preprocessed clean = data.draw ? data.draw(trial) : data.example;
  Matrix& y = clean.x;
  if (settings.sigma > 0) {
    RandomStream random(trial, Purpose::noise);
    for (double& value : y.values) value += settings.sigma * draw_noise(settings.noise, random);
  }
  subtract_from_rows(y, column_means(with_observed_moments(y)));
  const double scale = overall_scale(with_observed_moments(y));
  for (double& value : y.values) value /= scale;

  const Matrix filled = imputed(y, settings.latents);
  const Index observed = std::ssize(y.values) - count_missing(y.values);
  NoisyTable table{std::move(y),
                   scale,
                   observed,
                   components_of(filled, settings.latents),
                   std::move(clean.kept),
                   std::move(clean.labels)};
  if (settings.lists(Method::custom))
    table.custom = data.custom(as_given(filled, scale, clean.places), trial);
  return table;
}

}  // namespace latentsweep::engine
