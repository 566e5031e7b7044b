#include "host/sweep/remainder.hpp"

#include <fmt/format.h>

namespace latentsweep::host {
namespace {

constexpr std::size_t kMostFailures = 10;
constexpr std::size_t kMostMissing = 6;

// ", of shards 1, 3 of 4", where the sweep was run in that many.
std::string shards_text(const Plan& plan, const Store& store, Index shards) {
  if (shards < 2) return "";
  const std::vector<Index> unfinished = unfinished_shards(plan, store, shards);
  std::vector<std::string> names;
  names.reserve(unfinished.size());
  for (const Index shard : unfinished) names.push_back(fmt::format("{}/{}", shard, shards));
  return fmt::format(", from shard{} {}", names.size() > 1 ? "s" : "", listed(names, 40));
}

// `failures` are "ID: why", for the first few.
std::string status_text(const Status& status, const std::vector<Pulse>& pulses,
                        const std::vector<std::string>& failures) {
  std::string text = fmt::format("Sweep {}, of {}: {} done, {} running, {} failed, {} left.\n",
                                 status.sweep, counted(status.trials, "trial"), status.done,
                                 status.running, status.failed, status.left);
  for (const Pulse& pulse : pulses) {
    text += fmt::format(
        "Process {} on {} is running {}.\n", pulse.process, pulse.host,
        pulse.shards > 1 ? fmt::format("shard {}/{}", pulse.shard, pulse.shards) : "it");
  }
  if (pulses.empty() && !status.missing.empty()) text += status.missing + '\n';
  if (status.failed > 0) text += "Failed trials, which --retry-failed runs again:\n";
  for (const std::string& failure : failures) text += "  " + failure + '\n';
  if (const Index more = status.failed - std::ssize(failures); more > 0)
    text += fmt::format("  and {} more\n", more);
  return text;
}

}  // namespace

std::vector<Index> unfinished_shards(const Plan& plan, const Store& store, Index shards,
                                     const std::vector<Shard>& busy) {
  std::map<Index, std::set<Index>> splits;
  for (const Shard& shard : busy) splits[shard.count].insert(shard.index);
  std::set<std::tuple<std::size_t, Index, Index>> taken;
  for (const auto& split : splits) {
    deal_trials(plan, split.first, [&](std::size_t study, Index point, Index trial, Index shard) {
      if (split.second.contains(shard)) taken.emplace(study, point, trial);
    });
  }
  std::set<Index> unfinished;
  deal_trials(plan, shards, [&](std::size_t study, Index point, Index trial, Index shard) {
    if (store.find(plan.studies[study].points[point].key, trial) == nullptr &&
        !taken.contains({study, point, trial}))
      unfinished.insert(shard);
  });
  return {unfinished.begin(), unfinished.end()};
}

Status status_of(const Plan& plan, const Store& store, const std::vector<Pulse>& pulses) {
  Status status{plan.id, plan.trials()};
  std::vector<std::string> failures;
  std::vector<std::string> missing;
  Index shards = 1;
  for (const PlannedStudy& study : plan.studies) {
    for (Index point = 0; point < std::ssize(study.points); ++point) {
      for (Index trial = 0; trial < study.trials_at(point); ++trial) {
        const StoredTrial* const stored = store.find(study.points[point].key, trial);
        if (stored == nullptr) {
          ++status.left;
          if (missing.size() < kMostMissing) missing.push_back(trial_id(study, point, trial));
          continue;
        }
        const Provenance& maker = stored->segment->provenance();
        if (maker.sweep == plan.id) shards = std::max(shards, maker.shards);
        ++(stored->failed() ? status.failed : status.done);
        if (stored->failed() && failures.size() < kMostFailures) {
          failures.push_back(trial_id(study, point, trial) + ": " + stored->row->message);
        }
      }
    }
  }
  if (const Index unnamed = status.left - std::ssize(missing); status.left > 0) {
    status.missing =
        fmt::format("{} of {} {} missing{}: {}{}.", status.left, counted(status.trials, "trial"),
                    status.left == 1 ? "is" : "are", shards_text(plan, store, shards),
                    listed(missing), unnamed > 0 ? fmt::format(" and {} more", unnamed) : "");
  }
  // Two processes may run the same trials, and a pulse may be a second old.
  for (const Pulse& pulse : pulses)
    status.running = std::min(status.running + pulse.trials, status.left);
  status.left -= status.running;
  status.text = status_text(status, pulses, failures);
  return status;
}

Status sweep_status(const std::filesystem::path& folder, const std::string& id) {
  const Plan plan = read_plan(folder, id);
  std::vector<Pulse> pulses = living_pulses(folder);
  std::erase_if(pulses, [&](const Pulse& pulse) { return pulse.sweep != plan.id; });
  Status status = status_of(plan, Store(folder, Segment::Check::index), pulses);
  std::vector<std::string> others = plan_ids(folder);
  std::erase(others, plan.id);
  if (!others.empty())
    status.text += fmt::format("Other sweeps in the folder, for --sweep: {}.\n",
                               listed(others, others.size()));
  return status;
}

}  // namespace latentsweep::host
