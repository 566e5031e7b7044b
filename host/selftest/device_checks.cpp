#include "host/selftest/device_checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "host/selftest/case_text.hpp"
#include "host/selftest/steadiness.hpp"
#include "host/sweep/machine.hpp"
#include "host/text/numbers.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::host {
namespace {

class DeviceTest {
 public:
  DeviceTest(BackendPointer tested, BackendPointer trusted, cases::Size size, Print print)
      : tested_(std::move(tested)),
        trusted_(std::move(trusted)),
        size_(size),
        print_(std::move(print)) {
    const kernels::DeviceInfo oracle = trusted_->info();
    print_(
        fmt::format("Testing {} ({}) against {} ({}). Each line ends with its largest error, as "
                    "a share of the tolerance.\n",
                    device_.name, device_.detail, oracle.name, oracle.detail));
  }

  void networks() {
    each("forward", check_forward, cases::kNetworks);
    each("forward", check_forward, cases::kLongSets);
    each("gradient", check_gradient, cases::kNetworks);
    each("step", check_training, cases::kNetworks);
    steadiness(cases::kSteadyNetworks);
    each("restore", check_restoring<NetworkCase>, cases::kSteadyNetworks);
  }

  void gplvm() {
    each("psi", check_psi, cases::kGplvms);
    each("elbo", check_elbo, cases::kGplvms);
    each("lbfgs", check_lbfgs, cases::kFits);
    steadiness(cases::kSteadyFits);
    each("restore", check_restoring<GplvmCase>, cases::kSteadyFits);
  }

  void probes() {
    each("probes", check_probes, cases::kProbes);
    steadiness(cases::kSteadyProbes);
  }

  void mixture() {
    each("mixture", check_mixtures, cases::kMixtures);
    steadiness(cases::kSteadyMixtures);
  }

  void sweep() {
    for (const SweepCase& which : sweep_cases(size_ == cases::quick)) {
      check("sweep", fmt::format("{} {}", which.kind, fmt::join(which.options, " ")),
            [&] { return check_sweep(tested_, trusted_, which); });
    }
  }

  std::vector<std::string> finish() {
    const Index failed = std::ssize(failures_);
    print_(failed == 0 ? fmt::format("Passed {} on {}.\n", counted(passed_, "check"), device_.name)
                       : fmt::format("Failed {} of {} on {}.\n", failed,
                                     counted(passed_ + failed, "check"), device_.name));
    if (not_run_ > 0) {
      failures_.push_back(
          fmt::format("{} stopped answering, which left out {}. --only runs a part.", device_.name,
                      counted(not_run_, "check")));
    }
    return std::move(failures_);
  }

 private:
  bool on_card() const { return device_.memory_bytes > 0; }

  Index trial_bytes(const NetworkCase& which) const {
    return tested_->contrastive_bytes(which.shape, {which.rows, 0, which.precision},
                                      2 * which.rows);
  }
  Index trial_bytes(const GplvmCase& which) const {
    return tested_->gplvm_bytes(which.shape, which.patterns);
  }
  Index trial_bytes(const ProbeCase& which) const { return tested_->probe_bytes(which.shape, 2); }
  // The partition that is gathered; the starts go in waves.
  static Index trial_bytes(const MixtureCase& which) { return 16 * which.shape.rows; }

  template <class Case, std::size_t kCount>
  void steadiness(const cases::Sized<Case> (&table)[kCount]) {
    each("repeat", check_repeating<Case>, table);
    each("batch", check_independence<Case>, table);
  }

  template <class Case, std::size_t kCount>
  void each(const char* kernel, double (*compare)(const BackendPair&, const Case&),
            const cases::Sized<Case> (&table)[kCount]) {
    for (const cases::Sized<Case>& entry : table) {
      Case which = entry.which;
      if (entry.size > size_) continue;
      if constexpr (std::is_same_v<Case, NetworkCase>) {
        if (!on_card() && which.precision != kernels::Precision::fp32) continue;
      }
      // A small device takes fewer, as it would in a sweep. The log shows how many.
      which.trials = std::clamp<Index>(memory_ / 2 / trial_bytes(which), 1, which.trials);
      check(kernel, case_text(which), [&] { return compare({*tested_, *trusted_}, which); });
    }
  }

  // The case is printed first, so that a crash, a hang or a sanitizer's report follows its name.
  void check(const char* kernel, const std::string& shape, const std::function<double()>& compare) {
    if (lost_) {
      ++not_run_;
      return;
    }
    print_(fmt::format("{:<9}{}: ", kernel, shape));
    const auto fail = [&](const char* verb, const std::exception& error) {
      print_(fmt::format("FAILED\n  {}\n", error.what()));
      failures_.push_back(fmt::format("{} {} on {} ({}) at {}:\n  {}", kernel, verb, device_.name,
                                      device_.detail, shape, error.what()));
    };
    double error = 0;
    try {
      error = compare();
    } catch (const Mismatch& mismatch) {
      return fail("is wrong", mismatch);
    } catch (const std::exception& cause) {
      lost_ = !answers();
      return fail("could not run", cause);
    }
    print_(fmt::format("ok, {:.2g}\n", error));
    ++passed_;
  }

  // After some faults CUDA refuses all work in the process.
  bool answers() const {
    try {
      tested_->info();
      return true;
    } catch (const kernels::DeviceError&) {
      return false;
    }
  }

  BackendPointer tested_;
  BackendPointer trusted_;
  cases::Size size_;
  Print print_;
  kernels::DeviceInfo device_ = tested_->info();
  Index memory_ = on_card() ? device_.memory_bytes : memory_budget({});
  Index passed_ = 0;
  Index not_run_ = 0;
  bool lost_ = false;
  std::vector<std::string> failures_;
};

constexpr std::pair<const char*, void (DeviceTest::*)()> kParts[] = {
    {"networks", &DeviceTest::networks},
    {"gplvm", &DeviceTest::gplvm},
    {"probes", &DeviceTest::probes},
    {"mixture", &DeviceTest::mixture},
    {"sweep", &DeviceTest::sweep}};

}  // namespace

std::vector<std::string> selftest_parts() {
  std::vector<std::string> names;
  for (const auto& part : kParts) names.emplace_back(part.first);
  return names;
}

std::vector<std::string> test_device(const BackendPointer& tested, const BackendPointer& trusted,
                                     const TestScope& scope, const Print& print) {
  DeviceTest test(tested, trusted, scope.size, print);
  for (const auto& [name, run] : kParts) {
    if (std::ranges::count(scope.parts, name) > 0) (test.*run)();
  }
  return test.finish();
}

std::vector<std::string> test_cards(const std::vector<BackendPointer>& cards,
                                    const std::vector<BackendPointer>& cpus, const TestScope& scope,
                                    const Print& print) {
  std::vector<std::string> failures;
  const auto passes = [&](const std::vector<std::string>& found) {
    failures.insert(failures.end(), found.begin(), found.end());
    return found.empty();
  };
  BackendPointer oracle = kernels::open_reference();
  for (const BackendPointer& cpu : cpus) {
    if (passes(test_device(cpu, oracle, {std::min(scope.size, cases::full), scope.parts}, print))) {
      oracle = cpu;
      break;
    }
  }
  for (const BackendPointer& card : cards) passes(test_device(card, oracle, scope, print));
  return failures;
}

}  // namespace latentsweep::host
