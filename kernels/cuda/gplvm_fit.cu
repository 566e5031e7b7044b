// L-BFGS on the card: a block runs the shared state machine for one problem, or for a part of a
// large one's vectors.
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/gplvm_work.hpp"
#include "kernels/shared/lbfgs_step.hpp"

namespace latentsweep::kernels::cuda {
namespace {

constexpr int kStepThreads = 512;
constexpr int kAtOnce = 4;

// A thread touches the same entries of every vector, so only the sums need barriers.
struct BlockOps {
  Index begin;
  Index end;

  // Loads a few entries before it uses any, since the block waits on memory and little else.
  template <class Use>
  __device__ __forceinline__ void for_each(const double* a, const double* b, Use use) const {
    for (Index first = begin + threadIdx.x; first < end; first += Index{kAtOnce} * kStepThreads) {
      double of_a[kAtOnce];
      double of_b[kAtOnce];
#pragma unroll
      for (Index k = 0; k < kAtOnce; ++k) {
        const Index i = first + k * kStepThreads;
        of_a[k] = i < end ? a[i] : 0;
        of_b[k] = i < end ? b[i] : 0;
      }
#pragma unroll
      for (Index k = 0; k < kAtOnce; ++k) {
        if (first + k * kStepThreads < end) use(first + k * kStepThreads, of_a[k], of_b[k]);
      }
    }
  }

  __device__ double dot(const double* a, const double* b) const {
    double sum = 0;
    for_each(a, b, [&](Index /*i*/, double x, double y) { sum += x * y; });
    return block_sum(sum);
  }
  __device__ void combine(double* out, double alpha, const double* a, double beta,
                          const double* b) const {
    for_each(a, b, [&](Index i, double x, double y) { out[i] = alpha * x + beta * y; });
  }
};

// A dot product across blocks needs them all to finish, so a split step takes a launch for each.
// Every round replays the step's decisions from the products recorded so far, and does only the
// arithmetic between the newest of them and the next.
struct RoundOps {
  BlockOps block;
  int round;
  const double* recorded;
  double newest;
  double* share;
  int dots = 0;

  __device__ double dot(const double* a, const double* b) {
    const int number = dots++;
    if (number < round) return number == round - 1 ? newest : recorded[number];
    if (number == round) {
      const double sum = block.dot(a, b);
      if (threadIdx.x == 0) *share = sum;
    }
    return 0;  // the rest of this replay has no effect
  }
  __device__ void combine(double* out, double alpha, const double* a, double beta,
                          const double* b) const {
    if (dots == round) block.combine(out, alpha, a, beta, b);
  }
};

struct Fit {
  LbfgsState* states;
  PerProblem vectors;
  PerProblem best;
  LbfgsLimit limit;
};

__device__ __forceinline__ void take_gradient(const GplvmWork& work, const LbfgsVectors& vectors,
                                              const BlockOps& own) {
  own.for_each(work.parameters(blockIdx.x), work.gradient[blockIdx.x],
               [&](Index i, double parameter, double slope) {
                 const double chain =
                     i < work.shape.s_offset() ? 1 : parameter * work.shape.log_rate(i);
                 vectors.trial_gradient()[i] = -slope * chain;
               });
}

// `best` is null unless the step was accepted.
__device__ __forceinline__ void move_to_trial(const GplvmWork& work, const LbfgsVectors& vectors,
                                              const BlockOps& own, double* best) {
  double* parameters = work.parameters(blockIdx.x);
  own.for_each(parameters, vectors.trial(), [&](Index i, double parameter, double coordinate) {
    if (best != nullptr) best[i] = parameter;
    parameters[i] =
        i < work.shape.s_offset() ? coordinate : exp(coordinate * work.shape.log_rate(i));
  });
}

__global__ void __launch_bounds__(kStepThreads, 1)
    take_lbfgs_step(const GplvmWork work, const Fit fit) {
  const Index problem = work.problem(blockIdx.x);
  LbfgsState state = fit.states[problem];
  if (state.status != LbfgsStatus::running) return;
  __syncthreads();  // everyone has the state before thread 0 replaces it
  BlockOps ops{0, work.shape.parameter_count()};
  const LbfgsVectors vectors{fit.vectors[problem], ops.end};
  take_gradient(work, vectors, ops);
  const Index iterations = state.iterations;
  lbfgs_step(state, vectors, ops, -work.values[blockIdx.x].elbo, fit.limit);
  move_to_trial(work, vectors, ops, state.iterations > iterations ? fit.best[problem] : nullptr);
  if (threadIdx.x == 0) fit.states[problem] = state;
}

// The grid is slots × parts.
__global__ void __launch_bounds__(kStepThreads, 1)
    take_lbfgs_round(const GplvmWork work, const Fit fit, int round) {
  static_assert(StepRecord::kMostParts <= kStepThreads);
  const Index problem = work.problem(blockIdx.x);
  const bool leader = blockIdx.y == 0 && threadIdx.x == 0;
  StepRecord& record = work.records[blockIdx.x];
  LbfgsState state = round == 0 ? fit.states[problem] : record.before;
  if (round == 0 && leader) record.before = state;
  if (state.status != LbfgsStatus::running) return;

  const Index size = work.shape.parameter_count();
  const Index part = round_up(divide_up(size, work.step_parts), kWarp);
  const BlockOps own{blockIdx.y * part, lesser(size, (blockIdx.y + 1) * part)};
  const LbfgsVectors vectors{fit.vectors[problem], size};
  RoundOps ops{own, round, record.dots, 0, &record.shares[round % 2][blockIdx.y]};
  if (round == 0) {
    take_gradient(work, vectors, own);
  } else {
    ops.newest =
        block_sum(threadIdx.x < work.step_parts ? record.shares[1 - round % 2][threadIdx.x] : 0);
    if (leader) record.dots[round - 1] = ops.newest;
  }
  const Index iterations = state.iterations;
  lbfgs_step(state, vectors, ops, -work.values[blockIdx.x].elbo, fit.limit);
  if (round < StepRecord::kMostDots) return;
  move_to_trial(work, vectors, own, state.iterations > iterations ? fit.best[problem] : nullptr);
  if (leader) fit.states[problem] = state;
}

}  // namespace

void advance_lbfgs(const Stream& stream, const GplvmWork& work, LbfgsState* states,
                   PerProblem vectors, PerProblem best, LbfgsLimit limit) {
  const Fit fit{states, vectors, best, limit};
  const LaunchShape shape{dim3(work.slots, work.step_parts), kStepThreads, kBlockSumBytes};
  if (work.step_parts == 1) {
    launch(stream, take_lbfgs_step, shape, work, fit);
    return;
  }
  for (int round = 0; round <= StepRecord::kMostDots; ++round) {
    launch(stream, take_lbfgs_round, shape, work, fit, round);
  }
}

}  // namespace latentsweep::kernels::cuda
