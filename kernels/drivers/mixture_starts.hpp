// Gathers the starts of a mixture, which finish in any order, into its result.
#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <mutex>
#include <utility>

#include "kernels/drivers/problem_batches.hpp"
#include "kernels/mixture.hpp"

namespace latentsweep::kernels {

struct MixtureFit {
  double log_likelihood = -std::numeric_limits<double>::infinity();
  Partition partition;
};

// Records one start. Where it is the best so far, returns true: the caller then sets the partition.
// `result` begins empty. NaN, which only points that are not finite can give, loses to any number.
inline bool record_start(const MixtureProblem& problem, Index start, double log_likelihood,
                         MixtureResult& result) {
  const bool first = result.log_likelihoods.empty();
  result.log_likelihoods.resize(problem.start_count());
  result.log_likelihoods[start] = log_likelihood;
  const auto rank = [&](Index k) {
    const double value = result.log_likelihoods[k];
    return std::pair(std::isnan(value) ? std::numeric_limits<double>::infinity() : -value, k);
  };
  if (!first && rank(result.best) < rank(start)) return false;
  result.best = start;
  return true;
}

// Fits one problem from any start, one at a time.
using MixtureFitter = std::function<MixtureFit(std::span<const std::int32_t> start)>;

// For the back ends in the host's memory: fitter_for(problem) gives a MixtureFitter.
template <class FitterFor>
std::vector<MixtureResult> fit_each_start(std::span<const MixtureProblem> problems,
                                          const FitterFor& fitter_for, ForEach for_each) {
  constexpr Index kStartsOfFitter = 10;  // which share its copies of the points
  std::vector<std::pair<Index, Index>> jobs;
  for (Index k = 0; k < std::ssize(problems); ++k) {
    for (Index first = 0; first < problems[k].start_count(); first += kStartsOfFitter)
      jobs.emplace_back(k, first);
  }
  std::vector<MixtureResult> results(problems.size());
  std::mutex mutex;
  for_each(std::ssize(jobs), [&](Index job) {
    const auto [k, first] = jobs[job];
    const MixtureFitter fit = fitter_for(problems[k]);
    for (Index start = first; start < std::min(first + kStartsOfFitter, problems[k].start_count());
         ++start) {
      MixtureFit fitted = fit(problems[k].start(start));
      const std::scoped_lock lock(mutex);
      if (record_start(problems[k], start, fitted.log_likelihood, results[k]))
        results[k].partition = std::move(fitted.partition);
    }
  });
  return results;
}

}  // namespace latentsweep::kernels
