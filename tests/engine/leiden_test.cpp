// Leiden against leidenalg's modularity, and the search for a number of clusters.
#include "engine/numerics/leiden.hpp"

#include <gmock/gmock.h>

#include <set>

#include "engine/numerics/metrics.hpp"
#include "tests/engine/studies.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::engine {
namespace {

using Communities = std::vector<std::int32_t>;

Matrix clumps(Index rows, double gap) {
  Matrix x(rows, 4);
  for_each_cell(x, [&](Index i, Index j) {
    x(i, j) = std::sin((i * i + 1.0) * (j + 1.5)) + (i % 5 == j ? gap : 0);
  });
  return x;
}

double modularity(const Graph& graph, const Communities& communities, double resolution) {
  std::map<std::int32_t, double> strengths;
  double within = 0;
  double total = 0;
  for (Index node = 0; node < graph.nodes(); ++node) {
    for (const auto [to, weight] : graph.edges_of(node)) {
      strengths[communities[node]] += weight;
      within += communities[to] == communities[node] ? weight : 0;
      total += weight;
    }
  }
  for (const auto& [community, strength] : strengths)
    within -= resolution * strength * strength / total;
  return within / total;
}

Index distinct(const Communities& communities) {
  return std::ssize(std::set(communities.begin(), communities.end()));
}

TEST(Leiden, ReachesTheModularityOfLeidenalg) {
  struct Case {
    Index rows;
    double gap;
    double resolution;
    Index edges;
    double modularity;  // the mean over ten seeds, from tests/golden/make_leiden.py
  };
  for (const Case& peer : std::vector<Case>{
           {300, 0, 0.1, 2600, 0.93342},
           {300, 0, 1, 2600, 0.80001},
           {300, 0, 4, 2600, 0.57246},
           {300, 1.5, 0.1, 2861, 0.89720},
           {300, 1.5, 1, 2861, 0.66643},
           {300, 1.5, 4, 2861, 0.44239},
           {2000, 1, 0.1, 17331, 0.95764},
           {2000, 1, 1, 17331, 0.90263},
           {2000, 1, 4, 17331, 0.82256},
       }) {
    const Graph graph = neighbour_graph(clumps(peer.rows, peer.gap));
    EXPECT_EQ(std::ssize(graph.edges), 2 * peer.edges);
    double mean = 0;
    for (Index seed = 0; seed < 10; ++seed) {
      const Communities found = leiden(graph, peer.resolution, {{1, seed}, Purpose::leiden});
      mean += modularity(graph, found, peer.resolution) / 10;
    }
    EXPECT_GT(mean, peer.modularity - 0.003) << peer.rows << ' ' << peer.resolution;
  }
}

TEST(Leiden, EveryCommunityIsConnected) {
  testing::check_property(30, [] {
    const Index stream = testing::draw_up_to(1000);
    const Graph graph = neighbour_graph(testing::gaussian(1 + testing::draw_up_to(200), 3, stream));
    const Communities found =
        leiden(graph, 0.1 * testing::draw_up_to(50), {{1, stream}, Purpose::leiden});
    std::vector<bool> reached(graph.nodes());
    const std::function<void(Index)> walk = [&](Index node) {
      reached[node] = true;
      for (const auto [to, weight] : graph.edges_of(node)) {
        if (!reached[to] && found[to] == found[node]) walk(to);
      }
    };
    Index parts = 0;
    for (Index node = 0; node < graph.nodes(); ++node) {
      if (reached[node]) continue;
      walk(node);
      ++parts;
    }
    RC_ASSERT(parts == distinct(found));
  });
}

// Also where the graph falls into more parts than that, and where rows repeat.
TEST(Leiden, FindsAsManyClustersAsAreAskedFor) {
  testing::check_property(30, [] {
    Matrix x = clumps(12 + testing::draw_up_to(200), 4.0 * (testing::draw_up_to(3) - 1));
    if (testing::draw_up_to(2) == 1) {
      for (double& value : x.values) value = std::round(value / 2);
    }
    const Index count = testing::draw_up_to(12);
    RC_ASSERT(distinct(leiden_clusters(x, count, {{}, Purpose::leiden})) == count);
  });
}

TEST(Leiden, RecoversClumpsInATableTooLongForAnExactSearch) {
  const Index rows = kMostExactlySearchedRows + 1000;
  Matrix x = testing::gaussian(rows, 10);
  Communities classes(rows);
  for (Index i = 0; i < rows; ++i) x(i, classes[i] = static_cast<std::int32_t>(i % 4)) += 7;
  EXPECT_LT(compare_partitions(classes, leiden_clusters(x, 4, {{}, Purpose::leiden})).p_false,
            0.002);

  const std::vector<Index> exact = nearest_other_rows(x, 3);
  const std::vector<Index> quick = nearest_other_rows(x, 3, Search::scalable);
  Index same = 0;
  for (Index k = 0; k < 3 * rows; ++k) {
    same += exact[k] == quick[k] ? 1 : 0;
    ASSERT_LE(squared_distance(x.row(k / 3), x.row(quick[k])),
              4 * squared_distance(x.row(k / 3), x.row(exact[k])));
  }
  EXPECT_GT(same, 0.8 * 3 * rows);
}

}  // namespace
}  // namespace latentsweep::engine
