#include "engine/width/probing.hpp"

#include <charconv>
#include <numbers>

#include "engine/numerics/linear_algebra.hpp"
#include "engine/numerics/parallel.hpp"
#include "engine/numerics/vectors.hpp"
#include "engine/width/settings.hpp"
#include "kernels/corners.hpp"

namespace latentsweep::engine {
namespace {

using kernels::MlpShape;

constexpr double kLeastConverged = 0.1;  // fewer stencils would describe a corner of the data
constexpr double kRankTolerance = 1e-9;  // of the largest variance, well above float32's rounding

// Rows t become t·matrix + offset.
struct AffineMap {
  Matrix matrix;
  std::vector<double> offset;
};

AffineMap least_squares(const Matrix& inputs, const Matrix& outputs) {
  const Spectrum axes = principal_axes(centred(inputs), inputs.columns, kRankTolerance);
  Matrix whitening = axes.vectors;
  multiply_columns(whitening, inverse_deviations(axes.values));
  Matrix slopes = transposed_product(product(centred(inputs), whitening), centred(outputs));
  for (double& slope : slopes.values) slope /= inputs.rows;
  AffineMap map{product(whitening, slopes), column_means(outputs)};
  const Matrix moved = product({1, inputs.columns, column_means(inputs)}, map.matrix);
  for (Index j = 0; j < outputs.columns; ++j) map.offset[j] -= moved(0, j);
  return map;
}

// The affine map that takes `from` to `to`. The two differ only by a scaling, which is affine
// except in the few rows that it clips. So the fit takes the half of the rows nearest to the
// centre, and then the half that it misses least.
AffineMap affine_between(const Matrix& from, const Matrix& to) {
  constexpr int kMostFits = 4;
  constexpr double kRounding = 1e-10;  // a squared miss, of the variance
  if (from.rows < 8 * from.columns) return least_squares(from, to);
  const double tolerance = kRounding * to.columns * std::pow(overall_scale(to), 2);
  const Matrix spread = z_scored(from);
  std::vector<double> misses(from.rows);
  for (Index i = 0; i < from.rows; ++i) misses[i] = dot(spread.row(i), spread.row(i));
  AffineMap map;
  for (int fit = 0; fit < kMostFits; ++fit) {
    std::vector<double> reordered = misses;
    const double median = quantile(reordered, 0.5);
    if (fit > 0 && !(median > tolerance)) break;
    std::vector<Index> rows;
    for (Index i = 0; i < from.rows; ++i) {
      if (!(misses[i] > median)) rows.push_back(i);
    }
    map = least_squares(select_rows(from, rows), select_rows(to, rows));
    const Matrix fitted = product(from, map.matrix);
    Matrix wanted = to;
    subtract_from_rows(wanted, map.offset);
    for (Index i = 0; i < from.rows; ++i)
      misses[i] = squared_distance(fitted.row(i), wanted.row(i));
  }
  return map;
}

// A network as layers, so that affine maps fold into it.
class Network {
 public:
  Network(const MlpShape& shape, std::span<const float> weights) : shape_(shape) {
    for (Index layer = 0; layer < shape.layers(); ++layer) {
      const auto first = weights.begin() + shape.weight_offset(layer);
      const auto bias = weights.begin() + shape.bias_offset(layer);
      layers_.push_back({transposed({shape.fan_out(layer), shape.fan_in(layer), {first, bias}}),
                         {bias, bias + shape.fan_out(layer)}});
    }
    if (!shape.linear_path) return;
    const auto first = weights.begin() + shape.linear_offset();
    linear_ =
        transposed({shape.outputs, shape.inputs, {first, first + shape.outputs * shape.inputs}});
  }

  Network(const MlpShape& shape, std::vector<AffineMap> layers, Matrix linear = {})
      : shape_(shape), layers_(std::move(layers)), linear_(std::move(linear)) {}

  void precede_by(const AffineMap& map) {
    const auto fold = [&](Matrix& matrix, std::vector<double>& offset) {
      const Matrix moved = product({1, map.matrix.columns, map.offset}, matrix);
      for (Index j = 0; j < moved.columns; ++j) offset[j] += moved(0, j);
      matrix = product(map.matrix, matrix);
    };
    fold(layers_.front().matrix, layers_.front().offset);
    if (shape_.linear_path) fold(linear_, layers_.back().offset);
    shape_.inputs = map.matrix.rows;
  }

  // Means are left as they are, since the probes take only differences.
  void standardise_outputs(const Matrix& sample) {
    const std::vector<double> factors = inverse_deviations(column_variances(sample));
    multiply_columns(layers_.back().matrix, factors);
    multiply_columns(linear_, factors);
    for (std::size_t j = 0; j < factors.size(); ++j) layers_.back().offset[j] *= factors[j];
  }

  const MlpShape& shape() const { return shape_; }

  std::vector<double> weights() const {
    std::vector<double> flat;
    for (const AffineMap& layer : layers_) {
      const Matrix by_output = transposed(layer.matrix);
      flat.insert(flat.end(), by_output.values.begin(), by_output.values.end());
      flat.insert(flat.end(), layer.offset.begin(), layer.offset.end());
    }
    extend(flat, transposed(linear_).values);
    return flat;
  }

 private:
  MlpShape shape_;
  std::vector<AffineMap> layers_;
  Matrix linear_;  // empty without a linear path
};

// h, z-scored, as a function of coordinates of its rows.
Network standardised(const EncodedRows& h, const Matrix& coordinates) {
  Network network(h.shape, h.weights);
  network.precede_by(affine_between(coordinates, h.x));
  network.standardise_outputs(h.components);
  return network;
}

// g⁻¹ is a network too, since leaky⁻¹(z) = −leaky(−z) / slope.
Network unmixing(const Mixing& mixing) {
  const Index d = mixing.layers[0].rows;
  const Index depth = std::ssize(mixing.layers) - 1;
  std::vector<AffineMap> layers;
  for (Index k = depth; k >= 0; --k) {
    AffineMap& map = layers.emplace_back(
        AffineMap{transposed(inverse(mixing.layers[k])), std::vector<double>(d)});
    const double factor = (k > 0 ? -1 : 1) * (k < depth ? -1 / double{kernels::kLeakySlope} : 1);
    for (double& weight : map.matrix.values) weight *= factor;
  }
  if (depth > 0) return {{d, d, depth, d, kernels::Activation::leaky_relu}, std::move(layers)};
  return {{d, 0, 1, d, {}, true},
          {{Matrix(d, 0), {}}, {Matrix(0, d), layers[0].offset}},
          layers[0].matrix};
}

// Rows are spread by the golden ratio, which no period in the data can match.
ProbeTarget target_of(const ProbePlan& plan, const Network& inner, const Network& outer,
                      const Matrix& coordinates, Trial& trial) {
  std::vector<Index> rows = indices_below(std::min(plan.points, coordinates.rows));
  if (plan.points < coordinates.rows) {
    for (Index& row : rows) row = std::fmod(row * std::numbers::phi, 1.0) * coordinates.rows;
  }
  return {{inner.shape(), outer.shape(), std::ssize(rows)},
          inner.weights(),
          outer.weights(),
          select_rows(coordinates, rows),
          &trial};
}

// The first step gives the plain names.
std::string column(const ProbePlan& plan, const char* name, std::size_t step) {
  if (step == 0) return plan.prefix() + name;
  std::array<char, 32> digits{};
  std::to_chars(digits.data(), &digits.back(), plan.steps[step], std::chars_format::fixed);
  return plan.prefix() + name + "_at_" + digits.data();
}

void score_probes(const ProbePlan& plan, const ProbeTarget& target,
                  const kernels::ProbeResult& result) {
  const kernels::ProbeShape& shape = target.shape;
  Scores scores;
  bool blamed = false;
  const Index stencils = shape.points * shape.pairs();
  for (std::size_t step = 0; step < plan.steps.size(); ++step) {
    std::vector<double> gammas;
    std::vector<double> crosses;
    for (const kernels::PairProbe& pair :
         std::span(result.pairs).subspan(step * stencils, stencils)) {
      if (pair.status != kernels::ProbeStatus::converged) continue;
      gammas.push_back(pair.gamma);
      crosses.push_back(pair.jacobian_cross);
    }
    const double converged = static_cast<double>(gammas.size()) / stencils;
    scores[column(plan, "probe_converged", step)] = converged;
    if (converged < kLeastConverged) {
      if (!blamed)
        target.trial->faults.emplace_back(FewProbesConverged{converged, plan.steps[step]});
      blamed = true;
      continue;
    }
    double leakage = 0;
    for (const kernels::PointProbe& point :
         std::span(result.points).subspan(step * shape.points, shape.points)) {
      leakage += point.leakage * point.converged_pairs / gammas.size();
    }
    scores[column(plan, "gamma", step)] = quantile(gammas, 0.5);
    scores[column(plan, "jacobian_cross", step)] = quantile(crosses, 0.5);
    scores[column(plan, "leakage", step)] = leakage;
  }
  std::erase_if(scores, [](const auto& entry) { return !std::isfinite(entry.second); });
  target.trial->scores.merge(scores);
}

// Replaces a run's converged corners by v there.
void evaluate_corners(const kernels::CornerRun& run, Index d,
                      const std::function<Matrix(const Matrix&)>& v) {
  std::vector<Index> converged;
  for (Index n = 0; n < run.count; ++n) {
    if (run.statuses[n] == kernels::ProbeStatus::converged) converged.push_back(n);
  }
  if (converged.empty()) return;
  const Matrix values =
      v(select_rows({run.count, d, {run.values, run.values + run.count * d}}, converged));
  for (Index i = 0; i < values.rows; ++i) {
    std::ranges::copy(values.row(i), run.values + converged[i] * d);
    if (!std::isfinite(dot(values.row(i), values.row(i))))
      run.statuses[converged[i]] = kernels::ProbeStatus::singular;
  }
}

// The larger of the two kinds of target: between trials, `outer` is an encoder too.
kernels::ProbeShape largest_shape(const ProbePlan& plan, MlpShape encoder) {
  encoder.inputs = encoder.outputs;
  MlpShape outer = encoder;
  outer.width = std::max(encoder.width, encoder.outputs);
  return {encoder, outer, plan.points};
}

}  // namespace

std::vector<std::string> ProbePlan::columns() const {
  std::vector<std::string> names;
  for (std::size_t step = 0; step < steps.size() && points > 0; ++step) {
    for (const char* name : {"gamma", "jacobian_cross", "leakage", "probe_converged"}) {
      names.push_back(column(*this, name, step));
    }
  }
  return names;
}

double ProbePlan::seconds(const MlpShape& encoder) const {
  constexpr double kEvaluations = 6;  // of h with its Jacobian, for each corner
  const kernels::ProbeShape shape = largest_shape(*this, encoder);
  return 4.0 * points * steps.size() * shape.pairs() * kEvaluations * (shape.dimensions() + 1) *
         (1e-8 + 6e-11 * shape.inner.parameter_count());
}

Index ProbePlan::bytes(const MlpShape& encoder, const kernels::Backend& backend) const {
  return points == 0 ? 0 : backend.probe_bytes(largest_shape(*this, encoder), std::ssize(steps));
}

ProbeTarget against_sources(const ProbePlan& plan, const EncodedRows& h, const Mixing& mixing,
                            const Matrix& sources) {
  const Matrix mixed = mixing.apply(sources);
  Network outer = unmixing(mixing);
  outer.standardise_outputs(sources);
  return target_of(plan, standardised(h, mixed), outer, mixed, h.trial);
}

ProbeTarget between_trials(const ProbePlan& plan, const EncodedRows& h, const EncodedRows& other) {
  const Matrix x = normalised(h.x);
  const Matrix basis = principal_axes(x, x.columns, kRankTolerance).vectors;
  if (basis.columns != h.shape.outputs) {
    h.trial.faults.emplace_back(RankTooLow{true});
    return {};
  }
  const Matrix coordinates = product(x, basis);
  return target_of(plan, standardised(h, coordinates), standardised(other, coordinates),
                   coordinates, h.trial);
}

void run_probes(const ProbePlan& plan, std::span<const ProbeTarget> targets,
                const kernels::Backend& backend) {
  // Targets differ at most in their number of points, where trials hold out different rows.
  std::map<Index, std::vector<std::size_t>> by_points;
  for (std::size_t k = 0; k < targets.size(); ++k) by_points[targets[k].shape.points].push_back(k);
  by_points.erase(0);
  for (const auto& [points, members] : by_points) {
    const kernels::ProbeShape& shape = targets[members.front()].shape;
    std::vector<kernels::ProbeProblem> problems;
    problems.reserve(members.size());
    for (const std::size_t k : members) {
      problems.push_back({targets[k].inner, targets[k].outer, targets[k].points.values});
    }
    const std::vector<kernels::ProbeResult> results = backend.probe(shape, plan.steps, problems);
    for (std::size_t i = 0; i < members.size(); ++i)
      score_probes(plan, targets[members[i]], results[i]);
  }
}

void probe_against(const ProbePlan& plan, const EncodedRows& h, const Matrix& unscaled,
                   const Matrix& sources, const std::function<Matrix(const Matrix&)>& unmix) {
  const Matrix x = z_scored(unscaled);
  const Matrix basis = principal_axes(x, x.columns, kRankTolerance).vectors;
  if (basis.columns != h.shape.outputs) {
    h.trial.faults.emplace_back(RankTooLow{});
    return;
  }
  const Matrix coordinates = product(x, basis);
  const Network inner = standardised(h, coordinates);
  const ProbeTarget target = target_of(plan, inner, inner, coordinates, h.trial);

  const AffineMap to_rows = least_squares(coordinates, unscaled);
  const std::vector<double> factors = inverse_deviations(column_variances(sources));
  const auto v = [&](const Matrix& corners) {
    Matrix rows = product(corners, to_rows.matrix);
    for (Index i = 0; i < rows.rows; ++i) {
      for (Index j = 0; j < rows.columns; ++j) rows(i, j) += to_rows.offset[j];
    }
    Matrix values = unmix(rows);
    multiply_columns(values, factors);
    return values;
  };
  const auto invert = [&](const kernels::ProbeProblem& problem, const kernels::CornerRun& run) {
    kernels::find_corners(target.shape, plan.steps.data(), problem, run);
    evaluate_corners(run, basis.columns, v);
  };
  const kernels::ProbeProblem problem{target.inner, {}, target.points.values};
  score_probes(
      plan, target,
      kernels::probe_in_runs(target.shape, plan.steps, {&problem, 1}, invert, for_each_index)[0]);
}

}  // namespace latentsweep::engine
