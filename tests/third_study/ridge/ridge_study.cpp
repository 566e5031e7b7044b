#include "tests/third_study/ridge/ridge_study.hpp"

#include "engine/numerics/arrays.hpp"
#include "engine/numerics/linear_algebra.hpp"

namespace latentsweep::engine {

std::vector<Trial> RidgeStudy::run(Index point, std::span<const TrialId> trials,
                                   const kernels::Backend& /*backend*/,
                                   const ProgressCallback& progress,
                                   Snapshots* /*snapshots*/) const {
  std::vector<Trial> fits;
  for (const TrialId& id : trials) {
    fits.push_back(fit(grid_[point], id.trial % grid_[point].folds));
    progress(1.0 * fits.size() / trials.size());
  }
  return fits;
}

Trial RidgeStudy::fit(const RidgeSettings& settings, Index fold) const {
  std::vector<Index> training;
  std::vector<Index> held_out;
  for (Index i = 0; i < x_.rows; ++i)
    (i % settings.folds == fold ? held_out : training).push_back(i);
  Matrix x = select_rows(x_, training);
  const Matrix y = select_rows(y_, training);
  const std::vector<double> means = column_means(x);
  subtract_from_rows(x, means);

  Matrix gram = transposed_product(x, x);
  for (Index j = 0; j < gram.rows; ++j) gram(j, j) += settings.penalty;
  const std::vector<double> eigenvalues = symmetric_spectrum(gram).values;
  if (!(eigenvalues.back() > 1e-12 * eigenvalues.front()))
    return {TrialStatus::failed, {Undetermined{settings.penalty}}};
  const Matrix weights = product(inverse(gram), transposed_product(x, y));
  const Matrix intercept(1, 1, {column_means(y)[0] - dot(means, weights.values)});

  Trial trial{.kept = {{"weights", as_array(weights)}, {"intercept", as_array(intercept)}}};
  const Matrix predicted = ridge_predictions(trial.kept, select_rows(x_, held_out));
  trial.scores[kError] =
      squared_distance(predicted.values, select_rows(y_, held_out).values) / predicted.rows;
  return trial;
}

std::optional<RidgeAnswer> RidgeStudy::answer(Results results) const {
  std::optional<RidgeAnswer> best;
  for (Index point = 0; point < std::ssize(results); ++point) {
    const std::vector<Trial*> fits = first_fits(results[point]);
    if (fits.empty()) continue;
    double error = 0;
    for (const Trial* trial : fits) error += trial->scores.at(kError) / fits.size();
    if (!best || error < best->error)
      best = {grid_[point].penalty, error, {point, fits[0]->id.trial}};
  }
  return best;
}

Matrix ridge_predictions(const Arrays& kept, const Matrix& x) {
  const Matrix weights = kept_matrix(kept, "weights");
  require_kept(weights.rows == x.columns, "weights");
  const double intercept = kept_matrix(kept, "intercept").values.at(0);
  Matrix y = product(x, weights);
  for (double& value : y.values) value += intercept;
  return y;
}

}  // namespace latentsweep::engine
