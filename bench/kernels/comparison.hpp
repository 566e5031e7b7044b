// Compares results, and keeps the largest error.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "bench/kernels/checks.hpp"

namespace latentsweep::bench {

// Some of one problem's results, by name.
using Trace = std::map<std::string, std::vector<double>>;
Trace trace_of(const kernels::ProbeResult& result);

// Each method throws Mismatch beyond its tolerance, and wherever either side is not finite.
class Comparison {
 public:
  Index trial = 0;           // that messages name
  double largest_error = 0;  // as a share of the tolerance

  // Calls `compare` with each trial's result and the one expected, which may repeat in turn.
  template <class Results>
  double by_trial(Index trials, const Results& actual, const Results& expected, auto compare) {
    trial = 0;
    same("the number of results", std::ssize(actual), trials);
    for (; trial < trials; ++trial) compare(actual[trial], expected[trial % expected.size()]);
    return largest_error;
  }

  // The largest difference, relative to the largest expected value, or to `least_scale`.
  template <class Values>
  void each(std::string_view what, const Values& actual, const Values& expected, double tolerance,
            double least_scale = 0) {
    judge(what, actual, expected, tolerance, least_scale, false);
  }

  // The summed differences, relative to the summed expected values: for where rounding may rightly
  // move a few values far.
  template <class Values>
  void overall(std::string_view what, const Values& actual, const Values& expected,
               double tolerance) {
    judge(what, actual, expected, tolerance, 0, true);
  }

  void one(std::string_view what, double actual, double expected, double tolerance) {
    each(what, std::span(&actual, 1), std::span(&expected, 1), tolerance);
  }

  template <class Whole>
  void same(std::string_view what, Whole actual, Whole expected) const {
    if (actual == expected) return;
    fail(fmt::format("{} is {}, and should be {}", what, static_cast<Index>(actual),
                     static_cast<Index>(expected)));
  }

  [[noreturn]] void fail(const std::string& text) const {
    throw Mismatch(fmt::format("in trial {}, {}.", trial, text));
  }

 private:
  template <class Values>
  void judge(std::string_view what, const Values& actual, const Values& expected, double tolerance,
             double scale, bool summed) {
    const std::size_t count = expected.size();
    if (actual.size() != count) {
      fail(fmt::format("{} has {} values, and should have {}", what, actual.size(), count));
    }
    const auto difference = [&](std::size_t i) { return std::abs(1.0 * actual[i] - expected[i]); };
    const auto text = [&](std::size_t i) {
      return fmt::format("{}{} is {:.12g}, and should be {:.12g}", what,
                         count > 1 ? fmt::format("[{} of {}]", i, count) : "", 1.0 * actual[i],
                         1.0 * expected[i]);
    };
    const auto gather = [summed](double a, double b) { return summed ? a + b : std::max(a, b); };
    double error = 0;
    std::size_t worst = 0;
    for (std::size_t i = 0; i < count; ++i) {
      if (!std::isfinite(difference(i))) fail(text(i));
      if (difference(i) > difference(worst)) worst = i;
      error = gather(error, difference(i));
      scale = gather(scale, std::abs(expected[i]));
    }
    const double allowed = tolerance * scale;
    if (error > allowed) {
      fail(fmt::format("{}: the {} is {:.3g}, where {:.3g} is allowed", text(worst),
                       summed ? "sum of all differences" : "difference", error, allowed));
    }
    if (error > 0) largest_error = std::max(largest_error, error / allowed);
  }
};

}  // namespace latentsweep::bench
