// Which checks the self-test makes of the kernels, and at which cases.
#include <algorithm>

#include "bench/kernels/cases.hpp"

namespace latentsweep::bench {
namespace {

using kernels::Backend;

Index trial_bytes(const Backend& backend, const NetworkCase& which) {
  return backend.contrastive_bytes(which.shape, {which.rows, 0, which.precision}, 2 * which.rows);
}
Index trial_bytes(const Backend& backend, const GplvmCase& which) {
  return backend.gplvm_bytes(which.shape, which.patterns);
}
Index trial_bytes(const Backend& backend, const ProbeCase& which) {
  return backend.probe_bytes(which.shape, 2);
}
Index trial_bytes(const Backend& /*backend*/, const MixtureCase& which) {
  return 16 * which.shape.rows;  // the partition that is gathered; the starts go in waves
}

}  // namespace

std::vector<Check> kernel_checks(const BackendPair& backends, const std::vector<Suite>& suites,
                                 Size size, Index host_bytes) {
  const Index card_bytes = backends.tested.info().memory_bytes;
  const Index memory = card_bytes > 0 ? card_bytes : host_bytes;
  std::vector<Check> checks;
  const auto add = [&](const char* kernel, auto check, const auto& table) {
    for (const auto& entry : table) {
      auto which = entry.which;
      if (entry.size > size) continue;
      if constexpr (requires { which.precision; }) {
        if (card_bytes == 0 && which.precision != kernels::Precision::fp32) continue;
      }
      which.trials =
          std::clamp<Index>(memory / 2 / trial_bytes(backends.tested, which), 1, which.trials);
      checks.push_back({kernel, case_text(which), [=] { return check(backends, which); }});
    }
  };
  const auto add_steadiness = [&](const auto& table) {
    add("repeat", check_repeating, table);
    add("batch", check_independence, table);
  };
  if (std::ranges::count(suites, Suite::networks) > 0) {
    add("forward", check_forward, cases::kNetworks);
    add("forward", check_forward, cases::kLongSets);
    add("gradient", check_gradient, cases::kNetworks);
    add("step", check_training, cases::kNetworks);
    add_steadiness(cases::kSteadyNetworks);
    add("restore", check_restoring, cases::kSteadyNetworks);
  }
  if (std::ranges::count(suites, Suite::gplvm) > 0) {
    add("psi", check_psi, cases::kGplvms);
    add("elbo", check_elbo, cases::kGplvms);
    add("lbfgs", check_lbfgs, cases::kFits);
    add_steadiness(cases::kSteadyFits);
    add("restore", check_restoring, cases::kSteadyFits);
  }
  if (std::ranges::count(suites, Suite::probes) > 0) {
    add("probes", check_probes, cases::kProbes);
    add_steadiness(cases::kSteadyProbes);
  }
  if (std::ranges::count(suites, Suite::mixture) > 0) {
    add("mixture", check_mixtures, cases::kMixtures);
    add_steadiness(cases::kSteadyMixtures);
  }
  return checks;
}

}  // namespace latentsweep::bench
