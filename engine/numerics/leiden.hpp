// Communities in a graph of neighbours, by the Leiden algorithm (Traag, Waltman and van Eck, 2019).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/numerics/matrix.hpp"

namespace latentsweep::engine {

// Undirected, with each edge listed at both its ends, and none from a node to itself.
struct Graph {
  struct Edge {
    std::int32_t to = 0;
    std::int32_t weight = 0;
  };

  std::vector<Index> first_edge = {0};  // of each node, and then their number
  std::vector<Edge> edges = {};
  // The weight at each node. For one that stands for a group, that within the group counts too.
  std::vector<double> strengths = {};

  Index nodes() const { return std::ssize(strengths); }
  std::span<const Edge> edges_of(Index node) const {
    return std::span(edges).subspan(first_edge[node], first_edge[node + 1] - first_edge[node]);
  }
};

inline constexpr Index kGraphNeighbours = 15;

// Joins each row to its nearest others. Two rows that choose each other get a weight of 2.
Graph neighbour_graph(const Matrix& points);

// Each node's community, from 0, at a maximum of Σ_c [w_c/2m − resolution·(K_c/2m)²]. Here w_c is
// the weight within c, counted at both ends, K_c is its strength, and 2m that of the whole graph.
std::vector<std::int32_t> leiden(const Graph& graph, double resolution, RandomStream random);

// The communities of the points' graph, at a resolution that bisection finds to give `count` of
// them. Where none does, the smallest of a surplus join those whose centres are nearest.
std::vector<std::int32_t> leiden_clusters(const Matrix& points, Index count,
                                          const RandomStream& random);

}  // namespace latentsweep::engine
