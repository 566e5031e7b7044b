// The width study's rows, where a user's generator draws them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/core/user_generator.hpp"
#include "engine/width/trial_data.hpp"

namespace latentsweep::engine {

// What all trials' draws have in common.
struct DrawnData {
  std::shared_ptr<const UserGenerator> generator;
  bool categorical = true;
  Index aux_size = 0;  // as a Dataset's
  bool probed = false;

  // All rows of a trial at a grid point, held-out ones among them.
  Draw draw(const Options& settings, TrialId trial) const;
  TrialData trial_data(const Options& settings, TrialId trial) const;
};

// Checks the generator's example against the options, and fills in `latents`, and `frames` or
// `aux_type`. Throws InputError.
DrawnData resolve_drawn_data(Options& options, std::shared_ptr<const UserGenerator> generator,
                             std::vector<std::string>& remarks);

}  // namespace latentsweep::engine
