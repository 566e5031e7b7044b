#include "host/sweep/remainder.hpp"

#include <fmt/format.h>

#include <queue>

namespace latentsweep::host {
namespace {

// Stored trials that are reused though they differ from new ones in some way.
struct Strangers {
  Index trials = 0;
  std::set<std::string> makers;

  void add(const std::string& maker) {
    ++trials;
    makers.insert(maker);
  }
  void tell(std::string_view how, std::vector<std::string>& sentences) const {
    if (trials == 0) return;
    sentences.push_back(fmt::format("Reusing {} made {} ({}). --recompute makes them afresh.",
                                    counted(trials, "trial"), how,
                                    listed({makers.begin(), makers.end()})));
  }
};

}  // namespace

void deal_trials(const Plan& plan, Index shards, const Assignment& assign) {
  struct Pile {
    std::size_t study;
    Index point;
    Index first;
    double cost;
  };
  std::vector<Pile> piles;
  std::unordered_map<std::string, Index> dealt;  // trials, by key
  for (std::size_t study = 0; study < plan.studies.size(); ++study) {
    const PlannedStudy& planned = plan.studies[study];
    for (Index point = 0; point < std::ssize(planned.points); ++point) {
      Index& first = dealt[planned.points[point].key];
      piles.push_back({study, point, first, planned.points[point].cost});
      first = std::max(first, planned.trials_at(point));
    }
  }
  std::ranges::stable_sort(piles, std::greater(), &Pile::cost);

  using Load = std::tuple<double, Index, Index>;  // cost, trials and the shard
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (Index shard = 0; shard < std::min(shards, plan.trials()); ++shard)
    loads.emplace(0, 0, shard);
  for (const Pile& pile : piles) {
    for (Index trial = pile.first; trial < plan.studies[pile.study].trials_at(pile.point);
         ++trial) {
      const auto [cost, trials, shard] = loads.top();
      loads.pop();
      loads.emplace(cost + pile.cost, trials + 1, shard);
      assign(pile.study, pile.point, trial, shard);
    }
  }
}

std::vector<Work> share_of(const Plan& plan, const Shard& shard) {
  std::vector<Work> share;
  deal_trials(plan, shard.count, [&](std::size_t study, Index point, Index trial, Index owner) {
    if (owner != shard.index) return;
    if (share.empty() || share.back().job != study || share.back().point != point) {
      share.push_back({study, point, {}});
    }
    share.back().trials.push_back(trial);
  });
  return share;
}

Remainder remainder_of(const Plan& plan, const Shard& shard, const std::vector<Work>& share,
                       const Store& store, const Checkpoints* checkpoints,
                       const std::vector<std::string>& devices) {
  const std::string build = this_build();
  Remainder remainder;
  Strangers by_build;
  Strangers by_device;
  Index saved = 0;
  for (const Work& item : share) {
    const std::string& key = plan.studies[item.job].points[item.point].key;
    std::map<std::optional<Index>, std::vector<Index>, std::greater<>> by_stage;
    for (const Index trial : item.trials) {
      const StoredTrial* const stored = store.find(key, trial);
      if (stored == nullptr) {
        const std::optional<Index> stage =
            checkpoints != nullptr ? checkpoints->stage(key, trial) : std::nullopt;
        by_stage[stage].push_back(trial);
        saved += stage ? 1 : 0;
        ++remainder.trials;
        continue;
      }
      ++remainder.reused;
      const Provenance& maker = stored->segment->provenance();
      if (maker.build != build) by_build.add("latentsweep " + maker.version);
      const std::string& device = stored->segment->origin(*stored->row).device;
      if (!devices.empty() && std::ranges::count(devices, device) == 0) by_device.add(device);
    }
    for (auto& [stage, trials] : by_stage) {
      remainder.work.push_back({item.job, item.point, std::move(trials)});
    }
  }
  if (shard.count > 1) {
    remainder.remarks.push_back(fmt::format("Shard {}/{} has {} of the sweep's {}.", shard.index,
                                            shard.count, remainder.trials + remainder.reused,
                                            counted(plan.trials(), "trial")));
  }
  if (remainder.reused + saved > 0) {
    remainder.remarks.push_back(fmt::format(
        "Resuming: {} stored, {} to run{}.", counted(remainder.reused, "trial"), remainder.trials,
        saved > 0 ? fmt::format(", {} of them from a checkpoint", saved) : ""));
  }
  by_build.tell("by another build", remainder.warnings);
  by_device.tell("on another device", remainder.warnings);
  return remainder;
}

Withdrawal withdrawal_of(const Plan& plan, const std::vector<Work>& share, const Store& store,
                         bool only_failed) {
  Withdrawal withdrawal{store.newest_attempt() + 1, {}};
  for (const Work& item : share) {
    const std::string& key = plan.studies[item.job].points[item.point].key;
    for (const Index trial : item.trials) {
      const StoredTrial* const stored = store.find(key, trial);
      if (stored == nullptr || (only_failed && !stored->failed())) continue;
      withdrawal.trials[key].push_back(trial);
    }
  }
  return withdrawal;
}

std::string left_behind(const Plan& earlier, const Plan& plan, const Store& store,
                        const std::filesystem::path& folder) {
  std::set<std::string> wanted;
  for (const PlannedStudy& study : plan.studies) {
    for (const PlannedPoint& point : study.points) wanted.insert(point.key);
  }
  Index count = 0;
  for (const PlannedStudy& study : earlier.studies) {
    for (const PlannedPoint& point : study.points) {
      if (wanted.contains(point.key)) continue;
      for (Index trial = 0; trial < (study.adaptive ? point.trials : study.trials); ++trial) {
        count += store.find(point.key, trial) != nullptr ? 1 : 0;
      }
    }
  }
  if (count == 0) return "";
  return fmt::format(
      "{} holds {} of a sweep with other data or options. They stay in its store, unused, and this "
      "brings their tables back: latentsweep report {} --sweep {}",
      folder.string(), counted(count, "trial"), shell_word(folder.string()), earlier.id);
}

}  // namespace latentsweep::host
