#include "engine/numerics/metrics.hpp"

#include <nanoflann.hpp>

#include <algorithm>
#include <cstdint>

#include "engine/numerics/parallel.hpp"

namespace latentsweep::engine {
namespace {

constexpr std::size_t kLeafSize = 24;
constexpr Index kQueriesPerTask = 1024;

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

// What builds the tree reads this, which is its only chance to stop.
struct CancellableCloud : Cloud {
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): nanoflann binds it statically
  double kdtree_get_pt(std::size_t row, std::size_t column) const {
    kernels::stop_if_cancelled_every(4096, static_cast<Index>(row));
    return points(row, column);
  }
};

using Tree = nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Cloud>,
                                                 CancellableCloud, -1, std::uint32_t>;

// nanoflann renamed its struct in 1.5, so this becomes whichever it takes.
struct Slack {
  float value;

  template <class Parameters>
  operator Parameters() const {
    Parameters parameters;
    parameters.eps = value;
    return parameters;
  }
};

// A branch is passed over unless it may hold a row whose squared distance is 1 + `slack` times
// smaller than the worst so far.
std::vector<Index> search_tree(const Matrix& points, const Matrix& queries, Index count,
                               float slack) {
  // No search needs further copies, and a tree cannot prune among equal points: a network with dead
  // units maps most rows to one, and every query would then visit them all.
  const std::vector<Index> candidates = first_copies(points, count);
  const Matrix kept = select_rows(points, candidates);
  const CancellableCloud cloud{{kept}};
  const Tree tree(static_cast<int>(kept.columns), cloud,
                  nanoflann::KDTreeSingleIndexAdaptorParams(kLeafSize));
  std::vector<Index> rows(queries.rows * count);
  for_each_index(divide_up(queries.rows, kQueriesPerTask), [&](Index task) {
    std::vector<std::uint32_t> found(count);
    std::vector<double> distances(count);
    const Index first = task * kQueriesPerTask;
    for (Index i = first; i < std::min(queries.rows, first + kQueriesPerTask); ++i) {
      kernels::stop_if_cancelled();
      nanoflann::KNNResultSet<double, std::uint32_t> nearest(count);
      nearest.init(found.data(), distances.data());
      tree.findNeighbors(nearest, queries.row(i).data(), Slack{slack});
      for (Index n = 0; n < count; ++n) rows[i * count + n] = candidates[found[n]];
    }
  });
  return rows;
}

}  // namespace

std::vector<Index> nearest_rows(const Matrix& points, const Matrix& queries, Index count) {
  return search_tree(points, queries, count, 0);
}

std::vector<Index> nearest_other_rows(const Matrix& points, Index count, Search search) {
  const bool exact = search == Search::exact || points.rows <= kMostExactlySearchedRows;
  const std::vector<Index> found = search_tree(points, points, count + 1, exact ? 0 : 3);
  std::vector<Index> others;
  others.reserve(points.rows * count);
  for (Index i = 0; i < points.rows; ++i) {
    for (const Index row : std::span(found).subspan(i * (count + 1), count + 1)) {
      if (row != i && std::ssize(others) < (i + 1) * count) others.push_back(row);
    }
  }
  return others;
}

}  // namespace latentsweep::engine
