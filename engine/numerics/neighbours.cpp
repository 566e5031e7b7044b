#include "engine/numerics/neighbours.hpp"

#include <nanoflann.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <numeric>
#include <utility>

#include "engine/numerics/cancellable.hpp"
#include "engine/numerics/parallel.hpp"
#include "kernels/shared/cancellation.hpp"

namespace latentsweep::engine {
namespace {

constexpr std::size_t kLeafSize = 24;
constexpr Index kQueriesPerTask = 1024;
constexpr double kBuildOperations = 500;  // that a tree is worth, for each cell

// A matrix as nanoflann reads it.
struct Cloud {
  const Matrix& points;

  std::size_t kdtree_get_point_count() const { return points.rows; }
  double kdtree_get_pt(std::size_t row, std::size_t column) const { return points(row, column); }
  template <class Box>
  bool kdtree_get_bbox(Box& /*box*/) const {
    return false;
  }
};

using Tree = nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Cloud>, Cloud,
                                                 -1, std::uint32_t>;

struct SearchTree {
  explicit SearchTree(Matrix rows) : points(std::move(rows)) {}

  Matrix points;
  Cloud cloud{points};
  Tree tree{static_cast<int>(points.columns), cloud,
            nanoflann::KDTreeSingleIndexAdaptorParams(kLeafSize)};
};

// The rows, without those that already have `count` copies before them. No search needs these, and
// a tree cannot prune among equal points: a network with dead units maps most rows to one, and
// every query would then visit them all.
std::vector<Index> candidate_rows(const Matrix& points, Index count) {
  std::vector<Index> order(points.rows);
  std::iota(order.begin(), order.end(), 0);
  Index comparisons = 0;
  const auto before = [&](Index a, Index b) {
    kernels::stop_if_cancelled_every(4096, ++comparisons);
    return std::ranges::lexicographical_compare(points.row(a), points.row(b));
  };
  std::ranges::stable_sort(order, before);
  std::vector<Index> kept;
  for (Index i = 0; i < points.rows; ++i) {
    if (i < count || before(order[i - count], order[i])) kept.push_back(order[i]);
  }
  cancellable_sort(kept, std::less());
  return kept;
}

}  // namespace

std::vector<Index> nearest_rows(const Matrix& points, const Matrix& queries, Index count) {
  const std::vector<Index> candidates = candidate_rows(points, count);
  const auto search = abandonable(kBuildOperations * points.values.size(),
                                  [kept = select_rows(points, candidates)]() mutable {
                                    return std::make_unique<SearchTree>(std::move(kept));
                                  });
  std::vector<Index> rows(queries.rows * count);
  for_each_index(divide_up(queries.rows, kQueriesPerTask), [&](Index task) {
    std::vector<std::uint32_t> found(count);
    std::vector<double> distances(count);
    const Index first = task * kQueriesPerTask;
    for (Index i = first; i < std::min(queries.rows, first + kQueriesPerTask); ++i) {
      kernels::stop_if_cancelled();
      search->tree.knnSearch(queries.row(i).data(), count, found.data(), distances.data());
      for (Index n = 0; n < count; ++n) rows[i * count + n] = candidates[found[n]];
    }
  });
  return rows;
}

std::vector<Index> nearest_other_rows(const Matrix& points) {
  const std::vector<Index> pairs = nearest_rows(points, points, 2);
  std::vector<Index> others(points.rows);
  for (Index i = 0; i < points.rows; ++i) others[i] = pairs[2 * i + (pairs[2 * i] == i ? 1 : 0)];
  return others;
}

}  // namespace latentsweep::engine
