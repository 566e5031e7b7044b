#include <algorithm>

#include "kernels/corners.hpp"
#include "kernels/drivers/stencil.hpp"

namespace latentsweep::kernels {
namespace {

// Enough corners that the few slow searches at a run's end leave little idle.
Index points_per_run(const ProbeShape& shape) {
  return divide_up(2048, kCorners * shape.pairs());
}

}  // namespace

std::vector<ProbeResult> probe_in_runs(const ProbeShape& shape, std::span<const double> steps,
                                       std::span<const ProbeProblem> problems,
                                       const InvertCorners& invert, ForEach for_each) {
  const Index points = std::ssize(steps) * shape.points;
  const Index corners = kCorners * shape.pairs();  // around one point
  const Index runs = divide_up(points, points_per_run(shape));
  std::vector<ProbeResult> results(problems.size(), {std::vector<PairProbe>(points * shape.pairs()),
                                                     std::vector<PointProbe>(points)});
  for_each(std::ssize(problems) * runs, [&](Index task) {
    const Index first = task % runs * points_per_run(shape);
    const Index count = std::min(points_per_run(shape), points - first);
    std::vector<ProbeStatus> statuses(count * corners);
    std::vector<double> values(count * corners * shape.dimensions());
    invert(problems[task / runs],
           {first * corners, count * corners, statuses.data(), values.data()});
    ProbeResult& result = results[task / runs];
    for (Index n = 0; n < count; ++n) {
      result.points[first + n] = apply_stencils(
          shape, steps[(first + n) / shape.points], &statuses[n * corners],
          &values[n * corners * shape.dimensions()], &result.pairs[(first + n) * shape.pairs()]);
    }
  });
  return results;
}

Index probe_run_bytes(const ProbeShape& shape, Index steps) {
  const Index point = shape.pairs() * Index{sizeof(PairProbe)} + Index{sizeof(PointProbe)};
  const Index corner = shape.dimensions() * Index{sizeof(double)} + 1;
  return 2 * steps * shape.points * point +
         points_per_run(shape) * kCorners * shape.pairs() * corner;
}

}  // namespace latentsweep::kernels
