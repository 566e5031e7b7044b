#include "engine/noise/rate_curves.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "engine/core/cells.hpp"
#include "engine/numerics/random.hpp"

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

void fill_rates(RateCurve& curve, std::span<const std::vector<TrialResult>> results,
                const std::string& rate) {
  struct Rate {
    Index trial = 0;
    std::size_t level = 0;
    double value = 0;
  };
  const std::size_t levels = curve.points.size();
  std::vector<Rate> rates;
  for (std::size_t level = 0; level < levels; ++level) {
    for (const TrialResult& result : results[curve.points[level]]) {
      const auto found = result.scores.find(rate);
      if (result.status == TrialStatus::failed || found == result.scores.end()) continue;
      rates.push_back({result.id.trial, level, found->second});
      curve.seed = result.id.seed;
    }
  }
  std::ranges::sort(rates, {}, &Rate::trial);
  Index rank = -1;  // among the trials that there are, whose numbers may have gaps
  for (std::size_t i = 0; i < rates.size(); ++i) {
    if ((i == 0 || rates[i].trial != rates[i - 1].trial) && ++rank < kMostTrialGroups) {
      curve.groups.push_back({std::vector<double>(levels), std::vector<double>(levels)});
    }
    TrialGroup& group = curve.groups[rank % kMostTrialGroups];
    group.sums[rates[i].level] += rates[i].value;
    ++group.counts[rates[i].level];
  }
  std::vector<Index> all(curve.groups.size());
  std::iota(all.begin(), all.end(), 0);
  curve.means = means_of(curve, all);
}

}  // namespace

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

std::vector<RateCurve> rate_curves(std::span<const std::string> axis_names,
                                   std::span<const GridPoint> grid,
                                   std::span<const std::vector<TrialResult>> results,
                                   const std::string& rate) {
  const Index noise_axis = std::ranges::find(axis_names, "noise") - axis_names.begin();
  const Index sigma_axis = std::ranges::find(axis_names, "sigma") - axis_names.begin();
  const auto sigma = [&](Index point) { return std::get<double>(grid[point].axes[sigma_axis]); };
  std::vector<RateCurve> curves;
  std::map<std::string, std::size_t> by_name;
  for (Index point = 0; point < std::ssize(results); ++point) {
    const auto& noise = std::get<std::string>(grid[point].axes[noise_axis]);
    std::string name = fmt::format("With {} noise", noise);
    for (Index axis = 0; axis < std::ssize(axis_names); ++axis) {
      if (axis == noise_axis || axis == sigma_axis) continue;
      name += fmt::format(", {} {}", axis_names[axis], cell_text(grid[point].axes[axis]));
    }
    const auto [entry, is_new] = by_name.try_emplace(name, curves.size());
    if (is_new) curves.push_back({noise, name, {}, {}, {}, {}});
    curves[entry->second].points.push_back(point);
  }
  for (RateCurve& curve : curves) {
    std::ranges::sort(curve.points, {}, sigma);
    for (const Index point : curve.points) curve.sigmas.push_back(sigma(point));
    fill_rates(curve, results, rate);
  }
  return curves;
}

SummaryColumns::SummaryColumns(Findings& findings, std::span<const RateCurve> curves,
                               const std::vector<std::string>& names)
    : table_(findings.summary_columns) {
  table_.header.insert(table_.header.end(), names.begin(), names.end());
  std::size_t points = 0;
  for (const RateCurve& curve : curves) points += curve.points.size();
  table_.rows.resize(points);
  for (std::vector<Cell>& row : table_.rows) row.resize(table_.header.size());
}

Cell& SummaryColumns::at(Index point, const std::string& name) {
  return table_.rows.at(point).at(std::ranges::find(table_.header, name) - table_.header.begin());
}

}  // namespace latentsweep::engine
