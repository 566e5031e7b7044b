#pragma once

#include <algorithm>
#include <chrono>

#include "kernels/backend.hpp"

namespace latentsweep::engine {

// How many steps to ask of a batch between two reports of progress. No result depends on it.
//
// Cores go by an estimate, and read no clock. Cards differ a hundredfold, and each call makes them
// wait for the host. So a card starts with what the slowest could do in half a second, and gets
// more as its calls prove short.
class Pace {
 public:
  // `core_seconds` estimates a step of one problem on one core.
  Pace(double core_seconds, Index problems, const kernels::DeviceInfo& device)
      : on_card_(device.memory_bytes > 0),
        least_(std::max(
            1.0, on_card_ ? 2 * kCardCallSeconds /
                                (kCardStepSeconds + core_seconds * problems / kCardCores)
                          : kCoreCallSeconds /
                                (core_seconds * divide_up(problems, device.problems_per_batch)))),
        steps_(least_) {}

  Index steps() const { return static_cast<Index>(steps_); }

  void record(Index steps, double seconds) {
    if (!on_card_) return;
    const double fitting = kCardCallSeconds * steps / std::max(seconds, 1e-6);
    steps_ = std::clamp(fitting, least_, std::max(steps_, kGrowth * steps));
  }

  // Makes and records a call that takes `steps`, and that waits for them.
  template <class Call>
  auto timed(Index steps, Call call) {
    using Clock = std::chrono::steady_clock;
    if (!on_card_) return call();
    const Clock::time_point start = Clock::now();
    auto result = call();
    record(steps, std::chrono::duration<double>(Clock::now() - start).count());
    return result;
  }

 private:
  static constexpr double kCoreCallSeconds = 0.1;
  static constexpr double kCardCallSeconds = 0.25;
  // The slowest card is taken to be worth four cores, and to need a millisecond for any step.
  static constexpr double kCardCores = 4;
  static constexpr double kCardStepSeconds = 1e-3;
  static constexpr double kGrowth = 8;

  bool on_card_;
  double least_;
  double steps_;
};

}  // namespace latentsweep::engine
