// Input that could mean two things. It stops a study, unless the user accepts its check.
#pragma once

#include <algorithm>
#include <string>

#include "engine/core/options.hpp"

namespace latentsweep::engine {

struct Doubt {
  std::string check;  // as --accept names it
  std::string fault;
  std::string remedy;  // if the fault is one
};

inline bool accepts(const Options& options, const std::string& check) {
  return options.has("accept") &&
         std::ranges::count(options.values("accept"), OptionValue(check)) > 0;
}

}  // namespace latentsweep::engine
