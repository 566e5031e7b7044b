// The rounds of adaptive studies. They follow from the stored trials alone, and are always taken
// from the first, so a sweep that was killed goes on as it would have.
#pragma once

#include "host/store/store.hpp"
#include "host/sweep/prepare.hpp"

namespace latentsweep::host {

// Those of the plan's that the store has, as `engine::Results`.
std::vector<std::vector<engine::Trial>> stored_trials(const PlannedStudy& planned,
                                                      const Store& store);

bool is_adaptive(const Plan& plan);

// Sets each adaptive study back to before its first round.
void forget_rounds(Plan& plan);

// Takes each to its first round that lacks a trial, or else to its last. Returns whether any moved.
bool advance_rounds(PreparedSweep& sweep, const Store& store);

// With every trial that any round could have.
Plan with_all_rounds(Plan plan);

}  // namespace latentsweep::host
