// `latentsweep selftest`: every kernel and a short sweep of each study, against a trusted back end.
#pragma once

#include "bench/kernels/checks.hpp"
#include "host/options/table.hpp"

namespace latentsweep::host {

struct SelftestSettings {
  using enum bench::Suite;

  std::string device = "cuda";
  bool quick = false;
  bool large = false;
  std::vector<bench::Suite> only = {networks, gplvm, probes, mixture, sweep};
};

OptionTable declared(Of<SelftestSettings>);

struct Selftest {
  using Device = std::shared_ptr<kernels::Backend>;

  bench::Size size = bench::Size::quick;
  std::vector<bench::Suite> suites;
  std::function<void(const std::string&)> print;  // gets the log piece by piece
  std::vector<std::string> failures = {};         // a sentence for each, with its kernel and shape

  // Goes on after a failure, for as long as the device answers. Returns whether all passed.
  bool test_device(const Device& tested, const Device& trusted,
                   bench::Size largest = bench::Size::card);

  // The cards' oracle is the first of `cpus` that agrees with the reference, or else the reference.
  void test_cards(const std::vector<Device>& cards, const std::vector<Device>& cpus);
};

// At the end it throws a Mismatch that lists every failure.
void run_selftest(const SelftestSettings& settings);

}  // namespace latentsweep::host
