#include "engine/noise/noisy_table.hpp"

#include "engine/noise/fit.hpp"
#include "engine/noise/generators.hpp"
#include "engine/numerics/krylov.hpp"

namespace latentsweep::engine {
namespace {

PrincipalComponents components_of(const Matrix& y, Index count) {
  Matrix axes = principal_axes(y, count, kLeastAxisVariance).vectors;
  Matrix scores = product(y, axes);
  const double discarded = dot(y.values, y.values) - dot(scores.values, scores.values);
  return {std::move(axes), std::move(scores), discarded};
}

// From the leading axes and their scores, which become the table where the GPLVM sees no more.
void take_components(Matrix axes, Matrix scores, std::vector<double> row_squares, Index latents,
                     bool is_wide, NoisyTable& table) {
  const std::vector<Index> leading = indices_below(std::min(latents, axes.columns));
  table.components = {select_columns(axes, leading), select_columns(scores, leading)};
  const std::vector<double>& explained = table.components.scores.values;
  table.components.discarded_squares = observed_total(row_squares) - dot(explained, explained);
  if (!is_wide) return;
  for (Index i = 0; i < scores.rows; ++i)
    row_squares[i] = std::max(0.0, row_squares[i] - dot(scores.row(i), scores.row(i)));
  table.hidden_squares = std::move(row_squares);
  table.y = std::move(scores);
  table.axes = std::move(axes);
}

void narrow(NoisyTable& table, Index columns, Index latents) {
  const Matrix& y = table.y;
  const auto gram = [&](const Matrix& block) { return transposed_product(y, product(y, block)); };
  const Matrix axes = leading_axes(y.columns, gram, columns, kLeastAxisVariance);
  std::vector<double> squares(y.rows);
  for (Index i = 0; i < y.rows; ++i) squares[i] = dot(y.row(i), y.row(i));
  take_components(axes, product(y, axes), std::move(squares), latents, true, table);
}

NoisyTable table_of_counts(const CountTable& counts, const NoiseSettings& settings,
                           Index fitted_columns) {
  const Index columns = std::ssize(counts.places());
  std::vector<double> squares = counts.row_squares();
  NoisyTable table{.y = {},
                   .observed = std::ssize(squares) * columns,
                   .preprocessing = counts.kept(),
                   .lost = counts.lost(),
                   .counts_per_row = counts.median_total()};
  const double variance = observed_total(squares) / table.observed;
  table.scale = variance > 0 ? std::sqrt(variance) : 1;
  const auto scaled = [&](Matrix x) {
    for (double& value : x.values) value /= table.scale;
    return x;
  };
  for (double& square : squares) square /= table.scale * table.scale;
  const bool is_wide = settings.fits_gplvm() && fitted_columns < columns;
  const Matrix axes = leading_axes(columns, std::bind_front(&CountTable::gram_times, &counts),
                                   is_wide ? fitted_columns : settings.latents, kLeastAxisVariance);
  take_components(axes, scaled(counts.times(axes)), std::move(squares), settings.latents, is_wide,
                  table);
  if (settings.fits_gplvm() && !is_wide) table.y = scaled(counts.dense());
  return table;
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
      columns(example.x.columns),
      cells(observed_cells(example.x)),
      scale(overall_scale(with_observed_moments(example.x))) {}

NoiseData::NoiseData(Counts table, Labels classes, Index latents)
    : counts(std::move(table)),
      whole_tables(std::make_shared<decltype(whole_tables)::element_type>(2)),
      columns(counts->columns) {
  const CountTable whole(*counts, 1, {});
  NoisyTable clean =
      table_of_counts(whole, {.embedding = EmbeddingKind::pca, .latents = latents}, columns);
  const Index distinct_rows = count_distinct_rows(clean.components.scores);
  example = {
      {std::move(clean.components.scores), std::move(classes)}, distinct_rows, {}, whole.places()};
  cells = kernels::ObservedCells::all({rows(), columns, latents, 1});
  scale = clean.scale;
  counts_per_row = clean.counts_per_row;
  drawing_numbers = (whole.bytes() + std::ssize(counts->x->values)) / 8 +
                    (4 + std::ssize(counts->batches.names)) * counts->x->columns;
}

NoisyTable noisy_table(const NoiseData& data, const NoiseSettings& settings, TrialId trial) {
  const Index fitted_columns = data.shape(settings).columns;
  if (data.counts) {
    const auto make = [&] {
      const CountTable thinned(*data.counts, settings.depth, trial);
      NoisyTable table = table_of_counts(thinned, settings, fitted_columns);
      table.preprocessing.insert(data.example.kept.begin(), data.example.kept.end());
      table.labels = data.example.labels;
      if (settings.lists(Method::custom)) table.custom = data.custom(thinned.dense(), trial);
      return table;
    };
    if (settings.depth < 1 || settings.lists(Method::custom)) return make();
    return data.whole_tables->get({settings.latents, settings.fits_gplvm() ? fitted_columns : 0},
                                  make);
  }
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
  NoisyTable table{std::move(y),           scale, observed, {}, std::move(clean.kept),
                   std::move(clean.labels)};
  if (fitted_columns < data.columns) {
    narrow(table, fitted_columns, settings.latents);
  } else {
    table.components = components_of(filled, settings.latents);
  }
  if (settings.lists(Method::custom))
    table.custom = data.custom(as_given(filled, scale, clean.places), trial);
  return table;
}

}  // namespace latentsweep::engine
