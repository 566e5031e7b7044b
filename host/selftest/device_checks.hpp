// Every check of the self-test, on one device.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "host/selftest/cases.hpp"
#include "host/selftest/sweep_check.hpp"

namespace latentsweep::host {

using Print = std::function<void(const std::string&)>;

// The names of the parts that can be run alone.
std::vector<std::string> selftest_parts();

struct TestScope {
  cases::Size size = cases::quick;
  std::vector<std::string> parts = selftest_parts();
};

// Goes on after a failure, for as long as the device answers. Returns a sentence for each, which
// names the kernel and the shape.
std::vector<std::string> test_device(const BackendPointer& tested, const BackendPointer& trusted,
                                     const TestScope& scope, const Print& print);

// The cards' oracle is the first of `cpus` that agrees with the reference, or else the reference.
// Returns the failures of the CPUs that were tried too.
std::vector<std::string> test_cards(const std::vector<BackendPointer>& cards,
                                    const std::vector<BackendPointer>& cpus, const TestScope& scope,
                                    const Print& print);

}  // namespace latentsweep::host
