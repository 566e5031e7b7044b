// The checks of a back end. Each returns its largest error as a share of the tolerance, or throws
// Mismatch.
#pragma once

#include <functional>
#include <stdexcept>

#include "bench/kernels/problems.hpp"
#include "kernels/backend.hpp"

namespace latentsweep::bench {

// The text names the result that differs, its trial and position, and both values.
class Mismatch : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct BackendPair {
  const kernels::Backend& tested;
  const kernels::Backend& trusted;
};

// Against the trusted back end, which gets each distinct problem once, however many trials repeat
// it.
double check_forward(const BackendPair& backends, const NetworkCase& which);
double check_gradient(const BackendPair& backends, const NetworkCase& which);
double check_training(const BackendPair& backends, const NetworkCase& which);
double check_psi(const BackendPair& backends, const GplvmCase& which);
double check_elbo(const BackendPair& backends, const GplvmCase& which);
double check_lbfgs(const BackendPair& backends, const GplvmCase& which);
double check_probes(const BackendPair& backends, const ProbeCase& which);
double check_mixtures(const BackendPair& backends, const MixtureCase& which);

// The rest set the tested back end against itself. The same batch twice gives the same bits.
double check_repeating(const BackendPair& backends, const AnyCase& which);

// A problem gives the same bits among other neighbours of its size, broken ones too. So it does
// alone, except that a card may then choose other kernels, which round differently.
double check_independence(const BackendPair& backends, const AnyCase& which);

// A fit that is saved halfway, and restored in a new batch, gives the same bits as one that is not.
double check_restoring(const BackendPair& backends, const AnyCase& which);

// Of the self-test's cases. Each includes those before it.
enum class Size {
  quick,  // for compute-sanitizer and the emulator
  full,   // what the serial reference can afford
  card,   // for a card's limits
};

// Those that can be run alone. The last has no check here, since it needs the engine.
enum class Suite { networks, gplvm, probes, mixture, sweep };

struct Check {
  std::string kernel;
  std::string shape;
  std::function<double()> run;
};

// A case that would take over half of the device's memory gets fewer trials, as in a sweep. The
// back ends must outlive the checks.
std::vector<Check> kernel_checks(const BackendPair& backends, const std::vector<Suite>& suites,
                                 Size size, Index host_bytes);

}  // namespace latentsweep::bench
