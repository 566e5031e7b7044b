#include "engine/noise/subset_divergence.hpp"

#include <algorithm>

#include "engine/noise/fit.hpp"
#include "engine/numerics/metrics.hpp"
#include "engine/numerics/parallel.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kFits = 3;  // of a simulation: the first subset, the second, and the first again
constexpr Index kBatchBytes = Index{1} << 30;

// The rows of one fit.
std::vector<Index> subset_rows(const SubsetPlan& plan, Index rows, Index fit) {
  const std::vector<Index> order =
      RandomStream({plan.seed, fit / kFits}, Purpose::subsets).permutation(rows);
  const auto first = order.begin() + (fit % kFits == 1 ? rows / 2 : 0);
  return {first, first + rows / 2};
}

struct Subset {
  std::vector<double> centre;
  Matrix y;  // less the centre
  std::vector<double> start;
};

// Runs the simulations from `first` on as one batch.
void simulate_batch(const SubsetPlan& plan, const Matrix& y, const kernels::GplvmShape& shape,
                    const kernels::Backend& backend, Index first,
                    std::span<SubsetDivergence> simulations) {
  const Index count = kFits * std::ssize(simulations);
  std::vector<Subset> subsets(count);
  std::vector<kernels::GplvmProblem> problems(count);
  for_each_index(count, [&](Index k) {
    const Index fit = kFits * first + k;
    Subset& subset = subsets[k];
    subset.y = select_rows(y, subset_rows(plan, y.rows, fit));
    subset.centre = column_means(subset.y);
    subtract_from_rows(subset.y, subset.centre);
    subset.start = starting_parameters(subset.y, shape, {{plan.seed, fit}, Purpose::subset_starts});
    problems[k] = {subset.y.values, subset.start, kKernelJitter};
  });
  const kernels::ObservedCells cells = kernels::ObservedCells::all(shape);
  const std::vector<GplvmFit> fits =
      fit_gplvms(backend, shape, cells, problems, {plan.iterations}, [](double /*done*/) {});
  const std::vector<FrozenGplvm> frozen = freeze(backend, shape, cells, as_fitted(problems, fits));
  for (Index own = 0; own < count; own += kFits) {
    if (fits[own].status == TrialStatus::failed) continue;
    const Latents& fitted = frozen[own].training;
    const auto divergence = [&](Index other) -> std::optional<double> {
      if (fits[other].status == TrialStatus::failed) return {};
      Matrix rows = select_rows(y, subset_rows(plan, y.rows, kFits * first + own));
      subtract_from_rows(rows, subsets[other].centre);
      return matched_divergence(fitted, place_rows(frozen[other], rows, backend)) * y.rows /
             shape.rows;
    };
    simulations[own / kFits] = {divergence(own + 1), divergence(own + 2)};
  }
}

}  // namespace

std::vector<SubsetDivergence> simulate_subsets(const SubsetPlan& plan, const Matrix& x,
                                               const kernels::Backend& backend) {
  std::vector<SubsetDivergence> simulations(plan.simulations);
  if (simulations.empty()) return simulations;
  const Matrix y = normalised(x);
  kernels::GplvmShape shape{y.rows / 2, y.columns, plan.latents, plan.inducing};
  for (Index fit = 0; fit < kFits * plan.simulations; ++fit) {
    const Index distinct = count_distinct_rows(select_rows(y, subset_rows(plan, y.rows, fit)));
    shape.inducing = std::clamp<Index>(distinct / 2, 1, shape.inducing);
  }
  const Index device_bytes = backend.info().memory_bytes;
  const Index budget = device_bytes > 0 ? std::min(kBatchBytes, device_bytes / 2) : kBatchBytes;
  const Index fit_bytes =
      backend.gplvm_bytes(shape, 1) +
      8 * (shape.rows * (y.columns + 2 * shape.inducing) + 4 * shape.parameter_count());
  const Index together = std::max<Index>(1, budget / (kFits * fit_bytes));
  for (Index first = 0; first < plan.simulations; first += together) {
    const Index count = std::min(together, plan.simulations - first);
    simulate_batch(plan, y, shape, backend, first, std::span(simulations).subspan(first, count));
  }
  return simulations;
}

// The KL is a sum over the axes, so the best signed permutation is an assignment problem.
double matched_divergence(const Latents& a, const Latents& b) {
  const Index latents = a.means.columns;
  Matrix gains(latents, latents);
  for (Index q = 0; q < latents; ++q) {
    for (Index r = 0; r < latents; ++r) {
      kernels::stop_if_cancelled();
      double spread = 0;
      double same_sign = 0;
      double flipped = 0;
      for (Index n = 0; n < a.means.rows; ++n) {
        const double ratio = a.variances(n, q) / b.variances(n, r);
        spread += ratio - 1 - std::log(ratio);
        same_sign += std::pow(a.means(n, q) - b.means(n, r), 2) / b.variances(n, r);
        flipped += std::pow(a.means(n, q) + b.means(n, r), 2) / b.variances(n, r);
      }
      gains(q, r) = -(spread + std::min(same_sign, flipped)) / 2;
    }
  }
  return std::abs(best_total(gains));
}

}  // namespace latentsweep::engine
