#include "engine/numerics/leiden.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "engine/numerics/metrics.hpp"

namespace latentsweep::engine {
namespace {

using Groups = std::vector<std::int32_t>;  // each node's, below the number of nodes

constexpr int kLeidenPasses = 2;
constexpr int kMostResolutions = 14;

Groups singletons(Index nodes) {
  Groups groups(nodes);
  std::iota(groups.begin(), groups.end(), 0);
  return groups;
}

// From 0, in order of appearance. Returns how many there are.
Index renumber(Groups& groups) {
  Groups numbers(std::ranges::max(groups) + 1, -1);
  std::int32_t count = 0;
  for (std::int32_t& group : groups) {
    if (numbers[group] < 0) numbers[group] = count++;
    group = numbers[group];
  }
  return count;
}

std::vector<double> group_strengths(const Graph& graph, const Groups& groups) {
  std::vector<double> strengths(graph.nodes());
  for (Index node = 0; node < graph.nodes(); ++node)
    strengths[groups[node]] += graph.strengths[node];
  return strengths;
}

// The weight from some nodes to each group that they touch.
class Links {
 public:
  explicit Links(Index groups) : weights_(groups) {}

  void add(std::int32_t group, std::int32_t weight) {
    if (weights_[group] == 0) touched_.push_back(group);
    weights_[group] += weight;
  }
  void clear() {
    for (const std::int32_t group : touched_) weights_[group] = 0;
    touched_.clear();
  }

  const Groups& touched() const { return touched_; }
  std::int32_t to(std::int32_t group) const { return weights_[group]; }

 private:
  std::vector<std::int32_t> weights_;
  Groups touched_;
};

// Moves nodes to the community that gains most, and looks again at the neighbours left behind.
// `price` is the resolution over 2m.
void move_nodes(const Graph& graph, double price, Groups& communities, RandomStream& random) {
  std::vector<double> strengths = group_strengths(graph, communities);
  Groups vacant;
  for (std::int32_t community = 0; community < graph.nodes(); ++community) {
    if (strengths[community] == 0) vacant.push_back(community);
  }
  const std::vector<Index> order = random.permutation(graph.nodes());
  std::deque<Index> queue(order.begin(), order.end());
  std::vector<char> queued(graph.nodes(), 1);
  Links links(graph.nodes());
  for (Index visit = 0; !queue.empty(); ++visit, queue.pop_front()) {
    kernels::stop_if_cancelled_every(1024, visit);
    const Index node = queue.front();
    const std::int32_t own = communities[node];
    const double strength = graph.strengths[node];
    queued[node] = 0;
    links.clear();
    for (const auto [to, weight] : graph.edges_of(node)) links.add(communities[to], weight);
    strengths[own] -= strength;
    const auto gain = [&](std::int32_t in) {
      return links.to(in) - price * strength * strengths[in];
    };
    std::int32_t best = own;
    for (const std::int32_t other : links.touched()) best = gain(other) > gain(best) ? other : best;
    if (gain(best) < 0) {
      best = vacant.back();
      vacant.pop_back();
    }
    strengths[best] += strength;
    if (best == own) continue;
    if (strengths[own] == 0) vacant.push_back(own);
    communities[node] = best;
    for (const auto [to, weight] : graph.edges_of(node)) {
      if (queued[to] != 0 || communities[to] == best) continue;
      queued[to] = 1;
      queue.push_back(to);
    }
  }
}

// Splits each community into parts that are well connected: a node that is still alone joins the
// part that gains most.
Groups refine(const Graph& graph, double price, const Groups& communities, RandomStream& random) {
  const std::vector<double> whole = group_strengths(graph, communities);
  Groups parts = singletons(graph.nodes());
  std::vector<double> strengths = graph.strengths;
  std::vector<double> outward(graph.nodes());  // from a part to the rest of its community
  for (Index node = 0; node < graph.nodes(); ++node) {
    for (const auto [to, weight] : graph.edges_of(node))
      outward[node] += communities[to] == communities[node] ? weight : 0;
  }
  const auto is_connected = [&](Index part) {
    return outward[part] >= price * strengths[part] * (whole[communities[part]] - strengths[part]);
  };
  Links links(graph.nodes());
  for (const Index node : random.permutation(graph.nodes())) {
    kernels::stop_if_cancelled_every(1024, node);
    const double strength = graph.strengths[node];
    if (strengths[node] != strength || !is_connected(node)) continue;
    links.clear();
    for (const auto [to, weight] : graph.edges_of(node)) {
      if (communities[to] == communities[node]) links.add(parts[to], weight);
    }
    double most = 0;
    for (const std::int32_t part : links.touched()) {
      const double gain = links.to(part) - price * strength * strengths[part];
      if (gain <= most || !is_connected(part)) continue;
      most = gain;
      parts[node] = part;
    }
    if (parts[node] == node) continue;
    strengths[parts[node]] += strength;
    outward[parts[node]] += outward[node] - 2.0 * links.to(parts[node]);
  }
  return parts;
}

// A node for each of the `count` groups.
Graph aggregate(const Graph& graph, const Groups& groups, Index count) {
  std::vector<Groups> members(count);
  for (std::int32_t node = 0; node < graph.nodes(); ++node) members[groups[node]].push_back(node);
  Graph joined{.strengths = std::vector<double>(count)};
  Links links(count);
  for (Index group = 0; group < count; ++group) {
    kernels::stop_if_cancelled_every(256, group);
    links.clear();
    for (const std::int32_t node : members[group]) {
      joined.strengths[group] += graph.strengths[node];
      for (const auto [to, weight] : graph.edges_of(node)) {
        if (groups[to] != group) links.add(groups[to], weight);
      }
    }
    for (const std::int32_t other : links.touched())
      joined.edges.push_back({other, links.to(other)});
    joined.first_edge.push_back(std::ssize(joined.edges));
  }
  return joined;
}

// Improves the communities, then does the same on the graph of their refined parts.
void improve(const Graph& graph, double price, Groups& communities, RandomStream& random) {
  move_nodes(graph, price, communities, random);
  renumber(communities);
  Groups parts = refine(graph, price, communities, random);
  const Index count = renumber(parts);
  if (count == graph.nodes()) return;
  Groups coarse(count);
  for (Index node = 0; node < graph.nodes(); ++node) coarse[parts[node]] = communities[node];
  improve(aggregate(graph, parts, count), price, coarse, random);
  for (Index node = 0; node < graph.nodes(); ++node) communities[node] = coarse[parts[node]];
}

void merge_surplus(const Matrix& points, Index count, Groups& clusters) {
  for (Index found = renumber(clusters); found > count; found = renumber(clusters)) {
    Matrix centres(found, points.columns);
    std::vector<Index> sizes(found);
    for (const std::int32_t cluster : clusters) ++sizes[cluster];
    for_each_cell(points, [&](Index i, Index j) {
      centres(clusters[i], j) += points(i, j) / sizes[clusters[i]];
    });
    const auto smallest =
        static_cast<std::int32_t>(std::ranges::min_element(sizes) - sizes.begin());
    const std::int32_t nearest = std::ranges::min(singletons(found), {}, [&](std::int32_t other) {
      return other == smallest ? HUGE_VAL
                               : squared_distance(centres.row(other), centres.row(smallest));
    });
    std::ranges::replace(clusters, smallest, nearest);
  }
}

}  // namespace

Graph neighbour_graph(const Matrix& points) {
  const Index count = std::min(kGraphNeighbours, points.rows - 1);
  const std::vector<Index> nearest = nearest_other_rows(points, count, Search::scalable);
  Graph doubled{.strengths = std::vector<double>(points.rows, count)};
  for (const Index row : nearest) ++doubled.strengths[row];
  for (const double strength : doubled.strengths)
    doubled.first_edge.push_back(doubled.first_edge.back() + static_cast<Index>(strength));
  doubled.edges.resize(2 * nearest.size());
  std::vector<Index> next = doubled.first_edge;
  for (Index link = 0; link < std::ssize(nearest); ++link) {
    const Index from = link / count;
    doubled.edges[next[from]++] = {static_cast<std::int32_t>(nearest[link]), 1};
    doubled.edges[next[nearest[link]]++] = {static_cast<std::int32_t>(from), 1};
  }
  return aggregate(doubled, singletons(points.rows), points.rows);
}

std::vector<std::int32_t> leiden(const Graph& graph, double resolution, RandomStream random) {
  const double price =
      resolution / std::accumulate(graph.strengths.begin(), graph.strengths.end(), 0.0);
  Groups communities = singletons(graph.nodes());
  for (int pass = 0; pass < kLeidenPasses; ++pass) improve(graph, price, communities, random);
  renumber(communities);
  return communities;
}

std::vector<std::int32_t> leiden_clusters(const Matrix& points, Index count,
                                          const RandomStream& random) {
  if (count == 1) return Groups(points.rows);
  const Graph graph = neighbour_graph(normalised(points));
  Groups best = singletons(points.rows);  // the fewest that are enough
  double low = 0;
  double high = HUGE_VAL;
  double resolution = 0.5;
  for (int attempt = 0; attempt < kMostResolutions; ++attempt) {
    Groups found = leiden(graph, resolution, random);
    const Index communities = renumber(found);
    (communities < count ? low : high) = resolution;
    if (communities >= count && communities <= renumber(best)) best = found;
    // No resolution joins parts that no edge does.
    if (communities == count ||
        (communities > count && aggregate(graph, found, communities).edges.empty()))
      break;
    resolution = low == 0 ? high / 4 : high == HUGE_VAL ? low * 4 : std::sqrt(low * high);
  }
  merge_surplus(points, count, best);
  return best;
}

}  // namespace latentsweep::engine
