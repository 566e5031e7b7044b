// One trained model apart from any sweep, and the bytes that it is saved as. See docs/store.md.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "host/options/table.hpp"
#include "host/store/plan.hpp"

namespace latentsweep::host {

struct FittedModel {
  Recipe recipe;  // with its grid point's one value on every axis
  std::string device;
  std::string message;  // its trial's
  std::map<std::string, double> scores;
  engine::Arrays arrays;  // all in memory
};

// With the trial's arrays read into memory.
inline FittedModel model_of(Recipe recipe, const engine::Trial& trial) {
  recipe.options.erase(option_of(&StudySettings::trials).key);
  FittedModel model{std::move(recipe), trial.device, trial.message, trial.scores, trial.arrays()};
  for (auto& [name, array] : model.arrays) array = {array.shape, array.read()};
  return model;
}

std::string model_bytes(const FittedModel& model);

// `source` is what messages call the bytes. Throws InputError where they are newer or damaged.
FittedModel parse_model(std::string_view bytes, const std::string& source);

}  // namespace latentsweep::host
