// The probes, with a thread for each corner. A launch covers every problem, step, point and pair.
//
// A block's threads work on one problem, so they read each weight together, and their scratch is
// interleaved, so that its accesses coalesce. They share one loop of evaluations, and a thread that
// finishes takes its next corner in it, which keeps a warp together through searches of any length.
// A launch takes a limited number of turns of that loop, and the next resumes where it stopped.
// The networks' forward pass also serves on its own, with a thread for each row.
#include "kernels/cuda/batches.hpp"
#include "kernels/cuda/bounded_launch.cuh"
#include "kernels/drivers/newton.hpp"
#include "kernels/drivers/stencil.hpp"

namespace latentsweep::kernels::cuda {
namespace {

constexpr int kThreads = 128;
constexpr int kUnitsAtOnce = 4;  // outputs that share each load of an input

// One thread's vector in its block's scratch.
struct Column {
  double* data;

  __device__ double& operator[](Index i) const { return data[i * kThreads]; }
  __device__ Column operator+(Index offset) const { return {data + offset * kThreads}; }
};

// A network's outputs, layer by layer.
__host__ __device__ Index trace_size(const MlpShape& shape) {
  return shape.depth * shape.width + shape.outputs;
}

// Four vectors, the Jacobian with its right-hand side, two tangents, and either network's trace.
__host__ __device__ Index scratch_size(const ProbeShape& shape) {
  const Index inner = trace_size(shape.inner);
  const Index outer = trace_size(shape.outer);
  return shape.dimensions() * (shape.dimensions() + 5) + 2 * shape.inner.width +
         (inner > outer ? inner : outer);
}

// How many blocks may have so many numbers for each thread.
Index blocks_with_scratch(Index size) {
  constexpr Index kMostScratch = Index{1} << 23;
  constexpr Index kMostBlocks = 1024;
  return std::clamp<Index>(kMostScratch / (size * kThreads), 1, kMostBlocks);
}

// Blocks for each problem: a thread takes about four corners, or more where scratch is large.
Index blocks_for(const ProbeShape& shape, Index corners) {
  return std::min(blocks_with_scratch(scratch_size(shape)),
                  divide_up(corners, Index{4} * kThreads));
}

__device__ double left_slope(Activation activation) {
  return activation == Activation::relu ? 0 : double{kLeakySlope};
}

__device__ double activate(Activation activation, double z) {
  return activation == Activation::tanh ? tanh(z) : (z > 0 ? z : left_slope(activation) * z);
}

__device__ double slope_at(Activation activation, double a) {
  return activation == Activation::tanh ? 1 - a * a : (a > 0 ? 1 : left_slope(activation));
}

// Calls finish(unit, Σᵢ weight(unit, i)·in[i]) for each unit of a layer.
template <class Finish>
__device__ void multiply(const MlpShape& shape, const double* weights, Index layer, Column in,
                         Finish finish) {
  const Index inputs = shape.fan_in(layer);
  const Index units = shape.fan_out(layer);
  for (Index first = 0; first < units; first += kUnitsAtOnce) {
    const double* rows[kUnitsAtOnce];
    double sums[kUnitsAtOnce] = {};
    for (int u = 0; u < kUnitsAtOnce; ++u) {
      rows[u] = weights + shape.weight_offset(layer) + lesser(first + u, units - 1) * inputs;
    }
    for (Index i = 0; i < inputs; ++i) {
      const double value = in[i];
      for (int u = 0; u < kUnitsAtOnce; ++u) sums[u] += rows[u][i] * value;
    }
    for (int u = 0; u < kUnitsAtOnce; ++u) {
      if (first + u < units) finish(first + u, sums[u]);
    }
  }
}

__device__ Column forward(const MlpShape& shape, const double* weights, Column x, Column trace) {
  Column in = x;
  for (Index layer = 0; layer < shape.layers(); ++layer) {
    const Column out = trace + layer * shape.width;
    const double* bias = weights + shape.bias_offset(layer);
    multiply(shape, weights, layer, in, [&](Index unit, double sum) {
      const double z = sum + bias[unit];
      out[unit] = layer < shape.depth ? activate(shape.activation, z) : z;
    });
    in = out;
  }
  const double* linear = weights + shape.linear_offset();
#pragma unroll 1
  for (Index unit = 0; unit < shape.outputs && shape.linear_path; ++unit) {
#pragma unroll 1
    for (Index i = 0; i < shape.inputs; ++i) in[unit] += linear[unit * shape.inputs + i] * x[i];
  }
  return in;
}

// Fills the first D columns of `system`, which is D × (D + 1), one input's derivative at a time.
__device__ void fill_jacobian(const MlpShape& shape, const double* weights, Column trace,
                              Column tangents, Column system) {
  const Index d = shape.inputs;
  for (Index input = 0; input < d; ++input) {
    for (Index unit = 0; unit < shape.width; ++unit) {
      tangents[unit] = weights[unit * d + input] * slope_at(shape.activation, trace[unit]);
    }
    for (Index layer = 1; layer < shape.layers(); ++layer) {
      const Column in = tangents + (layer - 1) % 2 * shape.width;
      const Column out = tangents + layer % 2 * shape.width;
      multiply(shape, weights, layer, in, [&](Index unit, double sum) {
        if (layer == shape.depth) {
          system[unit * (d + 1) + input] =
              sum + (shape.linear_path ? weights[shape.linear_offset() + unit * d + input] : 0);
        } else {
          out[unit] = sum * slope_at(shape.activation, trace[layer * shape.width + unit]);
        }
      });
    }
  }
}

// Gaussian elimination with row exchanges. Returns whether the solution is finite.
__device__ bool solve(Index d, Column system, Column solution) {
  for (Index c = 0; c < d; ++c) {
    const Column top = system + c * (d + 1);
    Index pivot = c;
    for (Index r = c + 1; r < d; ++r) {
      if (fabs(system[r * (d + 1) + c]) > fabs(system[pivot * (d + 1) + c])) pivot = r;
    }
    for (Index k = c; k <= d; ++k) {
      const double lower = system[pivot * (d + 1) + k];
      system[pivot * (d + 1) + k] = top[k];
      top[k] = lower;
    }
    for (Index r = c + 1; r < d; ++r) {
      const Column row = system + r * (d + 1);
      const double factor = row[c] / top[c];
      for (Index k = c + 1; k <= d; ++k) row[k] -= factor * top[k];
    }
  }
  double squared = 0;
  for (Index r = d - 1; r >= 0; --r) {
    const Column row = system + r * (d + 1);
    double rest = row[d];
    for (Index k = r + 1; k < d; ++k) rest -= row[k] * solution[k];
    solution[r] = rest / row[r];
    squared += solution[r] * solution[r];
  }
  return squared < HUGE_VAL;
}

// Where a thread has got to.
struct Progress {
  NewtonSearch search;
  Index inverted = 0;  // corners
  Index mapped = 0;    // those of them that have been through the outer network
};

// Every array holds all problems, one after another.
struct ProbeWork {
  ProbeShape shape;
  Index corners;  // of one problem
  Index blocks;   // of one problem
  Index turns;    // of one launch
  Index earlier_turns;
  Progress* progress;
  int* unfinished;  // of each block
  const double* steps;
  const double* inner;
  const double* outer;
  const double* points;
  double* scratch;
  ProbeStatus* statuses;
  double* values;
};

__global__ void __launch_bounds__(kThreads, 3) invert_corners(ProbeWork work, Index first_block) {
  using Next = NewtonSearch::Next;
  const ProbeShape shape = work.shape;
  const Index d = shape.dimensions();
  const Index block = first_block + blockIdx.x;
  const Index problem = block / work.blocks;
  const Column target{work.scratch + block * scratch_size(shape) * kThreads + threadIdx.x};
  const Column trial = target + d;
  const Column best = trial + d;
  const Column direction = best + d;
  const Column system = direction + d;
  const Column tangents = system + d * (d + 1);
  const Column trace = tangents + 2 * shape.inner.width;
  const double* inner = work.inner + problem * shape.inner.parameter_count();
  double* values = work.values + problem * work.corners * d;
  const Index first = block % work.blocks * kThreads + threadIdx.x;
  const Index stride = work.blocks * kThreads;

  Progress& saved = work.progress[block * kThreads + threadIdx.x];
  Progress progress;
  if (work.earlier_turns > 0) progress = saved;
  NewtonSearch& search = progress.search;
  Index turns = work.turns;
  for (; turns > 0; --turns) {
    const Index number = first + progress.inverted * stride;
    if (number >= work.corners) break;
    const bool fresh = search.iterations == 0;
    if (fresh) {
      const Corner corner(shape, work.steps, number);
      for (Index i = 0; i < d; ++i) {
        trial[i] = work.points[(problem * shape.points + corner.point) * d + i];
        target[i] = corner.shift(i);
      }
    }
    const Column y = forward(shape.inner, inner, trial, trace);
    double squared = 0;
    for (Index i = 0; i < d; ++i) {
      if (fresh) target[i] += y[i];
      const double gap = system[i * (d + 1) + d] = target[i] - y[i];
      squared += gap * gap;
    }
    Next next = search.take(squared);
    if (next == Next::new_direction) {
      for (Index i = 0; i < d; ++i) best[i] = trial[i];
      fill_jacobian(shape.inner, inner, trace, tangents, system);
      if (!solve(d, system, direction)) next = search.finish(ProbeStatus::singular);
    }
    if (next == Next::finished) {
      work.statuses[problem * work.corners + number] = search.status;
      for (Index i = 0; i < d; ++i) values[number * d + i] = trial[i];
      ++progress.inverted;
      search = {};
    } else {
      for (Index i = 0; i < d; ++i) trial[i] = best[i] + search.fraction * direction[i];
    }
  }

  const double* outer = work.outer + problem * shape.outer.parameter_count();
  for (; turns > 0 && progress.mapped < progress.inverted; --turns) {
    const Index number = first + progress.mapped++ * stride;
    for (Index i = 0; i < d; ++i) trial[i] = values[number * d + i];
    const Column v = forward(shape.outer, outer, trial, trace);
    for (Index i = 0; i < d; ++i) values[number * d + i] = v[i];
  }
  saved = progress;
  const double unfinished = block_sum(first + progress.mapped * stride < work.corners ? 1 : 0);
  if (threadIdx.x == 0) work.unfinished[block] = unfinished > 0 ? 1 : 0;
}

// The most that a turn of one thread costs: a network, its Jacobian and the elimination.
Index turn_operations(const ProbeShape& shape) {
  const Index d = shape.dimensions();
  return std::max((d + 1) * shape.inner.parameter_count() + d * d * d,
                  shape.outer.parameter_count());
}

// A thread for each step and point.
__global__ void take_differences(ProbeWork work, PairProbe* pairs, PointProbe* points) {
  const ProbeShape shape = work.shape;
  const Index corners = kCorners * shape.pairs();
  const Index count = work.corners / corners;
  for (Index item = first_item(); item < count; item += item_stride()) {
    const Index point = blockIdx.x * count + item;
    points[point] = apply_stencils(
        shape, work.steps[item / shape.points], work.statuses + point * corners,
        work.values + point * corners * shape.dimensions(), pairs + point * shape.pairs());
  }
}

struct ForwardWork {
  MlpShape shape;
  Index rows;
  const double* weights;
  const double* x;
  double* scratch;  // each thread's input and trace
  double* y;
};

__global__ void __launch_bounds__(kThreads, 1) forward_rows(ForwardWork work, Index first_block) {
  const MlpShape shape = work.shape;
  const Index block = first_block + blockIdx.x;
  const Index row = block * kThreads + threadIdx.x;
  if (row >= work.rows) return;
  const Index size = shape.inputs + trace_size(shape);
  const Column in{work.scratch + block * size * kThreads + threadIdx.x};
  for (Index i = 0; i < shape.inputs; ++i) in[i] = work.x[row * shape.inputs + i];
  const Column out = forward(shape, work.weights, in, in + shape.inputs);
  for (Index i = 0; i < shape.outputs; ++i) work.y[row * shape.outputs + i] = out[i];
}

}  // namespace

void run_forward(const Card& card, const ForwardProblem& problem, std::span<double> y) {
  const MlpShape& shape = problem.shape;
  const Index size = shape.inputs + trace_size(shape);
  const Index most_rows =
      std::min(blocks_with_scratch(size) * kThreads, round_up(problem.rows(), kThreads));
  if (most_rows == 0) return;
  const Stream stream(card);
  DeviceArray<double> weights(stream, shape.parameter_count());
  weights.upload(problem.weights);
  DeviceArray<double> inputs(stream, most_rows * shape.inputs);
  const DeviceArray<double> scratch(stream, most_rows * size);
  const DeviceArray<double> outputs(stream, most_rows * shape.outputs);
  for (Index first = 0; first < problem.rows(); first += most_rows) {
    const Index rows = std::min(most_rows, problem.rows() - first);
    inputs.upload(problem.x.subspan(first * shape.inputs, rows * shape.inputs));
    launch_bounded(stream, forward_rows,
                   {divide_up(rows, kThreads), shape.parameter_count() * kThreads, kThreads},
                   {shape, rows, weights.data(), inputs.data(), scratch.data(), outputs.data()});
    std::ranges::copy(stream.download(outputs.data(), rows * shape.outputs),
                      &y[first * shape.outputs]);
  }
}

std::vector<ProbeResult> run_probes(const Card& card, const ProbeShape& shape,
                                    std::span<const double> steps,
                                    std::span<const ProbeProblem> problems) {
  const Index count = std::ssize(problems);
  const Index points = std::ssize(steps) * shape.points;
  const Index stencils = points * shape.pairs();
  const Index corners = kCorners * stencils;
  std::vector<ProbeResult> results(count);
  if (count * corners == 0) return results;

  const Stream stream(card);
  const auto upload = [&](std::span<const double> ProbeProblem::*member) {
    const Index size = std::ssize(problems[0].*member);
    DeviceArray<double> array(stream, count * size);
    for (Index k = 0; k < count; ++k) array.upload(problems[k].*member, k * size);
    return array;
  };
  const Index blocks = blocks_for(shape, corners);
  const DeviceArray<double> step_array(stream, std::vector(steps.begin(), steps.end()));
  const DeviceArray<double> inner = upload(&ProbeProblem::inner);
  const DeviceArray<double> outer = upload(&ProbeProblem::outer);
  const DeviceArray<double> starts = upload(&ProbeProblem::points);
  const DeviceArray<double> scratch(stream, count * blocks * scratch_size(shape) * kThreads);
  const DeviceArray<ProbeStatus> statuses(stream, count * corners);
  const DeviceArray<double> values(stream, count * corners * shape.dimensions());
  const DeviceArray<PairProbe> pair_probes(stream, count * stencils);
  const DeviceArray<PointProbe> point_probes(stream, count * points);

  const DeviceArray<Progress> progress(stream, count * blocks * kThreads);
  const DeviceArray<int> unfinished(stream, count * blocks);

  // Fewer threads than this finish no sooner, since each then waits on its own loads.
  constexpr Index kBusyThreads = 8192;
  const Index turn = turn_operations(shape);
  const Index turns =
      std::max<Index>(1, kLaunchOperations / turn / std::max(progress.size(), kBusyThreads));
  ProbeWork work{shape,
                 corners,
                 blocks,
                 turns,
                 0,
                 progress.data(),
                 unfinished.data(),
                 step_array.data(),
                 inner.data(),
                 outer.data(),
                 starts.data(),
                 scratch.data(),
                 statuses.data(),
                 values.data()};
  do {
    launch_bounded(stream, invert_corners,
                   {count * blocks, turns * turn * kThreads, kThreads, kBlockSumBytes}, work);
    work.earlier_turns += turns;
  } while (unfinished.download() != std::vector<int>(unfinished.size(), 0));
  launch(stream, take_differences, over_items(count, points), work, pair_probes.data(),
         point_probes.data());
  const std::vector<PairProbe> all_pairs = pair_probes.download();
  const std::vector<PointProbe> all_points = point_probes.download();
  for (Index k = 0; k < count; ++k) {
    results[k] = {{all_pairs.begin() + k * stencils, all_pairs.begin() + (k + 1) * stencils},
                  {all_points.begin() + k * points, all_points.begin() + (k + 1) * points}};
  }
  return results;
}

Index probe_problem_bytes(const ProbeShape& shape, Index steps) {
  const Index points = steps * shape.points;
  const Index corners = kCorners * points * shape.pairs();
  const Index numbers = steps + shape.inner.parameter_count() + shape.outer.parameter_count() +
                        (shape.points + corners) * shape.dimensions() +
                        blocks_for(shape, corners) * scratch_size(shape) * kThreads;
  return numbers * Index{sizeof(double)} + corners +
         blocks_for(shape, corners) * Index{kThreads * sizeof(Progress) + sizeof(int)} +
         points * (shape.pairs() * Index{sizeof(PairProbe)} + Index{sizeof(PointProbe)});
}

}  // namespace latentsweep::kernels::cuda
