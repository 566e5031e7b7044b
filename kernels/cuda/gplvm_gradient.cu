// The chain rule from the slopes of Ψ1, Ψ2 and Kmm to μ, S, Z, ℓ and v, in the terms of
// docs/kernels.md. A lane owns a row, with its w and its sums in registers, and the pairs pass by
// through shared memory. Each term of Ψ2 is recomputed once, in 2Q + 14 float64 operations.
//
// With E a term times its slope: g₁ = Ψ1·∂/∂Ψ1, g₂ = ∂/∂u = 2 Σₖ E and g_w = Σₘₖ E·(zₘ − zₖ)². With
// λ = ℓ², δ = μ − z, c₁ = a² Σₘ g₁δ², c₂ = b² Σₘ g₂δ² and t = Σₘ (ag₁ + bg₂), a row contributes
//   ∂/∂zₘ = δ(ag₁ + bg₂),   ∂/∂μ = −Σₘ ∂/∂zₘ,   ∂/∂S = c₂ + ½(c₁ − t − b²g_w),
//   ∂/∂λ = ½(c₁ + c₂ + (t + bg_w(1/λ + b))·S/λ),   ∂/∂log v = Σₘ (g₁ + g₂).
#include "kernels/cuda/gplvm_terms.cuh"

namespace latentsweep::kernels::cuda {
namespace {

constexpr int kStride = GplvmWork::kTileStride;
constexpr int kWarps = kTermThreads / kWarp;
static_assert(GplvmWork::kTileRows == kWarp && kWarps == kStrip);

// One tile of rows, and the kChunk latent dimensions from `first`.
template <int kChunk, bool kPlain, bool kSplit>
struct Tile {
  using Real = std::conditional_t<kSplit, float, double>;  // of the terms
  // Shared memory: the powers, a pair's gaps and slope for each thread, the warps' sums for a
  // strip, and last the tile.
  static constexpr int kSlopesAt = kPowers + kTermThreads * kChunk;
  static constexpr int kStripSumsAt = kSlopesAt + kTermThreads;
  static constexpr int kTileAt = kStripSumsAt + kTermThreads * kStrip;

  const GplvmWork& work;
  Index slot;
  Index top;
  int first;
  double* g1;  // M × kStride; holds u at first
  double* g2;
  double* shares;
  int order = work.shape.inducing;
  int rows = lesser<Index>(kWarp, work.shape.rows - top);
  int lane = threadIdx.x % kWarp;
  int warp = threadIdx.x / kWarp;
  Index row = top + lesser(lane, rows - 1);  // lanes past the last row repeat it

  static __device__ __forceinline__ Real* staged(int place) {
    return reinterpret_cast<Real*>(shared_memory<double>() + place);
  }

  __device__ __forceinline__ void load_u() const {
    const double* u = work.u[slot] + top * order;
    for (int i = threadIdx.x; i < kWarp * order; i += kTermThreads) {
      const int at = i % order * kStride + i / order;
      g1[at] = i < rows * order ? u[i] : 0;
      g2[at] = 0;
    }
  }

  // The strip from `strip` against 32 points from `left`. A pair counts for both of its orders.
  __device__ __forceinline__ void stage_pairs(int strip, int left) const {
    const int m = strip + threadIdx.x % kStrip;
    const int k = left + threadIdx.x / kStrip;
    if (k >= order) return;
    const int point = lesser(m, order - 1);
    const double* z = work.z[slot] + Index{first} * order;
#pragma unroll
    for (int q = 0; q < kChunk; ++q, z += order) {
      staged(kPowers)[threadIdx.x * kChunk + q] = (z[point] - z[k]) * (z[point] - z[k]);
    }
    const double slope = kPlain ? work.f[slot][Index{point} * order + k] : 1;
    staged(kSlopesAt)[threadIdx.x] = m > k ? 0 : (m == k ? slope : 2 * slope);
  }

  __device__ __forceinline__ double slope_of_patterns(int m, int k) const {
    const double* slopes = work.f[slot] + Index{k} * order + m;
    double slope = 0;
    for (Index g = 0; g < work.patterns; ++g) {
      if (work.observed[g * work.shape.rows + row] != 0) slope += slopes[g * work.square()];
    }
    return slope;
  }

  // Fills g₂, and leaves each warp's share of g_w where the gaps were. A warp alone adds to the
  // points whose number is its own, modulo four.
  __device__ __forceinline__ void sum_terms() const {
    double* shared = shared_memory<double>();
    Real w[kChunk];
    Real by_w[kChunk] = {};
#pragma unroll
    for (int q = 0; q < kChunk; ++q) w[q] = work.w[slot][row * work.padded_latents + first + q];
    for (int strip = 0; strip < order; strip += kStrip) {
      double u[kStrip];
      Real by_u[kStrip] = {};
#pragma unroll
      for (int j = 0; j < kStrip; ++j) u[j] = g1[lesser(strip + j, order - 1) * kStride + lane];
      for (int left = strip; left < order; left += kWarp) {
        stage_pairs(strip, left);
        __syncthreads();
        for (int k = left + warp; k < lesser(left + kWarp, order); k += kWarps) {
          const double partner_u = g1[k * kStride + lane];
          Real by_partner = kSplit ? 0 : g2[k * kStride + lane];
#pragma unroll
          for (int j = 0; j < kStrip; ++j) {
            const int pair = (k - left) * kStrip + j;
            const Real* gaps = staged(kPowers) + Index{pair} * kChunk;
            const auto point = bits_as<SplitPoint>(u[j]);
            const auto partner = bits_as<SplitPoint>(partner_u);
            Real exponent = kSplit ? Real(point.r + partner.r) : Real(u[j] + partner_u);
            Real slope = staged(kSlopesAt)[pair];
#pragma unroll
            for (int q = 0; q < kChunk; ++q) exponent += w[q] * gaps[q];
            if constexpr (!kPlain) {
              const int m = lesser(strip + j, order - 1);
              if (work.padded_latents > kChunk)
                exponent += exponent_outside(work, slot, row, m, k, first);
              slope *= slope_of_patterns(m, k);
            }
            if constexpr (kSplit) slope *= point.psi1 * partner.psi1;
            Real term = slope * (kSplit ? Real(growth(exponent)) : Real(exponential(exponent)));
            by_u[j] += term;
            by_partner += term;
            if constexpr (kSplit) term += slope;
#pragma unroll
            for (int q = 0; q < kChunk; ++q) by_w[q] += term * gaps[q];
          }
          g2[k * kStride + lane] = kSplit ? g2[k * kStride + lane] + by_partner : by_partner;
        }
#pragma unroll
        for (int j = 0; j < kStrip; ++j)
          shared[kStripSumsAt + j * kTermThreads + threadIdx.x] = by_u[j];
        __syncthreads();
      }
      if (strip + warp < order) g2[(strip + warp) * kStride + lane] += of_warps(kStripSumsAt, warp);
    }
#pragma unroll
    for (int q = 0; q < kChunk; ++q) shared[kPowers + q * kTermThreads + threadIdx.x] = by_w[q];
  }

  // In split precision, g₂ so far has only the corrections. This adds 2·Ψ1·(∂/∂Ψ2·Ψ1), in float64.
  __device__ __forceinline__ void add_products() const {
    const double inverse_variance = 1 / work.kernel_variance(slot);
    const double* psi1 = work.psi1[slot] + top * order;
    for (int i = threadIdx.x; i < kWarp * order; i += kTermThreads)
      g1[i % order * kStride + i / order] = i < rows * order ? psi1[i] * inverse_variance : 0;
    __syncthreads();
    for (int m = warp; m < order; m += kWarps) {
      const double* slopes = work.f[slot] + Index{m} * order;
      double sum = 0;
#pragma unroll 4
      for (int k = 0; k < order; ++k) sum += slopes[k] * g1[k * kStride + lane];
      g2[m * kStride + lane] += 2 * g1[m * kStride + lane] * sum;
    }
    __syncthreads();
  }

  // Adds up what the warps left for this lane's row.
  __device__ __forceinline__ double of_warps(int array, int entry) const {
    const double* sums = shared_memory<double>() + array + Index{entry} * kTermThreads + lane;
    double sum = 0;
#pragma unroll
    for (Index other = 0; other < kWarps; ++other) sum += sums[other * kWarp];
    return sum;
  }

  // g₁ = β²·Ψ1·YHᵀ, with eight rows of one point for a thread.
  __device__ __forceinline__ void fill_g1() const {
    constexpr int kOwnRows = 8;
    const int columns = work.shape.columns;
    const double precision = work.precision(slot);
    const double* y = work.y(slot) + top * columns;
    for (int i = threadIdx.x; i < order * (kWarp / kOwnRows); i += kTermThreads) {
      const int m = i % order;
      const int n = i / order * kOwnRows;
      const double* h = work.h[slot] + m;
      double sums[kOwnRows] = {};
      for (int d = 0; d < columns; ++d, h += order) {
#pragma unroll
        for (int j = 0; j < kOwnRows; ++j)
          sums[j] += *h * y[Index{lesser(n + j, rows - 1)} * columns + d];
      }
#pragma unroll
      for (int j = 0; j < kOwnRows; ++j) {
        const double psi1 = work.psi1[slot][(top + lesser(n + j, rows - 1)) * order + m];
        g1[m * kStride + n + j] = precision * precision * psi1 * sums[j];
      }
    }
  }

  // The warps share the latent dimensions. The slopes of −KL are added here.
  __device__ __forceinline__ void finish_rows() const {
    const GplvmShape& shape = work.shape;
    const auto share = [&](Index at, double value) {
      value = warp_sum(lane < rows ? value : 0);
      if (lane == 0) shares[order * shape.latents + at] = value;
    };
    for (int q = first + warp; q < lesser<Index>(first + kChunk, shape.latents); q += kWarps) {
      const Index at = row * shape.latents + q;
      const double mu = work.parameters(slot)[at];
      const double* z = work.z[slot] + Index{q} * order;
      double total[2] = {};
      double pull[2] = {};
      double spread[2] = {};
      for (int m = 0; m < order; ++m) {
        const double delta = mu - z[m];
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          const double g = (i == 0 ? g1 : g2)[m * kStride + lane];
          total[i] += g;
          pull[i] += g * delta;
          spread[i] += g * (delta * delta);
        }
      }
      const double s = work.parameters(slot)[shape.s_offset() + at];
      const double a = work.inverse1[slot][at];
      const double b = work.inverse2[slot][at];
      const double by_w = of_warps(kPowers, q - first);
      const double c1 = a * a * spread[0];
      const double c2 = b * b * spread[1];
      const double t = a * total[0] + b * total[1];
      if (lane < rows) {
        work.gradient[slot][at] = -a * pull[0] - b * pull[1] - mu;
        work.gradient[slot][shape.s_offset() + at] = c2 + 0.5 * (c1 - t - b * b * by_w + 1 / s - 1);
      }
      const double inverse_scale = 1 / (work.lengthscale(slot, q) * work.lengthscale(slot, q));
      share(q, 0.5 * (c1 + c2 + s * inverse_scale * (t + b * by_w * (inverse_scale + b))));
      share(shape.latents + q, 0.5 * (mu * mu + s - log(s) - 1));
      if (q == 0) share(2 * shape.latents, total[0] + total[1]);
    }
  }

  __device__ __forceinline__ void share_z() const {
    const Index latents = work.shape.latents;
    const int own = lesser<Index>(kChunk, latents - first);
    const double* parameters = work.parameters(slot);
    for (int i = threadIdx.x; i < order * own; i += kTermThreads) {
      const int m = i / own;
      const int q = first + i % own;
      const double z = parameters[work.shape.z_offset() + m * latents + q];
      double sum = 0;
      for (int n = 0; n < rows; ++n) {
        const Index at = (top + n) * latents + q;
        sum += (parameters[at] - z) * (work.inverse1[slot][at] * g1[m * kStride + n] +
                                       work.inverse2[slot][at] * g2[m * kStride + n]);
      }
      shares[m * latents + q] = sum;
    }
  }
};

template <int kChunk, bool kPlain, bool kSplit>
__global__ void __launch_bounds__(kTermThreads, kChunk <= 10 && kPlain ? 3 : 2)
    sum_row_gradients(const GplvmWork work, Index first) {
  using Own = Tile<kChunk, kPlain, kSplit>;
  const Index parts = work.tiles * work.chunks();
  const Index slot = (first + blockIdx.x) / parts;
  if (work.skips(slot) || work.splits(slot) != kSplit) return;
  const Index part = (first + blockIdx.x) % parts;
  const Index number = part % work.tiles;
  double* memory = work.tiles_are_shared() ? shared_memory<double>() + Own::kTileAt
                                           : work.large_tiles[slot] + part * work.tile_size();
  const Own tile{work,
                 slot,
                 number * kWarp,
                 static_cast<int>(part / work.tiles * kChunk),
                 memory,
                 memory + work.tile_size() / 2,
                 work.shares[slot] + number * work.share_size()};
  fill_powers();
  tile.load_u();
  __syncthreads();
  tile.sum_terms();
  if constexpr (kSplit) tile.add_products();
  tile.fill_g1();
  __syncthreads();
  tile.finish_rows();
  tile.share_z();
}

template <int kChunk, bool kPlain, bool kSplit = false>
void launch_sum_row_gradients(const Stream& stream, const GplvmWork& work) {
  const GplvmShape& shape = work.shape;
  const Index term = (kPlain ? 2 : 3) * work.padded_latents + work.patterns + 14;
  const Index row = work.pairs * term + shape.inducing * (shape.columns + 12 * work.chunk);
  const Index shared =
      Tile<kChunk, kPlain, kSplit>::kTileAt + (work.tiles_are_shared() ? work.tile_size() : 0);
  launch_bounded(stream, sum_row_gradients<kChunk, kPlain, kSplit>,
                 {work.slots * work.tiles * work.chunks(), kWarp * row, kTermThreads,
                  shared * Index{sizeof(double)}},
                 work);
}

// Adds `count` arrays of `size` numbers into the first. `sharers` warps split each sum.
__global__ void add_parts(const GplvmWork work, const PerProblem parts, Index count, Index size,
                          int sharers) {
  const Index slot = blockIdx.x;
  if (work.skips(slot)) return;
  const int width = kBlock / sharers;
  const int sharer = threadIdx.x / width;
  double* sums = shared_memory<double>();
  for (Index left = Index{blockIdx.y} * width; left < size; left += Index{gridDim.y} * width) {
    const Index i = left + threadIdx.x % width;
    double sum = 0;
#pragma unroll 8
    for (Index part = i < size ? sharer : count; part < count; part += sharers) {
      sum += parts[slot][part * size + i];
    }
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (sharer == 0 && i < size) {
      for (int other = 1; other < sharers; ++other) sum += sums[other * width + threadIdx.x];
      parts[slot][i] = sum;
    }
    __syncthreads();
  }
}

void launch_add_parts(const Stream& stream, const GplvmWork& work, PerProblem parts, Index count) {
  if (count == 1) return;
  constexpr Index kFewParts = 32;
  const Index size = parts.stride / count;
  const int sharers = count <= kFewParts ? 1 : kBlock / kWarp;
  LaunchShape shape = over_items(work.slots, 4 * size * sharers);
  shape.shared_bytes = kBlock * sizeof(double);
  launch(stream, add_parts, shape, work, parts, count, size, sharers);
}

// A block for each latent dimension. With G = Kmm·∂/∂Kmm, and T a pair's moment times its slope:
//   ∂/∂zₘ = Σₖ (4T − 2G/λ)(zₘ − zₖ),   ∂/∂λ = ½ Σ G·(zₘ − zₖ)²/λ²,   ∂/∂log v = Σ G.
// The first block also finishes v, which ψ0 depends on, and the bound.
__global__ void __launch_bounds__(kTermThreads, 4)
    finish_gradient(const GplvmWork work, Index first) {
  const GplvmShape& shape = work.shape;
  const Index slot = (first + blockIdx.x) / shape.latents;
  if (work.skips(slot)) return;
  const Index q = (first + blockIdx.x) % shape.latents;
  const Index order = shape.inducing;
  const double* z = work.z[slot] + q * order;
  const double* moments = work.moments[slot] + q * work.pairs;
  const double* shares = work.shares[slot];
  const double lengthscale = work.lengthscale(slot, q);
  const double inverse_scale = 1 / (lengthscale * lengthscale);
  double* gradient = work.gradient[slot];
  double spread = 0;
  double total = 0;
  for (Index m = threadIdx.x; m < order; m += kTermThreads) {
    double pull = shares[m * shape.latents + q];
#pragma unroll 4
    for (Index k = 0; k < order; ++k) {
      const double g = work.f_sum[slot][k * order + m];
      const double slope = work.plain != 0 ? work.f[slot][k * order + m] : 1;
      const double gap = z[m] - z[k];
      pull += (4 / kExponentUnit * slope * moments[work.pair(m, k)] - 2 * g * inverse_scale) * gap;
      spread += g * (gap * inverse_scale) * (gap * inverse_scale);
      total += g;
    }
    gradient[shape.z_offset() + m * shape.latents + q] = pull;
  }
  spread = block_sum(spread);
  total = block_sum(total);
  if (threadIdx.x != 0) return;
  shares += order * shape.latents;
  gradient[shape.lengthscale_offset() + q] = lengthscale * (2 * shares[q] + spread);
  if (q != 0) return;
  gradient[shape.kernel_variance_offset()] =
      (total + shares[2 * shape.latents]) / work.kernel_variance(slot) -
      0.5 * work.precision(slot) * work.cells;
  double kl = 0;
  for (Index i = 0; i < shape.latents; ++i) kl += shares[shape.latents + i];
  work.values[slot] = {work.values[slot].elbo - kl, kl};
}

}  // namespace

void compute_gradient(const Stream& stream, const GplvmWork& work) {
  if (work.plain != 0) {
    with_chunk(work, [&](auto chunk) {
      launch_sum_row_gradients<decltype(chunk)::value, true>(stream, work);
      if (work.split != 0)
        launch_sum_row_gradients<decltype(chunk)::value, true, true>(stream, work);
    });
  } else {
    launch_sum_row_gradients<GplvmWork::kUsualChunk, false>(stream, work);
    compute_weighted_moments(stream, work);
  }
  launch_add_parts(stream, work, work.moments, work.slabs);
  launch_add_parts(stream, work, work.shares, work.tiles);
  launch_bounded(
      stream, finish_gradient,
      {work.slots * work.shape.latents, 10 * work.square(), kTermThreads, kBlockSumBytes}, work);
}

}  // namespace latentsweep::kernels::cuda
