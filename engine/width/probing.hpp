// How far a trained h is from separating its components, by finite-difference probes of v: the map
// from its z-scored components to the z-scored sources, or to another trial's components.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/core/trial.hpp"
#include "engine/width/generators.hpp"
#include "kernels/backend.hpp"

namespace latentsweep::engine {

struct ProbePlan {
  Index points = 0;  // 0 where there are no probes, as for a single component
  std::vector<double> steps;
  bool between = false;  // trials, and not against the sources

  std::string prefix() const { return between ? "between_" : ""; }  // of the columns
  std::vector<std::string> columns() const;

  // For one trial: a rough time on one core, and the memory on the device.
  double seconds(const kernels::MlpShape& encoder) const;
  Index bytes(const kernels::MlpShape& encoder, const kernels::Backend& backend) const;
};

// A trained h with some rows, best held-out ones.
struct EncodedRows {
  kernels::MlpShape shape;
  std::span<const float> weights;  // may go on past h's
  Matrix x;                        // scaled, as h takes them
  Matrix components;               // h(x)
  Trial& trial;                    // gets the probes' scores and faults
};

// v = outer ∘ inner⁻¹, as the kernel takes it.
struct ProbeTarget {
  kernels::ProbeShape shape;  // without points where there is nothing to probe
  std::vector<double> inner;
  std::vector<double> outer;
  Matrix points;
  Trial* trial = nullptr;
};

// v = g⁻¹ ∘ h⁻¹, where g made the rows from `sources`.
ProbeTarget against_sources(const ProbePlan& plan, const EncodedRows& h, const Mixing& mixing,
                            const Matrix& sources);

// v = other ∘ h⁻¹, both on the same rows. h is square, and so may have an inverse, only where the
// rows vary in as many directions as it has components; otherwise there is nothing to probe.
ProbeTarget between_trials(const ProbePlan& plan, const EncodedRows& h, const EncodedRows& other);

// Probes all targets of one shape in one batch.
void run_probes(const ProbePlan& plan, std::span<const ProbeTarget> targets,
                const kernels::Backend& backend);

// v = unmix ∘ h⁻¹, where `unscaled` are h's rows as `unmix` takes them and `sources` its answer to
// those. No kernel can call it, so h is inverted on the CPU, and `unmix` then gets about 2,000
// corners at a time, from any thread. One whose sources are not finite counts as not converged.
void probe_against(const ProbePlan& plan, const EncodedRows& h, const Matrix& unscaled,
                   const Matrix& sources, const std::function<Matrix(const Matrix&)>& unmix);

}  // namespace latentsweep::engine
