// The Psi statistics, in the terms of docs/kernels.md. A thread owns two pairs of inducing points,
// with their gaps and sums in registers, and a slab's rows pass by through shared memory. So no sum
// crosses threads, and a term costs 2Q + 12 float64 operations with the moments of the gradient.
#include "kernels/cuda/gplvm_terms.cuh"

namespace latentsweep::kernels::cuda {
namespace {

constexpr int kOwnPairs = 2;
constexpr int kOwnColumns = 8;  // of Ψ1ᵀY
constexpr int kStagedRows = 64;
constexpr int kTileRows = GplvmWork::kTileRows;

__global__ void prepare_inducing_points(const GplvmWork work) {
  const Index slot = blockIdx.x;
  if (work.skips(slot)) return;
  const Index latents = work.shape.latents;
  const Index order = work.shape.inducing;
  const double* z = work.parameters(slot) + work.shape.z_offset();
  for (Index i = first_item(); i < work.padded_latents * order; i += item_stride()) {
    work.z[slot][i] = i / order < latents ? z[i % order * latents + i / order] : 0;
    if (i < order) work.u[slot][work.shape.rows * order + i] = 0;  // `sum_pairs` loads a row ahead
  }
  for (Index i = first_item(); i < work.square(); i += item_stride()) {
    const Index m = i % order;
    const Index k = i / order;
    double distance = 0;
    for (Index q = 0; q < latents; ++q) {
      const double gap = (z[m * latents + q] - z[k * latents + q]) / work.lengthscale(slot, q);
      distance += gap * gap;
    }
    const double value = work.kernel_variance(slot) * exp(-0.5 * distance);
    work.kmm[slot][i] = value;
    work.l[slot][i] = value + (m == k ? work.constants(slot).jitter : 0);
  }
}

// A block for each tile of rows, and four neighbouring threads for each row.
__global__ void __launch_bounds__(kTermThreads, 4) prepare_rows(const GplvmWork work, Index first) {
  constexpr int kSharers = kTermThreads / kTileRows;
  const Index slot = (first + blockIdx.x) / work.tiles;
  if (work.skips(slot)) return;
  const Index top = (first + blockIdx.x) % work.tiles * kTileRows;
  const int rows = lesser<Index>(kTileRows, work.shape.rows - top);
  const int latents = work.shape.latents;
  const int order = work.shape.inducing;
  const double* mu = work.parameters(slot) + top * latents;
  double* inverse1 = work.inverse1[slot] + top * latents;
  double* inverse2 = work.inverse2[slot] + top * latents;
  double* logs = shared_memory<double>();

  double log1 = 0;
  double log2 = 0;
  const int row = threadIdx.x / kSharers;
  for (int q = threadIdx.x % kSharers; q < work.padded_latents && row < rows; q += kSharers) {
    double w = 0;
    if (q < latents) {
      const int at = row * latents + q;
      const double scale = work.lengthscale(slot, q) * work.lengthscale(slot, q);
      const double s = mu[work.shape.s_offset() + at];
      const double ratio = s / scale;
      inverse1[at] = 1 / (scale + s);
      inverse2[at] = 1 / (scale + 2 * s);
      w = -0.5 * kExponentUnit * ratio * inverse2[at];
      log1 += log1p(ratio);
      log2 += 0.5 * log1p(2 * ratio);
    }
    work.w[slot][(top + row) * work.padded_latents + q] = w;
  }
  for (int distance = 1; distance < kSharers; distance *= 2) {
    log1 += __shfl_xor_sync(kWholeWarp, log1, distance);
    log2 += __shfl_xor_sync(kWholeWarp, log2, distance);
  }
  if (threadIdx.x % kSharers == 0) {
    logs[row] = log1;
    // Plain kernels never read the mask: a row without cells gets terms that vanish.
    const bool absent = work.plain != 0 && row < rows && work.observed[top + row] == 0;
    logs[kTileRows + row] = absent ? 1e6 : log2;
  }
  __syncthreads();

  const double variance = work.kernel_variance(slot);
  const bool split = work.splits(slot);
  for (int i = threadIdx.x; i < rows * order; i += kTermThreads) {
    const int n = i / order;
    const double* z = work.z[slot] + i % order;
    double distance1 = logs[n];
    double distance2 = logs[kTileRows + n];
    for (int at = n * latents; at < (n + 1) * latents; ++at, z += order) {
      const double delta = mu[at] - *z;
      distance1 += delta * delta * inverse1[at];
      distance2 += delta * delta * inverse2[at];
    }
    const double psi1 = exp(-0.5 * distance1);
    work.psi1[slot][top * order + i] = variance * psi1;
    work.u[slot][top * order + i] =
        split ? bits_as<double>(
                    SplitPoint{static_cast<float>(-0.5 * kExponentUnit * (distance2 - distance1)),
                               static_cast<float>(psi1)})
              : -0.5 * kExponentUnit * distance2;
  }
}

// What a pass adds up for each pair.
enum class Sums {
  plain,     // Ψ2 and the moments
  split,     // the same in split precision
  patterns,  // Ψ2 of as many patterns as a chunk is long
  weighted,  // the moments of one chunk, each term times its slope
};

// A slab's blocks: those of the pairs, once for each group of sums, and then those of Ψ1ᵀY.
struct SlabBlocks {
  __host__ __device__ SlabBlocks(const GplvmWork& work, Sums sums)
      : of_group(divide_up(work.pairs, Index{kOwnPairs} * kTermThreads)),
        of_pairs(of_group *
                 (sums == Sums::weighted ? work.chunks() : divide_up(work.patterns, work.chunk))),
        all(of_pairs) {
    const Index threads = work.shape.inducing * divide_up(work.shape.columns, kOwnColumns);
    if (sums != Sums::weighted) all += divide_up(threads, kTermThreads);
  }

  Index of_group;
  Index of_pairs;
  Index all;
};

struct Slab {
  Index slot;
  Index number;
  Index top;
  int rows;
};

__device__ __forceinline__ void project_data(const GplvmWork& work, const Slab& slab, Index item) {
  const Index order = work.shape.inducing;
  const Index columns = work.shape.columns;
  const Index left = item / order * kOwnColumns;
  if (left >= columns) return;
  const int own = lesser<Index>(kOwnColumns, columns - left);
  const double* psi1 = work.psi1[slab.slot] + slab.top * order + item % order;
  const double* y = work.y(slab.slot) + slab.top * columns + left;
  double sums[kOwnColumns] = {};
#pragma unroll 4
  for (int n = 0; n < slab.rows; ++n, psi1 += order, y += columns) {
#pragma unroll
    for (int d = 0; d < kOwnColumns; ++d) sums[d] += *psi1 * (d < own ? y[d] : 0);
  }
  double* out = work.slab_sums[slab.slot] + slab.number * work.slab_size() +
                work.patterns * work.pairs + left * order + item % order;
#pragma unroll
  for (int d = 0; d < kOwnColumns; ++d) {
    if (d < own) out[d * order] = sums[d];
  }
}

// The points of the pairs from `first`. Those past the edge repeat the last point, and go unread.
struct OwnPairs {
  __device__ OwnPairs(int order, Index first) {
    int top = 0;
    Index entry = first / kStrip;
    for (; top + kStrip < order && entry >= order - top; top += kStrip) entry -= order - top;
    k = lesser<Index>(top + entry, order - 1);
#pragma unroll
    for (int p = 0; p < kOwnPairs; ++p) m[p] = lesser<int>(top + first % kStrip + p, order - 1);
  }

  int m[kOwnPairs] = {};
  int k;
};

// `group` is the first pattern or latent dimension that the sums are for.
template <int kChunk, Sums kSums>
__device__ __forceinline__ void sum_pairs(const GplvmWork& work, const Slab& slab, Index first_pair,
                                          int group) {
  const Index slot = slab.slot;
  const int order = work.shape.inducing;
  const int first_latent = kSums == Sums::weighted ? group : 0;
  const OwnPairs own(order, first_pair);
  double gaps[kOwnPairs][kChunk];
#pragma unroll
  for (int q = 0; q < kChunk; ++q) {
    const double* z = work.z[slot] + Index{first_latent + q} * order;
#pragma unroll
    for (int p = 0; p < kOwnPairs; ++p) {
      gaps[p][q] = (z[own.m[p]] - z[own.k]) * (z[own.m[p]] - z[own.k]);
    }
  }

  double* staged_w = shared_memory<double>() + kPowers;
  double* staged_mask = staged_w + Index{kStagedRows} * kChunk;
  double totals[kOwnPairs] = {};
  double sums[kOwnPairs][kChunk] = {};
  const double* u = work.u[slot] + slab.top * order;
  const double* own_u[] = {u + own.m[0], u + own.m[1], u + own.k};
  double next[] = {*own_u[0], *own_u[1], *own_u[2]};  // loaded a row ahead
  fill_powers();
  for (int done = 0; done < slab.rows; done += kStagedRows) {
    const Index top = slab.top + done;
    const int rows = lesser(slab.rows - done, int{kStagedRows});
    __syncthreads();
    for (int i = threadIdx.x; i < rows * kChunk; i += kTermThreads) {
      const Index row = top + i / kChunk;
      staged_w[i] = work.w[slot][row * work.padded_latents + first_latent + i % kChunk];
      if constexpr (kSums == Sums::patterns) {
        const Index pattern = lesser<Index>(group + i % kChunk, work.patterns - 1);
        staged_mask[i] = work.observed[pattern * work.shape.rows + row];
      }
    }
    __syncthreads();
    if (first_pair >= work.pairs) continue;
    for (int n = 0; n < rows; ++n) {
      double terms[] = {next[0] + next[2], next[1] + next[2]};
#pragma unroll
      for (int i = 0; i <= kOwnPairs; ++i) next[i] = *(own_u[i] += order);
      const double* w = staged_w + Index{n} * kChunk;
      const double* factors = kSums == Sums::patterns ? staged_mask + Index{n} * kChunk : w;
#pragma unroll
      for (int p = 0; p < kOwnPairs; ++p) {
#pragma unroll
        for (int q = 0; q < kChunk; ++q) terms[p] += w[q] * gaps[p][q];
        if (kSums != Sums::plain && work.padded_latents > kChunk) {
          terms[p] += exponent_outside(work, slot, top + n, own.m[p], own.k, first_latent);
        }
        terms[p] = exponential(terms[p]);
        if constexpr (kSums == Sums::weighted) {
          const double* slopes = work.f[slot] + Index{own.k} * order + own.m[p];
          double slope = 0;
          for (Index g = 0; g < work.patterns; ++g) {
            if (work.observed[g * work.shape.rows + top + n] != 0)
              slope += slopes[g * work.square()];
          }
          terms[p] *= slope;
        }
        totals[p] += terms[p];
#pragma unroll
        for (int q = 0; q < kChunk; ++q) sums[p][q] += terms[p] * factors[q];
      }
    }
  }
  if (first_pair >= work.pairs) return;

  double* psi2 = work.slab_sums[slot] + slab.number * work.slab_size() + first_pair;
  double* moments =
      work.moments[slot] + slab.number * work.padded_latents * work.pairs + first_pair;
#pragma unroll
  for (int p = 0; p < kOwnPairs; ++p) {
    if constexpr (kSums == Sums::plain) psi2[p] = totals[p];
#pragma unroll
    for (int q = 0; q < kChunk; ++q) {
      if constexpr (kSums != Sums::patterns) {
        moments[(group + q) * work.pairs + p] = sums[p][q];
      } else if (group + q < work.patterns) {
        psi2[(group + q) * work.pairs + p] = sums[p][q];
      }
    }
  }
}

// As `Sums::plain`, with one float64 operation for a term. The float32 sums move to float64 after
// each stage of rows.
template <int kChunk>
__device__ __forceinline__ void sum_split_pairs(const GplvmWork& work, const Slab& slab,
                                                Index first_pair) {
  const Index slot = slab.slot;
  const int order = work.shape.inducing;
  const OwnPairs own(order, first_pair);
  float gaps[kOwnPairs][kChunk];
#pragma unroll
  for (int q = 0; q < kChunk; ++q) {
    const double* z = work.z[slot] + Index{q} * order;
#pragma unroll
    for (int p = 0; p < kOwnPairs; ++p)
      gaps[p][q] = (z[own.m[p]] - z[own.k]) * (z[own.m[p]] - z[own.k]);
  }
  auto* staged_w = shared_memory<float>();
  double products[kOwnPairs] = {};
  double corrections[kOwnPairs] = {};
  double moments[kOwnPairs][kChunk] = {};
  const double* u = work.u[slot] + slab.top * order;
  const double* psi1 = work.psi1[slot] + slab.top * order;
  for (int done = 0; done < slab.rows; done += kStagedRows) {
    const int rows = lesser(slab.rows - done, int{kStagedRows});
    __syncthreads();
    for (int i = threadIdx.x; i < rows * kChunk; i += kTermThreads)
      staged_w[i] = work.w[slot][(slab.top + done) * kChunk + i];
    __syncthreads();
    if (first_pair >= work.pairs) continue;
    float totals[kOwnPairs] = {};
    float sums[kOwnPairs][kChunk] = {};
#pragma unroll 2
    for (int n = 0; n < rows; ++n, u += order, psi1 += order) {
      const float* w = staged_w + Index{n} * kChunk;
      const auto partner = bits_as<SplitPoint>(u[own.k]);
#pragma unroll
      for (int p = 0; p < kOwnPairs; ++p) {
        products[p] += psi1[own.m[p]] * psi1[own.k];
        const auto point = bits_as<SplitPoint>(u[own.m[p]]);
        float x = point.r + partner.r;
#pragma unroll
        for (int q = 0; q < kChunk; ++q) x += w[q] * gaps[p][q];
        const float product = point.psi1 * partner.psi1;
        const float correction = product * growth(x);
        totals[p] += correction;
#pragma unroll
        for (int q = 0; q < kChunk; ++q) sums[p][q] += (product + correction) * w[q];
      }
    }
#pragma unroll
    for (int p = 0; p < kOwnPairs; ++p) {
      corrections[p] += totals[p];
#pragma unroll
      for (int q = 0; q < kChunk; ++q) moments[p][q] += sums[p][q];
    }
  }
  if (first_pair >= work.pairs) return;
  const double variance = work.kernel_variance(slot);
#pragma unroll
  for (int p = 0; p < kOwnPairs; ++p) {
    work.slab_sums[slot][slab.number * work.slab_size() + first_pair + p] =
        products[p] / (variance * variance) + corrections[p];
#pragma unroll
    for (int q = 0; q < kChunk; ++q)
      work.moments[slot][(slab.number * kChunk + q) * work.pairs + first_pair + p] = moments[p][q];
  }
}

template <int kChunk, Sums kSums>
__global__ void __launch_bounds__(kTermThreads, kChunk <= 10 && kSums == Sums::plain ? 3 : 2)
    sum_psi2(const GplvmWork work, Index first) {
  const SlabBlocks blocks(work, kSums);
  const Index part = (first + blockIdx.x) % blocks.all;
  const Index number = (first + blockIdx.x) / blocks.all;
  const Index top = number % work.slabs * work.slab_rows;
  const Slab slab{number / work.slabs, number % work.slabs, top,
                  static_cast<int>(lesser(work.slab_rows, work.shape.rows - top))};
  if (work.skips(slab.slot) || work.splits(slab.slot) != (kSums == Sums::split)) return;
  const Index first_pair = (part % blocks.of_group * kTermThreads + threadIdx.x) * kOwnPairs;
  if (part >= blocks.of_pairs) {
    project_data(work, slab, (part - blocks.of_pairs) * kTermThreads + threadIdx.x);
  } else if constexpr (kSums == Sums::split) {
    sum_split_pairs<kChunk>(work, slab, first_pair);
  } else {
    sum_pairs<kChunk, kSums>(work, slab, first_pair, part / blocks.of_group * kChunk);
  }
}

template <int kChunk, Sums kSums>
void launch_sum_psi2(const Stream& stream, const GplvmWork& work) {
  const Index term = 3 * work.padded_latents + (kSums == Sums::weighted ? work.patterns : 0) + 12;
  launch_bounded(stream, sum_psi2<kChunk, kSums>,
                 {work.slots * work.slabs * SlabBlocks(work, kSums).all,
                  work.slab_rows * kTermThreads * kOwnPairs * term, kTermThreads,
                  (kPowers + 2 * kStagedRows * kChunk) * Index{sizeof(double)}},
                 work);
}

__global__ void add_slabs(const GplvmWork work) {
  const Index slot = blockIdx.x;
  if (work.skips(slot)) return;
  const Index order = work.shape.inducing;
  const Index squares = work.patterns * work.square();
  const double variance = work.kernel_variance(slot);
  for (Index i = first_item(); i < work.a.stride; i += item_stride()) {
    const double* sums =
        work.slab_sums[slot] +
        (i < squares ? i / work.square() * work.pairs + work.pair(i % order, i / order % order)
                     : i - squares + work.patterns * work.pairs);
    double sum = 0;
#pragma unroll 8
    for (Index slab = 0; slab < work.slabs; ++slab) sum += sums[slab * work.slab_size()];
    work.a[slot][i] = i < squares ? variance * variance * sum : sum;
  }
}

}  // namespace

void compute_psi(const Stream& stream, const GplvmWork& work) {
  const GplvmShape& shape = work.shape;
  launch(stream, prepare_inducing_points, over_items(work.slots, work.square()), work);
  launch_bounded(
      stream, prepare_rows,
      {work.slots * work.tiles, kTileRows * (shape.inducing + 40) * (4 * shape.latents + 20),
       kTermThreads, Index{sizeof(double)} * 2 * kTileRows},
      work);
  if (work.plain != 0) {
    with_chunk(work, [&](auto chunk) {
      launch_sum_psi2<decltype(chunk)::value, Sums::plain>(stream, work);
      if (work.split != 0) launch_sum_psi2<decltype(chunk)::value, Sums::split>(stream, work);
    });
  } else {
    launch_sum_psi2<GplvmWork::kUsualChunk, Sums::patterns>(stream, work);
  }
  launch(stream, add_slabs, over_items(work.slots, work.a.stride), work);
}

void compute_weighted_moments(const Stream& stream, const GplvmWork& work) {
  launch_sum_psi2<GplvmWork::kUsualChunk, Sums::weighted>(stream, work);
}

}  // namespace latentsweep::kernels::cuda
