// `latentsweep selftest`: every kernel and a short sweep of each study, against a trusted back end.
#pragma once

#include <functional>
#include <string>

#include "host/options/table.hpp"

namespace latentsweep::host {

struct SelftestRequest {
  engine::Options options;  // of `selftest_options()`, with their fallbacks
};

OptionTable selftest_options();

// Tests the CPU against the reference, and then each card against the CPU. Hands over its log piece
// by piece, and at the end throws a Mismatch that lists every failure.
void run_selftest(const SelftestRequest& request,
                  const std::function<void(const std::string&)>& print);

}  // namespace latentsweep::host
