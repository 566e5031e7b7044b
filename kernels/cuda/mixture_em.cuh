// EM from one start, by one block. Rows pass in tiles, a thread for each.
//
// Each row is extended to z = (1, x), so that one triangle of moments Σ r·z zᵀ holds a component's
// mass, mean and covariance, and a second, W, takes z to its whitened distance from the mean. A
// tied or pooled mixture is a full one whose covariances are drawn to their mean.
#pragma once

#include <cstdint>

#include "kernels/cuda/device.cuh"
#include "kernels/mixture.hpp"
#include "kernels/shared/triangle.hpp"

namespace latentsweep::kernels::cuda {

inline constexpr int kMixtureThreads = 128;

// Components go in fours, so that each value of z that is loaded serves four multiply-adds.
inline constexpr int kTogether = 4;
struct alignas(16) Four {
  double of[kTogether];
};

// One start. Triangles are packed row by row, with the components of an entry side by side.
struct MixtureJob {
  static constexpr int kTileStride = kMixtureThreads + 1;  // a column meets every bank

  MixtureShape shape;
  double ridge;
  bool tile_is_shared;
  const double* points;
  std::int32_t* clusters;  // the start, and then the last E-step's
  double* memory;          // `numbers()` of them, zeroed

  LATENTSWEEP_PORTABLE Index size() const { return shape.dimensions + 1; }
  LATENTSWEEP_PORTABLE Index padded() const { return round_up(shape.components, kTogether); }
  LATENTSWEEP_PORTABLE bool correlated() const {
    return shape.covariance != Covariance::diagonal && shape.covariance != Covariance::spherical;
  }
  // The moments that matter: all, or the first column and the diagonal.
  LATENTSWEEP_PORTABLE Index entries() const {
    return correlated() ? triangle(size()) : 2 * size() - 1;
  }
  LATENTSWEEP_PORTABLE Index triangle_numbers() const { return triangle(size()) * padded(); }
  LATENTSWEEP_PORTABLE Index tile_numbers() const { return (size() + padded()) * kTileStride; }
  LATENTSWEEP_PORTABLE Index probabilities_offset() const {
    return 2 * triangle_numbers() + padded();
  }
  LATENTSWEEP_PORTABLE Index numbers() const {
    return round_up(probabilities_offset() + shape.rows + (tile_is_shared ? 0 : tile_numbers()),
                    kTogether);
  }
};

// All that a start carries from one launch to the next, beside its memory. It begins as zeros.
struct MixtureProgress {
  double log_likelihood;
  double sum;  // of the log densities of this pass's rows so far
  Index row;
  int step;  // pass 0 only gathers the start's moments
  int finished;
};

class BlockEm {
 public:
  __device__ explicit BlockEm(const MixtureJob& job)
      : job_(job),
        size_(job.size()),
        count_(job.shape.components),
        padded_(job.padded()),
        moments_(job.memory),
        whitening_(moments_ + job.triangle_numbers()),
        offsets_(whitening_ + job.triangle_numbers()),
        probabilities_(job.memory + job.probabilities_offset()),
        tile_(job.tile_is_shared ? shared_memory<double>() + kBlockSumBytes / sizeof(double)
                                 : probabilities_ + job.shape.rows) {}

  // Takes one tile, and an M-step where that ends a pass. Returns roughly the multiply-adds spent.
  __device__ Index advance(MixtureProgress& progress) const {
    constexpr Index kExponential = 40;
    const int rows = lesser<Index>(kMixtureThreads, job_.shape.rows - progress.row);
    const Index row = progress.row + threadIdx.x;
    double density = 0;
    if (static_cast<int>(threadIdx.x) < rows) {
      load_row(row);
      if (progress.step == 0) {
        for (int k = 0; k < padded_; ++k) share(k, threadIdx.x) = k == job_.clusters[row] ? 1 : 0;
      } else {
        measure_row();
        density = share_row(row);
      }
    }
    progress.sum += block_sum(density);
    add_moments(rows);
    __syncthreads();
    progress.row += rows;
    const Index spent = Index{padded_} * kMixtureThreads * (2 * job_.entries() + kExponential);
    if (progress.row < job_.shape.rows) return spent;

    const double likelihood = progress.sum / job_.shape.rows;
    const bool settled =
        progress.step > 1 && fabs(likelihood - progress.log_likelihood) < kMixtureTolerance;
    progress = {likelihood, 0, 0, progress.step + 1,
                settled || progress.step == kMixtureSteps ? 1 : 0};
    if (progress.finished == 0) maximise();
    return spent + job_.triangle_numbers() * size_;
  }

 private:
  __device__ double& z(int i, unsigned n) const {
    return tile_[Index{i} * MixtureJob::kTileStride + n];
  }
  __device__ double& share(int k, unsigned n) const { return z(size_ + k, n); }
  __device__ Index at(int i, int j, int k) const { return (triangle(i) + j) * padded_ + k; }
  __device__ double& moment(int i, int j, int k) const { return moments_[at(i, j, k)]; }
  __device__ double& weight(int i, int j, int k) const { return whitening_[at(i, j, k)]; }
  __device__ double mass(int k) const { return moment(0, 0, k) + kLeastMass; }
  // In row i, the first column after 0 that is used.
  __device__ int first_column(int i) const { return job_.correlated() ? 1 : i; }

  __device__ void load_row(Index row) const {
    z(0, threadIdx.x) = 1;
    for (int i = 1; i < size_; ++i) z(i, threadIdx.x) = job_.points[row * (size_ - 1) + i - 1];
  }

  // The weighted log density of this thread's row under each component.
  __device__ void measure_row() const {
    for (int k = 0; k < padded_; k += kTogether) {
      Four squares{};
      for (int i = 1; i < size_; ++i) {
        Four whitened = reinterpret_cast<const Four&>(weight(i, 0, k));
        for (int j = first_column(i); j <= i; ++j) {
          const Four weights = reinterpret_cast<const Four&>(weight(i, j, k));
          const double value = z(j, threadIdx.x);
          for (int c = 0; c < kTogether; ++c) whitened.of[c] += weights.of[c] * value;
        }
        for (int c = 0; c < kTogether; ++c) squares.of[c] += whitened.of[c] * whitened.of[c];
      }
      // The padding's weights and offsets are 0, and so are its shares.
      for (int c = 0; c < kTogether; ++c) {
        share(k + c, threadIdx.x) = offsets_[k + c] - 0.5 * squares.of[c];
      }
    }
  }

  // Turns those into responsibilities, and returns the row's log density.
  __device__ double share_row(Index row) const {
    const unsigned n = threadIdx.x;
    int best = 0;
    for (int k = 1; k < count_; ++k) best = share(k, n) > share(best, n) ? k : best;
    const double top = share(best, n);
    double total = 0;
    for (int k = 0; k < count_; ++k) {
      const double relative = share(k, n) - top;
      share(k, n) = relative > kNegligibleLogDensity ? exp(relative) : 0;
      total += share(k, n);
    }
    const double probability = 1 / total;
    for (int k = 0; k < count_; ++k) share(k, n) *= probability;
    job_.clusters[row] = best;
    probabilities_[row] = probability;
    return top + log(total);
  }

  // A thread sums one entry of four components over the tile's rows, in order.
  __device__ void add_moments(int rows) const {
    const Index entries = job_.entries();
    for (Index item = threadIdx.x; item < entries * (padded_ / kTogether);
         item += kMixtureThreads) {
      const int k = item / entries * kTogether;
      const int entry = item % entries;
      int i = entry < size_ ? entry : entry - size_ + 1;
      int j = entry < size_ ? 0 : i;
      if (job_.correlated()) {
        for (i = 0, j = entry; j > i; j -= i) ++i;
      }
      Four sums{};
      for (int n = 0; n < rows; ++n) {
        const double product = z(i, n) * z(j, n);
        for (int c = 0; c < kTogether; ++c) sums.of[c] += product * share(k + c, n);
      }
      for (int c = 0; c < kTogether; ++c) moment(i, j, k + c) += sums.of[c];
    }
  }

  // The M-step is a small part of the work. Unrolled, its loops would take most of the registers.

  // Calls body(i, k) for the rows from `first` of each component's triangles, and is a barrier.
  template <class Body>
  __device__ void for_each_row(int first, Body body) const {
    for (Index item = threadIdx.x; item < Index{size_ - first} * count_; item += kMixtureThreads) {
      body(first + static_cast<int>(item / count_), static_cast<int>(item % count_));
    }
    __syncthreads();
  }

  // Leaves each covariance, without the ridge, in place of the second moments.
  __device__ void form_covariances() const {
    for_each_row(1, [&](int i, int k) {
      const double inverse_mass = 1 / mass(k);
      const double mean = moment(i, 0, k) * inverse_mass;
#pragma unroll 1
      for (int j = first_column(i); j <= i; ++j) {
        moment(i, j, k) = (moment(i, j, k) - mean * moment(j, 0, k)) * inverse_mass;
      }
    });
    const bool tied = job_.shape.covariance == Covariance::tied;
    if (tied || job_.shape.covariance == Covariance::pooled) {
      // Row i has a column for each of up to i threads.
      for_each_row(1, [&](int i, int first) {
#pragma unroll 1
        for (int j = 1 + first; j <= i; j += count_) {
          double scatter = 0;
          double total = 0;
#pragma unroll 1
          for (int k = 0; k < count_; ++k) {
            scatter += mass(k) * moment(i, j, k);
            total += mass(k);
          }
#pragma unroll 1
          for (int k = 0; k < count_; ++k) {
            const double own = tied ? 0 : mass(k) / (mass(k) + kPooledRows);
            moment(i, j, k) = own * moment(i, j, k) + (1 - own) * (scatter / total);
          }
        }
      });
    } else if (job_.shape.covariance == Covariance::spherical) {
      for_each_row(size_ - 1, [&](int /*row*/, int k) {
        double trace = 0;
#pragma unroll 1
        for (int i = 1; i < size_; ++i) trace += moment(i, i, k);
#pragma unroll 1
        for (int i = 1; i < size_; ++i) moment(i, i, k) = trace / (size_ - 1);
      });
    }
  }

  // Turns the moments into W and the offsets, and clears them. W starts as (−mean, I). Gaussian
  // elimination, done to it too, leaves the variances of uncorrelated coordinates on the diagonal.
  __device__ void maximise() const {
    constexpr double kLogTwoPi = 1.8378770664093454836;
    form_covariances();
    for_each_row(1, [&](int i, int k) {
      moment(i, i, k) += job_.ridge;
      weight(i, 0, k) = -moment(i, 0, k) / mass(k);
#pragma unroll 1
      for (int j = first_column(i); j <= i; ++j) weight(i, j, k) = j == i ? 1 : 0;
    });
    for (int pivot = 1; job_.correlated() && pivot + 1 < size_; ++pivot) {
      for_each_row(pivot + 1, [&](int i, int k) {
        const double factor = moment(i, pivot, k) / moment(pivot, pivot, k);
#pragma unroll 1
        for (int j = 0; j <= pivot; ++j) weight(i, j, k) -= factor * weight(pivot, j, k);
#pragma unroll 1
        for (int j = pivot + 1; j <= i; ++j) moment(i, j, k) -= factor * moment(j, pivot, k);
      });
    }
    for_each_row(0, [&](int i, int k) {
      if (i > 0) {
        const double scale = 1 / sqrt(moment(i, i, k));
        weight(i, 0, k) *= scale;
#pragma unroll 1
        for (int j = first_column(i); j <= i; ++j) weight(i, j, k) *= scale;
        return;
      }
      double offset = log(mass(k) / job_.shape.rows);
#pragma unroll 1
      for (int j = 1; j < size_; ++j) offset -= 0.5 * (log(moment(j, j, k)) + kLogTwoPi);
      offsets_[k] = offset;
    });
    // The next tile's barriers come before anything is added.
#pragma unroll 1
    for (Index i = threadIdx.x; i < job_.triangle_numbers(); i += kMixtureThreads) moments_[i] = 0;
  }

  const MixtureJob& job_;
  int size_;  // of z
  int count_;
  int padded_;
  double* moments_;
  double* whitening_;
  double* offsets_;  // the log of each weight and normalising constant
  double* probabilities_;
  double* tile_;  // z, and then the components' shares, with a column for each thread
};

}  // namespace latentsweep::kernels::cuda
