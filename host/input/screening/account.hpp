// What to tell the user of an input: what was read, and what looks wrong with it.
#pragma once

#include <cmath>

#include "host/input/dataset.hpp"

namespace latentsweep::host {

// Of the cells present.
struct FeatureSummary {
  std::size_t place = 0;  // among the table's columns
  Index present = 0;
  double mean = 0;
  double variance = 0;
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  bool whole = true;
  bool rises = true;
};

struct Account {
  std::vector<FeatureSummary> features;  // those that a study will use: the ones that vary
  std::vector<LeftOut> left_out;
  std::string description;            // one line: the shape read, and what was left out and assumed
  std::vector<std::string> warnings;  // sentences
};

Account account_of(const Input& input, const ReadSettings& settings);

}  // namespace latentsweep::host
