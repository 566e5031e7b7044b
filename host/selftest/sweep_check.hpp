// A short sweep of each study on one back end, against the same on another.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/backend.hpp"

namespace latentsweep::host {

using BackendPointer = std::shared_ptr<kernels::Backend>;

struct SweepCase {
  std::string kind;
  std::vector<std::string> options;  // KEY=VALUE
  std::vector<std::string> scores;   // those that rounding cannot move far in so short a run
  double tolerance = 0;
};

std::vector<SweepCase> sweep_cases(bool quick);

// Returns its largest error as a share of the tolerance, or throws Mismatch.
double check_sweep(const BackendPointer& tested, const BackendPointer& trusted,
                   const SweepCase& which);

}  // namespace latentsweep::host
