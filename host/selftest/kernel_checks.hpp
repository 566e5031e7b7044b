// Each kernel on one back end against the same on another, at seeded problems of one shape.
#pragma once

#include <stdexcept>
#include <string>

#include "kernels/backend.hpp"
#include "kernels/mixture.hpp"

namespace latentsweep::host {

// The text names the result that differs, its trial and position, and both values.
class Mismatch : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct BackendPair {
  const kernels::Backend& tested;
  const kernels::Backend& trusted;
};

struct NetworkCase {
  kernels::ContrastiveShape shape;
  Index rows = 0;  // of a step, and of the longest set evaluated
  Index trials = 1;
  kernels::Precision precision = kernels::Precision::fp32;
};

struct GplvmCase {
  kernels::GplvmShape shape;
  Index trials = 1;
  Index patterns = 1;     // of missing cells
  bool singular = false;  // whether the second problem has no Cholesky factor
};

struct ProbeCase {
  kernels::ProbeShape shape;
  Index trials = 1;
};

struct MixtureCase {
  kernels::MixtureShape shape;
  Index starts = 1;
  Index trials = 1;
};

// A large batch repeats a few problems, so the trusted back end's cost does not grow with `trials`.
// Each check returns its largest error as a share of the tolerance, or throws Mismatch.
double check_forward(const BackendPair& backends, const NetworkCase& which);
double check_gradient(const BackendPair& backends, const NetworkCase& which);
double check_training(const BackendPair& backends, const NetworkCase& which);
double check_psi(const BackendPair& backends, const GplvmCase& which);
double check_elbo(const BackendPair& backends, const GplvmCase& which);
double check_lbfgs(const BackendPair& backends, const GplvmCase& which);
double check_probes(const BackendPair& backends, const ProbeCase& which);
double check_mixtures(const BackendPair& backends, const MixtureCase& which);

}  // namespace latentsweep::host
