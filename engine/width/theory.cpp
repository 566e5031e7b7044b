#include "engine/width/theory.hpp"

#include <cmath>
#include <initializer_list>
#include <numbers>

#include "engine/width/tcl_density.hpp"
#include "engine/width/training.hpp"

namespace latentsweep::engine {
namespace {

using std::log;

// log Σ exp(term). A term of −∞ is a summand of 0.
double log_sum(std::initializer_list<double> terms) {
  const double largest = std::max(terms);
  if (std::isinf(largest)) return largest;
  double sum = 0;
  for (const double term : terms) sum += std::exp(term - largest);
  return largest + log(sum);
}

// In float64, where the square of no float32 overflows.
double norm(std::span<const float> values) {
  double sum = 0;
  for (const double value : values) sum += value * value;
  return std::sqrt(sum);
}

double largest_row_norm(std::span<const float> values, Index columns) {
  double largest = 0;
  for (Index first = 0; first < std::ssize(values); first += columns) {
    largest = std::max(largest, norm(values.subspan(first, columns)));
  }
  return largest;
}

double largest_output(const FittedModel& model) {
  float largest = 0;
  for (const auto outputs : {model.training.positive, model.training.negative,
                             model.held_out.positive, model.held_out.negative}) {
    for (const float r : outputs) largest = std::max(largest, std::abs(r));
  }
  return largest;
}

}  // namespace

std::vector<double> layer_norms(const kernels::ContrastiveShape& shape,
                                std::span<const float> weights) {
  std::vector<double> norms(shape.encoder().layers());
  const auto include = [&](const kernels::MlpShape& network, Index offset) {
    for (Index layer = 0; layer < network.layers(); ++layer) {
      const auto matrix = weights.subspan(offset + network.weight_offset(layer),
                                          network.fan_in(layer) * network.fan_out(layer));
      norms[layer] = std::max(norms[layer], norm(matrix));
    }
  };
  include(shape.encoder(), 0);
  for (Index i = 0; i < shape.latents; ++i) include(shape.scorer(), shape.scorer_offset(i));
  return norms;
}

Theory::Theory(const WidthSettings& settings)
    : nu_(settings.nu), fourth_derivative_(settings.fourth_derivative), delta_(settings.delta) {
  if (settings.generate == SourceModel::tcl)
    design_ = design_tcl(settings.latents, settings.frames);
}

std::vector<std::string> Theory::score_names() const {
  std::vector<std::string> names = {"log_norm_product",
                                    "log_alpha",
                                    "log_gamma_alpha",
                                    "log_rademacher",
                                    "log_epsilon",
                                    "log_best_step",
                                    kLogBound,
                                    "alpha_empirical",
                                    "log_epsilon_empirical",
                                    "log_best_step_empirical",
                                    kLogEmpiricalBound};
  if (design_) names.insert(names.end(), {"sigma_star", "r_error", "excess_loss"});
  return names;
}

Scores Theory::bound_scores(const FittedModel& model) const {
  const kernels::ContrastiveShape& shape = model.shape;
  const double log_d = log(shape.latents);
  const double log_n = log(std::ssize(model.x) / shape.features);
  const double log_cx = log(largest_row_norm(model.x, shape.features));
  const double log_cu = shape.categorical ? 0 : log(largest_row_norm(model.u, shape.aux));
  double log_b = 0;
  for (const double layer : layer_norms(shape, model.weights)) log_b += log(layer);

  // α = (√D·Cx·B + D·Cu)·B, and Lemma 3.4's ℜ = (Cx·B + √D·Cu)·B·√(DL/N) is α·√(L/N).
  const double log_alpha = log_sum({log_d / 2 + log_cx + log_b, log_d + log_cu}) + log_b;
  const double log_rademacher = log_alpha + (log(shape.encoder().layers()) - log_n) / 2;
  const auto log_gamma = [](double alpha) { return -softplus(alpha) - softplus(-alpha); };
  const double largest = largest_output(model);
  Scores scores = {{"log_norm_product", log_b},
                   {"log_alpha", log_alpha},
                   {"log_gamma_alpha", log_gamma(std::exp(log_alpha))},
                   {"log_rademacher", log_rademacher},
                   {"alpha_empirical", largest}};
  std::optional<double> sigma;
  if (design_) sigma = sigma_star_.get(true, [this] { return best_variability(*design_); });
  if (sigma) scores["sigma_star"] = *sigma;

  const auto add_bounds = [&](const std::string& suffix, double alpha) {
    const double log_epsilon =
        log_sum({std::numbers::ln2 + log_rademacher, log(nu_),
                 log(5) + log(softplus(alpha)) + (log(2 * log(8 / delta_)) - log_n) / 2}) -
        log_gamma(alpha);
    scores["log_epsilon" + suffix] = log_epsilon;
    // Eq 53 is 2√ε/Δ² + 4·C_t·Δ²/3, which is least at Δ⁴ = 3√ε/(2·C_t).
    scores["log_best_step" + suffix] = (log(1.5) + log_epsilon / 2 - log(fourth_derivative_)) / 4;
    // Theorem 3.8, whose (1 + e^α)/e^(α/2) is 1/√γ_α.
    const double log_gap =
        log_sum({log_rademacher, log(nu_), log(alpha) + (log(-log(delta_)) - log_n) / 2});
    scores[kLogBound + suffix] = log_d + log(fourth_derivative_) - log_gamma(alpha) / 2 -
                                 2 * log(sigma.value_or(1)) + log_gap / 2;
  };
  add_bounds("", std::exp(log_alpha));
  add_bounds("_empirical", largest);
  std::erase_if(scores, [](const auto& score) { return !std::isfinite(score.second); });
  return scores;
}

Scores Theory::optimum_scores(const Matrix& sources, std::span<const std::int32_t> frames,
                              std::span<const std::int32_t> shuffled_frames,
                              PairOutputs outputs) const {
  if (!design_) return {};
  const TclDensity density(*design_);
  std::vector<double> optimum(design_->locations.rows);
  double squared_error = 0;
  double excess = 0;
  const auto add_pair = [&](double label, double learnt, double best) {
    squared_error += (learnt - best) * (learnt - best);
    excess += softplus(-label * learnt) - softplus(-label * best);
  };
  for (Index row = 0; row < sources.rows; ++row) {
    kernels::stop_if_cancelled_every(16, row);
    density.log_ratios(sources.row(row), optimum);
    add_pair(1, outputs.positive[row], optimum[frames[row]]);
    add_pair(-1, outputs.negative[row], optimum[shuffled_frames[row]]);
  }
  const double pairs = 2.0 * sources.rows;
  return {{"r_error", squared_error / pairs}, {"excess_loss", excess / pairs}};
}

}  // namespace latentsweep::engine
