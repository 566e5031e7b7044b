// The kinds of added noise. A level σ is each distribution's scale parameter.
#pragma once

#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "engine/numerics/random.hpp"

namespace latentsweep::engine {

class NoiseKind {
 public:
  static std::vector<std::string> names() { return {"gaussian", "rayleigh", "laplace"}; }

  // One of `names`.
  explicit NoiseKind(const std::string& name)
      : kind_(name == "gaussian" ? Kind::gaussian
                                 : (name == "rayleigh" ? Kind::rayleigh : Kind::laplace)) {}

  // These three are at σ = 1.
  double draw(RandomStream& random) const {
    if (kind_ == Kind::rayleigh) return std::sqrt(-2 * std::log(random.uniform()));
    return kind_ == Kind::gaussian ? random.normal() : random.laplace();
  }
  double mean() const { return kind_ == Kind::rayleigh ? std::sqrt(std::numbers::pi / 2) : 0; }
  double variance() const {
    if (kind_ == Kind::rayleigh) return 2 - std::numbers::pi / 2;
    return kind_ == Kind::gaussian ? 1 : 2;
  }

 private:
  enum class Kind { gaussian, rayleigh, laplace };
  Kind kind_;
};

}  // namespace latentsweep::engine
