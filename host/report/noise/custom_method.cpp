// The user's own function among the methods.
#include <fmt/format.h>

#include "engine/numerics/vectors.hpp"
#include "host/options/table.hpp"
#include "host/report/noise/resolving.hpp"
#include "host/report/presenter/user_generator.hpp"
#include "host/report/rows.hpp"
#include "host/text/files.hpp"

namespace latentsweep::host {
namespace {

using engine::Method;
using engine::NoiseSettings;

constexpr Index kMostCustomClusters = 1000;  // matching them takes their cube

InputError lacking_function() {
  return {"The method custom needs your function, which a folder or a command line cannot hold.",
          "Give it as cluster to the sweep, from Python or C++."};
}

std::vector<std::int32_t> checked_clusters(const ClusterFunction& cluster, const engine::Matrix& x,
                                           engine::TrialId trial) {
  if (!cluster) throw lacking_function();
  const std::uint64_t seed = UserGenerator::seed_of(trial);
  Table table;
  add_columns(table, "x", x);
  const std::vector<std::int64_t> given = cluster(table, seed);
  if (std::ssize(given) != x.rows) {
    throw InputError(fmt::format("cluster returned {} values for {} rows, with seed {}.",
                                 given.size(), x.rows, seed),
                     "Return one cluster for each row.");
  }
  std::vector<std::int32_t> clusters =
      engine::number_by_appearance(x.rows, [&](Index i) { return given[i]; });
  if (const Index count = std::ranges::max(clusters) + 1; count > kMostCustomClusters) {
    throw InputError(
        fmt::format("cluster returned {} different values with seed {}, and the limit is {}.",
                    count, seed, kMostCustomClusters),
        "Return each row's cluster, and not a score or a name of its own.");
  }
  return clusters;
}

// Tells functions apart, so that a folder's trials are not taken for another's. Many agree on clean
// data, and hardly any where noise has drowned it.
std::string fingerprint(const engine::NoiseData& data) {
  Checksum sum;
  for (const auto& [level, depth] : {std::pair(0.0, 1.0), {1.0, 0.1}, {30.0, 0.003}}) {
    const NoiseSettings settings{.sigma = level * data.scale,
                                 .depth = depth,
                                 .embedding = engine::EmbeddingKind::pca,
                                 .latents = 1,
                                 .clustering = {Method::custom}};
    for (const std::int32_t cluster : noisy_table(data, settings, {}).custom)
      sum.add(fmt::format(" {}", cluster));
  }
  return sum.text();
}

}  // namespace

void resolve_methods(StudyDraft& draft, engine::NoiseData& data) {
  OptionMap& options = draft.options;
  const bool recorded = options.has(&StudySettings::cluster);
  auto settings = options.as<NoiseSettings>();
  if (settings.lists(Method::custom) && !draft.cluster && !recorded) throw lacking_function();
  if (draft.cluster && !settings.lists(Method::custom))
    settings.clustering.push_back(Method::custom);
  options.set(&NoiseSettings::clustering, settings.clustering);
  data.custom = std::bind_front(checked_clusters, draft.cluster);
  if (draft.cluster && !recorded) options.set(&StudySettings::cluster, fingerprint(data));
}

}  // namespace latentsweep::host
