// What options and logs call the kernels' choices.
#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "kernels/shared/mlp.hpp"

namespace latentsweep::kernels {

// In the order of their enumerations.
inline constexpr std::array kActivationNames = {"relu", "leaky_relu", "tanh"};
inline constexpr std::array kPrecisionNames = {"fp32", "tf32", "bf16", "auto"};

inline std::string name_of(Activation activation) {
  return kActivationNames.at(static_cast<std::size_t>(activation));
}

inline std::string name_of(Precision precision) {
  return kPrecisionNames.at(static_cast<std::size_t>(precision));
}

// Each takes one of its names.
inline Activation activation_named(const std::string& name) {
  return static_cast<Activation>(std::ranges::find(kActivationNames, name) -
                                 kActivationNames.begin());
}

inline Precision precision_named(const std::string& name) {
  return static_cast<Precision>(std::ranges::find(kPrecisionNames, name) - kPrecisionNames.begin());
}

}  // namespace latentsweep::kernels
