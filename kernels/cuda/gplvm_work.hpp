// What the kernels of one evaluation of the GPLVM's bound work on, and the stages that queue them.
#pragma once

#include "kernels/cuda/libraries.hpp"
#include "kernels/gplvm.hpp"

namespace latentsweep::kernels::cuda {

// An array for each problem, or for each slot.
struct PerProblem {
  double* data = nullptr;
  Index stride = 0;

  LATENTSWEEP_PORTABLE double* operator[](Index problem) const { return data + problem * stride; }
};

struct ProblemConstants {
  double jitter = 0;
  double y_squares = 0;  // ‖Y‖²
};

struct BoundValue {
  double elbo = 0;
  double kl = 0;
};

// What the rounds of an L-BFGS step that is split between blocks hand on to each other.
struct StepRecord {
  static constexpr int kMostDots = 2 * kLbfgsHistory + 6;
  static constexpr int kMostParts = 512;

  LbfgsState before;
  double dots[kMostDots] = {};
  double shares[2][kMostParts] = {};  // of the newest dot product, and of the one before
};

// Scratch belongs to a slot, and carries nothing from one evaluation to the next. So the problems
// that still run take the first slots, and kernels and library calls cover only those.
struct GplvmWork {
  static constexpr int kThreads = 128;
  // A thread keeps a chunk of the latent dimensions in registers.
  static constexpr int kSmallChunk = 4;
  static constexpr int kUsualChunk = 10;
  static constexpr int kLargeChunk = 16;
  // Pairs (m, k) go in strips of four m, against every k from the strip's first m on.
  static constexpr int kStrip = 4;
  // A tile holds two numbers for each of its rows and each inducing point, in shared memory where
  // that fits on every card. The odd stride keeps both directions free of bank conflicts.
  static constexpr int kTileRows = 32;
  static constexpr int kTileStride = kTileRows + 1;
  static constexpr int kMostSharedPoints = 80;

  // How sums are cut depends on these two arguments alone, never on the rest of the batch.
  GplvmWork(const GplvmShape& sizes, Index pattern_count);

  GplvmShape shape;
  Index patterns = 0;
  Index slots = 0;
  Index plain = 0;  // 1 for one pattern and one chunk, which have the fastest kernels
  Index chunk = 0;
  Index padded_latents = 0;
  Index pairs = 0;
  Index slab_rows = 0;
  Index slabs = 0;
  Index tiles = 0;
  Index step_parts = 0;  // blocks that share a step of L-BFGS

  const std::uint8_t* observed = nullptr;
  const Index* first_column = nullptr;
  Index hidden_columns = 0;
  double cells = 0;  // how many are observed

  // By problem. Without `running` a slot's problem is the one of its own number.
  const Index* running = nullptr;
  const LbfgsState* states = nullptr;  // where given, problems that have stopped are skipped
  Index split = 0;  // 1 where those that are not yet `exact` take split precision
  const ProblemConstants* all_constants = nullptr;
  PerProblem all_parameters;
  PerProblem all_y;  // N×D

  // By slot.
  BoundValue* values = nullptr;
  int* failures = nullptr;        // of each slot's Kmm, then of each slot's patterns' I + A
  StepRecord* records = nullptr;  // only where a step has several parts
  PerProblem gradient;
  PerProblem inverse1, inverse2;  // N×Q: 1/(ℓ²+S) and 1/(ℓ²+2S)
  PerProblem w;                   // N × padded_latents, in the exponential's unit, as `u` is
  PerProblem z;                   // padded_latents × M
  PerProblem psi1, u;             // N×M; in split precision `u` holds `SplitPoint`s
  PerProblem slab_sums;           // of each slab: Ψ2/v² as patterns × pairs, then YᵀΨ1
  PerProblem moments;  // of each slab: Σₙ w·(term of Ψ2), as padded_latents × pairs
  // The M×M algebra, named as in gplvm_algebra.cu, in columns. `c` follows `a`, and `f` and `h`
  // follow `f_sum`, so that one solve serves them all.
  PerProblem kmm, l, r, a, c, f_sum, f, h;
  PerProblem large_tiles;  // those that shared memory cannot hold
  PerProblem shares;       // of each tile: slopes by Z and by ℓ², each dimension's KL, by log v

  LATENTSWEEP_PORTABLE Index square() const { return shape.inducing * shape.inducing; }
  LATENTSWEEP_PORTABLE Index chunks() const { return padded_latents / chunk; }
  LATENTSWEEP_PORTABLE Index slab_size() const {
    return patterns * pairs + shape.inducing * shape.columns;
  }
  LATENTSWEEP_PORTABLE Index tile_size() const { return 2 * shape.inducing * kTileStride; }
  LATENTSWEEP_PORTABLE bool tiles_are_shared() const { return shape.inducing <= kMostSharedPoints; }
  LATENTSWEEP_PORTABLE Index share_size() const { return (shape.inducing + 2) * shape.latents + 1; }
  LATENTSWEEP_PORTABLE Index pair(Index one, Index other) const {
    const Index m = one < other ? one : other;
    const Index strip = m / kStrip;
    const Index skipped = kStrip * strip * (strip + 1) / 2;
    return (strip * shape.inducing - skipped + one + other - m) * kStrip + m % kStrip;
  }

  LATENTSWEEP_PORTABLE Index problem(Index slot) const {
    return running == nullptr ? slot : running[slot];
  }
  LATENTSWEEP_PORTABLE bool skips(Index slot) const {
    return states != nullptr && states[problem(slot)].status != LbfgsStatus::running;
  }
  LATENTSWEEP_PORTABLE bool splits(Index slot) const {
    return split != 0 && !states[problem(slot)].exact;
  }
  LATENTSWEEP_PORTABLE double* parameters(Index slot) const {
    return all_parameters[problem(slot)];
  }
  LATENTSWEEP_PORTABLE const double* y(Index slot) const { return all_y[problem(slot)]; }
  LATENTSWEEP_PORTABLE ProblemConstants constants(Index slot) const {
    return all_constants[problem(slot)];
  }
  LATENTSWEEP_PORTABLE double lengthscale(Index slot, Index latent) const {
    return parameters(slot)[shape.lengthscale_offset() + latent];
  }
  LATENTSWEEP_PORTABLE double kernel_variance(Index slot) const {
    return parameters(slot)[shape.kernel_variance_offset()];
  }
  LATENTSWEEP_PORTABLE double precision(Index slot) const {
    return 1 / parameters(slot)[shape.noise_variance_offset()];
  }

  // Gives every array its memory: take(count) returns `count` numbers for each problem.
  template <class Take>
  void lay_out(Take take) {
    const auto [n, d, q, m] = shape;
    const auto after = [](PerProblem array, Index count) {
      return PerProblem{array.data == nullptr ? nullptr : array.data + count, array.stride};
    };
    all_y = take(n * d);
    gradient = take(shape.parameter_count());
    for (PerProblem* array : {&inverse1, &inverse2}) *array = take(n * q);
    w = take(n * padded_latents);
    z = take(m * padded_latents);
    psi1 = take(n * m);
    u = take((n + 1) * m);  // it is loaded a row ahead
    slab_sums = take(slabs * slab_size());
    moments = take(slabs * padded_latents * pairs);
    for (PerProblem* array : {&l, &kmm}) *array = take(square());
    r = take(patterns * square());
    a = take(patterns * square() + m * d);
    c = after(a, patterns * square());
    f_sum = take((1 + patterns) * square() + m * d);
    f = after(f_sum, square());
    h = after(f, patterns * square());
    large_tiles = take(tiles_are_shared() ? 0 : tiles * chunks() * tile_size());
    shares = take(tiles * share_size());
  }
};

// Leaves Ψ1 in `psi1`, each pattern's Ψ2 in `a`, Ψ1ᵀY in `c`, and Kmm in `kmm` and with its jitter
// in `l`. Plain work also gets its `moments`.
void compute_psi(const Stream& stream, const GplvmWork& work);

// The `moments` of other work. They wait for the slopes, which weigh the patterns of each row.
void compute_weighted_moments(const Stream& stream, const GplvmWork& work);

// From the Psi statistics to the bound, and its slopes with respect to them and to σ².
class BoundAlgebra {
 public:
  BoundAlgebra(const Stream& stream, const GplvmWork& work, const ObservedCells& cells);
  void run(const GplvmWork& work) const;
  // Whether that is one kernel of ours and no call of a library, so that a graph can hold it.
  bool is_one_kernel() const { return one_kernel_; }

  // An upper limit on what it allocates for each problem.
  static Index bytes(const GplvmShape& shape, Index patterns);

 private:
  // The same matrices of every slot, slot by slot.
  struct MatrixList {
    MatrixList(const Stream& stream, Index slots, PerProblem array,
               const std::vector<Index>& own_offsets);

    DeviceArray<Index> offsets;
    MatrixPointers pointers;
  };

  // Where a triangular solve finds its factors and its right-hand sides.
  struct Systems {
    MatrixList triangles;
    MatrixList targets;
    Index columns;
  };

  Systems by_kmm(const GplvmWork& work, PerProblem targets, Index count, Index columns) const;
  std::vector<Systems> by_pattern(const GplvmWork& work, const ObservedCells& cells) const;
  void solve(const GplvmWork& work, const Systems& systems, Side side, Transpose transpose) const;

  const Stream& stream_;
  bool one_kernel_;
  Blas blas_;
  Cholesky cholesky_;
  Systems l_a_and_c_, l_a_, l_f_and_h_, l_f_;
  std::vector<Systems> r_f_and_h_;  // the first lists each R once
};

// From those slopes to the rest of the gradient.
void compute_gradient(const Stream& stream, const GplvmWork& work);

// Feeds an evaluation at `work.all_parameters` to L-BFGS, and puts the next parameters there. Those
// of an accepted step go to `best`.
void advance_lbfgs(const Stream& stream, const GplvmWork& work, LbfgsState* states,
                   PerProblem vectors, PerProblem best, LbfgsLimit limit);

}  // namespace latentsweep::kernels::cuda
