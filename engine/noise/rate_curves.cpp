#include "engine/noise/rate_curves.hpp"

namespace latentsweep::engine {
namespace {

constexpr Index kResamples = 1000;

MeanRates means_of(const RateCurve& curve, std::span<const Index> chosen) {
  const std::size_t levels = curve.points.size();
  std::vector<double> sums(levels);
  std::vector<double> counts(levels);
  for (const Index k : chosen) {
    const TrialGroup& group = curve.groups[k];
    for (std::size_t level = 0; level < levels; ++level) {
      sums[level] += group.sums[level];
      counts[level] += group.counts[level];
    }
  }
  MeanRates means(levels);
  for (std::size_t level = 0; level < levels; ++level) {
    if (counts[level] > 0) means[level] = sums[level] / counts[level];
  }
  return means;
}

}  // namespace

RateCurve::RateCurve(const std::vector<NoiseSettings>& grid, std::vector<Index> line,
                     Results results, const char* rate)
    : points(std::move(line)) {
  struct Rate {
    Index trial = 0;
    std::size_t level = 0;
    double value = 0;
  };
  const std::size_t levels = points.size();
  std::vector<Rate> rates;
  for (std::size_t level = 0; level < levels; ++level) {
    sigmas.push_back(grid[points[level]].sigma);
    for (const Trial& trial : results[points[level]]) {
      const std::optional<double> value = trial.score(rate);
      if (!value) continue;
      rates.push_back({trial.id.trial, level, *value});
      seed = trial.id.seed;
    }
  }
  std::ranges::sort(rates, {}, &Rate::trial);
  Index rank = -1;  // among the trials that there are, whose numbers may have gaps
  for (std::size_t i = 0; i < rates.size(); ++i) {
    if ((i == 0 || rates[i].trial != rates[i - 1].trial) && ++rank < kMostTrialGroups) {
      groups.push_back({std::vector<double>(levels), std::vector<double>(levels)});
    }
    TrialGroup& group = groups[rank % kMostTrialGroups];
    group.sums[rates[i].level] += rates[i].value;
    ++group.counts[rates[i].level];
  }
  means = means_of(*this, indices_below(std::ssize(groups)));
}

std::vector<MeanRates> RateCurve::resample() const {
  std::vector<MeanRates> resamples;
  std::vector<Index> chosen(groups.size());
  RandomStream random({seed, 0}, Purpose::bootstrap);
  while (std::ssize(resamples) < kResamples && groups.size() > 1) {
    for (Index& group : chosen) group = random.below(std::ssize(groups));
    resamples.push_back(means_of(*this, chosen));
  }
  return resamples;
}

}  // namespace latentsweep::engine
