#include "kernels/corners.hpp"

#include "kernels/cpu/targets.hpp"

#include "kernels/cpu/models.hpp"

namespace latentsweep::kernels {

void find_corners(ProbeShape shape, const double* steps, ProbeProblem problem,
                  const CornerRun& run) {
  // x = relu(x) − relu(−x), without rounding.
  const Index d = shape.dimensions();
  shape.outer = {d, 2 * d, 1, d, Activation::relu};
  std::vector<double> identity(shape.outer.parameter_count());
  for (Index unit = 0; unit < 2 * d; ++unit) {
    const double sign = unit < d ? 1 : -1;
    identity[unit * d + unit % d] = sign;
    identity[shape.outer.weight_offset(1) + unit % d * 2 * d + unit] = sign;
  }
  problem.outer = identity;
  cpu::invert_corners(cpu::usable_targets().front(), shape, steps, problem, run);
}

}  // namespace latentsweep::kernels
