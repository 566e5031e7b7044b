// How the studies use `Snapshots`. A trial's record starts with its stage.
#pragma once

#include <tuple>

#include "engine/core/study.hpp"
#include "kernels/shared/packing.hpp"

namespace latentsweep::engine {

inline constexpr Index kAfresh = -1;

inline auto packed_fields(Matrix& x) {
  return std::tie(x.rows, x.columns, x.values);
}

inline bool is_due(Snapshots* snapshots) {
  return snapshots != nullptr && snapshots->due();
}

// The stage at which the batch was saved, or kAfresh.
inline Index resumed_stage(Snapshots* snapshots) {
  if (snapshots == nullptr || !snapshots->resuming()) return kAfresh;
  Index stage = 0;
  kernels::unpack_front(snapshots->load(0), stage);
  if (stage < 0) throw kernels::SnapshotMismatch();
  return stage;
}

template <class... T>
void save_trial(Snapshots& snapshots, Index k, Index stage, const T&... values) {
  kernels::stop_if_cancelled();  // saving a whole batch takes a while
  snapshots.save(k, stage, kernels::pack(stage, values...));
}

template <class... T>
void load_trial(Snapshots& snapshots, Index k, Index stage, T&&... values) {
  kernels::stop_if_cancelled();
  Index found = 0;
  kernels::unpack(snapshots.load(k), found, values...);
  if (found != stage) throw kernels::SnapshotMismatch();
}

}  // namespace latentsweep::engine
