#include "engine/numerics/clustering.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/numerics/parallel.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kLloydIterations = 30;
constexpr Index kMostTabulatedRows = 1024;  // 8 MB of distances

// `columns` holds the points transposed, so that the loop over them vectorises.
void measure(const Matrix& columns, std::span<const double> centre, std::vector<double>& squares) {
  kernels::stop_if_cancelled();
  squares.assign(columns.columns, 0);
  constexpr Index kTogether = 5;  // dimensions, for which a sum stays in its register
  Index first = 0;
  for (; first + kTogether <= columns.rows; first += kTogether) {
    std::array<double, kTogether> from;
    std::copy_n(&centre[first], kTogether, from.begin());
    const double* const cells = columns.row(first).data();
    for (Index i = 0, size = columns.columns; i < size; ++i) {
      double sum = squares[i];
#pragma GCC unroll 5
      for (Index j = 0; j < kTogether; ++j)
        sum += (cells[j * size + i] - from[j]) * (cells[j * size + i] - from[j]);
      squares[i] = sum;
    }
  }
  for (; first < columns.rows; ++first)
    add_squared_gaps(columns.row(first), centre[first], squares);
}

// Moves to `cluster` the rows that are nearer to it than to any before.
void claim(std::int32_t cluster, std::span<const double> squares, std::span<double> nearest,
           std::span<std::int32_t> clusters) {
  for (std::size_t i = 0; i < squares.size(); ++i) {
    // Arithmetic, since a branch here is mispredicted.
    clusters[i] += static_cast<std::int32_t>(squares[i] < nearest[i]) * (cluster - clusters[i]);
  }
  for (std::size_t i = 0; i < squares.size(); ++i) {
    nearest[i] = std::min(nearest[i], squares[i]);
  }
}

// A centre without rows stays where it is.
void move_centres(const Matrix& points, Clustering& clustering) {
  Matrix sums(clustering.centres.rows, points.columns);
  std::vector<Index> sizes(sums.rows);
  for (Index i = 0; i < points.rows; ++i) {
    if (clustering.clusters[i] < 0) continue;
    ++sizes[clustering.clusters[i]];
    for (Index j = 0; j < points.columns; ++j) sums(clustering.clusters[i], j) += points(i, j);
  }
  for_each_cell(sums, [&](Index k, Index j) {
    if (sizes[k] > 0) clustering.centres(k, j) = sums(k, j) / sizes[k];
  });
}

// Σ min(a, b). Several partial sums, since one would wait for each addition.
double sum_of_lesser(std::span<const double> a, std::span<const double> b) {
  std::array<double, 8> sums{};
  std::size_t i = 0;
  for (; i + sums.size() <= a.size(); i += sums.size()) {
    for (std::size_t j = 0; j < sums.size(); ++j) sums[j] += std::min(a[i + j], b[i + j]);
  }
  for (; i < a.size(); ++i) sums[0] += std::min(a[i], b[i]);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

class Seeder {
 public:
  // Where the starts will draw more rows than there are, all distances are measured once.
  Seeder(const Matrix& points, Index count, Index starts)
      : points_(points),
        columns_(transposed(points)),
        count_(count),
        draws_(2 + static_cast<Index>(std::log(count))) {
    if (points.rows > std::min(kMostTabulatedRows, starts * count * draws_)) return;
    table_.resize(points.rows);
    for (Index i = 0; i < points.rows; ++i) measure(columns_, points.row(i), table_[i]);
  }

  Clustering seed(RandomStream& random) const {
    const Index rows = points_.rows;
    Clustering seeds{Matrix(count_, points_.columns), std::vector<std::int32_t>(rows)};
    std::vector<double> nearest(rows, HUGE_VAL);
    std::vector<double> cumulative(rows);
    std::vector<double> room;
    std::vector<double> best_room;
    const auto draw_row = [&]() -> Index {
      if (cumulative.back() == 0) return random.below(rows);
      const double target = random.uniform() * cumulative.back();
      return std::lower_bound(cumulative.begin(), cumulative.end() - 1, target) -
             cumulative.begin();
    };

    for (std::int32_t k = 0; k < count_; ++k) {
      double least = HUGE_VAL;
      std::span<const double> best_squares;
      for (Index draw = 0; draw < (k == 0 ? 1 : draws_); ++draw) {
        const Index candidate = draw_row();
        const std::span<const double> squares = squares_from(candidate, room);
        const double remaining = sum_of_lesser(nearest, squares);
        if (draw > 0 && remaining >= least) continue;
        least = remaining;
        best_squares = squares;
        room.swap(best_room);
        std::ranges::copy(points_.row(candidate), seeds.centres.row(k).begin());
      }
      claim(k, best_squares, nearest, seeds.clusters);
      std::partial_sum(nearest.begin(), nearest.end(), cumulative.begin());
    }
    return seeds;
  }

 private:
  // The squared distance of each row from this one, in the table or else in `room`.
  std::span<const double> squares_from(Index row, std::vector<double>& room) const {
    if (!table_.empty()) return table_[row];
    measure(columns_, points_.row(row), room);
    return room;
  }

  const Matrix& points_;
  Matrix columns_;
  Index count_;
  Index draws_;
  std::vector<std::vector<double>> table_;
};

}  // namespace

Clustering seed_centres(const Matrix& points, Index count, RandomStream& random) {
  return Seeder(points, count, 1).seed(random);
}

std::vector<Clustering> seed_many(const Matrix& points, Index count, Index starts,
                                  const RandomStream& random) {
  const Seeder seeder(points, count, starts);
  std::vector<Clustering> seeds(starts);
  for_each_index(starts, [&](Index start) {
    RandomStream stream = random.branch(start);
    seeds[start] = seeder.seed(stream);
  });
  return seeds;
}

Clustering lloyd(const Matrix& points, Clustering start, Index passes) {
  const Matrix columns = transposed(points);
  Clustering clustering = std::move(start);
  std::vector<double> nearest;
  std::vector<double> squares;
  std::vector<std::int32_t> before;
  for (Index pass = 0; pass < passes && clustering.clusters != before; ++pass) {
    before = clustering.clusters;
    move_centres(points, clustering);
    nearest.assign(points.rows, HUGE_VAL);
    for (std::int32_t k = 0; k < clustering.centres.rows; ++k) {
      measure(columns, clustering.centres.row(k), squares);
      claim(k, squares, nearest, clustering.clusters);
    }
  }
  return clustering;
}

Clustering kmeans(const Matrix& points, Index count, RandomStream& random) {
  return lloyd(points, seed_centres(points, count, random), kLloydIterations);
}

}  // namespace latentsweep::engine
