#include "engine/width/baselines.hpp"

#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/metrics.hpp"

namespace latentsweep::engine {
namespace {

// Of the largest variance. Columns may differ in their units, so only rounding is dropped.
constexpr double kNullVariance = 1e-14;

// The held-out error of always naming the training rows' commonest class.
double majority_error(const Truth& truth) {
  std::vector<Index> counts(std::ranges::max(truth.training_classes) + 1);
  for (const std::int32_t label : truth.training_classes) ++counts[label];
  const auto commonest = std::ranges::max_element(counts) - counts.begin();
  const double right = std::ranges::count(truth.held_out_classes, commonest);
  return 1 - right / truth.held_out_classes.size();
}

Scores score_baselines(Matrix training, Matrix held_out, Index latents, const Truth& truth,
                       TrialId trial) {
  Scores scores = score_components("raw_", training, held_out, truth, trial);
  if (!truth.training_classes.empty()) scores["majority_error"] = majority_error(truth);

  const std::vector<double> means = column_means(training);
  subtract_from_rows(training, means);
  subtract_from_rows(held_out, means);
  const auto project = [&](const char* prefix, const Matrix& map) {
    training = product(training, map);
    held_out = product(held_out, map);
    scores.merge(score_components(prefix, training, held_out, truth, trial));
  };
  // No score depends on a component's scale, so PCA's may be the white ones that FastICA needs.
  Spectrum axes = principal_axes(training, latents, kNullVariance);
  if (axes.values.empty()) return scores;
  multiply_columns(axes.vectors, inverse_deviations(axes.values));
  project("pca_", axes.vectors);
  project("fastica_", fastica_rotation(training, training.columns, {trial, Purpose::fastica}));
  return scores;
}

}  // namespace

Scores score_components(const std::string& prefix, const Matrix& training, const Matrix& held_out,
                        const Truth& truth, TrialId trial) {
  Scores scores;
  if (truth.held_out_sources.rows > 0) {
    const Recovery recovery =
        score_recovery(held_out, truth.held_out_sources, {trial, Purpose::tie_breaking});
    scores[prefix + "mi"] = recovery.mi;
    scores[prefix + "mcc"] = recovery.mcc;
    scores[prefix + "mcc_abs"] = recovery.mcc_abs;
  }
  if (!truth.training_classes.empty()) {
    const ClassifierErrors errors =
        classifier_errors(training, truth.training_classes, held_out, truth.held_out_classes);
    scores[prefix + "svm_error"] = errors.svm;
    scores[prefix + "logistic_error"] = errors.logistic;
    scores[prefix + "knn_error"] = errors.knn;
  }
  return scores;
}

std::vector<std::string> component_scores(bool sources, bool labels) {
  std::vector<std::string> names;
  if (sources) names = {"mi", "mcc", "mcc_abs"};
  if (labels) names.insert(names.end(), {"svm_error", "logistic_error", "knn_error"});
  return names;
}

std::vector<std::string> baseline_names(bool sources, bool labels) {
  std::vector<std::string> names;
  for (const std::string& score : component_scores(sources, labels)) {
    for (const char* prefix : kBaselinePrefixes) names.push_back(prefix + score);
  }
  if (labels) names.emplace_back("majority_error");
  return names;
}

Scores Baselines::scores(const Matrix& training, const Matrix& held_out, Index latents,
                         const Truth& truth, TrialId trial) const {
  if (truth.held_out_sources.rows == 0 && truth.training_classes.empty()) return {};
  return known_.get({trial.seed, trial.trial, training.rows},
                    [&] { return score_baselines(training, held_out, latents, truth, trial); });
}

}  // namespace latentsweep::engine
