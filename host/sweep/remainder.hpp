// Which shard runs which trial, and what one process has left to do, given what its folder holds.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "host/options/table.hpp"
#include "host/store/running.hpp"
#include "host/store/store.hpp"
#include "host/sweep/scheduler.hpp"

namespace latentsweep::host {

using Assignment = std::function<void(std::size_t study, Index point, Index trial, Index shard)>;

// Deals out the trials, longest first, each to the shard with the least work so far: no two shards
// differ by more than one trial's cost. It follows from the plan alone, never from what is done. A
// trial that two studies have in common is dealt once.
void deal_trials(const Plan& plan, Index shards, const Assignment& assign);

std::vector<Work> share_of(const Plan& plan, const Shard& shard);

// Which of `shards` shards have a trial that is neither stored nor in one of the `busy` shards,
// which may belong to other splits.
std::vector<Index> unfinished_shards(const Plan& plan, const Store& store, Index shards,
                                     const std::vector<Shard>& busy = {});

struct Remainder {
  std::vector<Work> work;  // trials that were saved at one stage come together
  Index trials = 0;
  Index reused = 0;
  std::vector<std::string> remarks;
  std::vector<std::string> warnings;
};

// `devices` names those that will run it; it is empty where they are not known. `checkpoints` is
// null where none is to be used.
Remainder remainder_of(const Plan& plan, const Shard& shard, const std::vector<Work>& share,
                       const Store& store, const Checkpoints* checkpoints,
                       const std::vector<std::string>& devices);

// The share's stored trials, or only its failed ones.
Withdrawal withdrawal_of(const Plan& plan, const std::vector<Work>& share, const Store& store,
                         bool only_failed);

// Says that an earlier sweep's trials stay, where `plan` has no place for some; else empty.
std::string left_behind(const Plan& earlier, const Plan& plan, const Store& store,
                        const std::filesystem::path& folder);

// How far a sweep is, from its folder alone. It writes nothing, and may run beside the sweep.

// It counts as running only what `pulses` say.
Status status_of(const Plan& plan, const Store& store, const std::vector<Pulse>& pulses = {});

// An empty `id` means the latest sweep. Throws InputError.
Status sweep_status(const std::filesystem::path& folder, const std::string& id);

}  // namespace latentsweep::host
