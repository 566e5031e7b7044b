// What the theory needs to know of generated TCL sources, in closed form.
#pragma once

#include <span>
#include <vector>

#include "engine/width/generators.hpp"

namespace latentsweep::engine {

class TclDensity {
 public:
  explicit TclDensity(const TclDesign& design);

  // Each fills in a value for every frame u, at the sources s.
  void log_densities(std::span<const double> s, std::span<double> by_frame) const;  // log p(s|u)
  void log_ratios(std::span<const double> s, std::span<double> by_frame) const;     // less log p(s)

 private:
  Matrix locations_;
  Matrix inverse_spreads_;
  std::vector<double> log_normalisers_;
};

// W of the paper's eq 9 and 10. Column k is w(s, frames[k + 1]) − w(s, frames[0]), where w holds
// the first and then the second derivatives of log p(s|u) in each source.
Matrix variability_matrix(const TclDesign& design, std::span<const double> s,
                          std::span<const Index> frames);

// σ_*: the largest σ_min(W) that a seeded search over s and over choices of 2D + 1 frames finds.
// It is 0 where there are fewer frames.
double best_variability(const TclDesign& design);

}  // namespace latentsweep::engine
