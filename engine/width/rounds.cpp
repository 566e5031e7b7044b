#include "engine/width/rounds.hpp"

#include <numbers>

#include "engine/core/grid.hpp"

namespace latentsweep::engine {
namespace {

// Narrow networks may gain nothing on each other though wider ones do, and they cost little.
constexpr double kFirstRoundsShare = 0.04;
constexpr Index kFewestFirstWidths = 3;
constexpr double kGainConfidence = 0.8;

// Of the held-out loss, trial by trial.
std::optional<Estimate> loss_above(std::span<const Trial> own, std::span<const Trial> other,
                                   double confidence) {
  std::vector<double> differences;
  for (std::size_t k = 0; k < std::min(own.size(), other.size()); ++k) {
    const std::optional<double> a = own[k].score(kTestLoss);
    const std::optional<double> b = other[k].score(kTestLoss);
    if (a && b) differences.push_back(*a - *b);
  }
  return estimate(differences, confidence);
}

// The widths at one combination of the other axes, narrowest first.
class WidthLine {
 public:
  WidthLine(const WidthStudy& study, Results results, std::vector<Index> points, Index widest,
            Index trials)
      : study_(study), results_(results), points_(std::move(points)), trials_(trials) {
    for (const Index point : points_) {
      if (study.grid()[point].width <= widest) asked_.push_back(point);
      if (!results[point].empty()) tried_.push_back(point);
    }
  }

  void plan(Round& round) const {
    if (tried_.empty()) return begin(round);
    std::vector<Index> scored = tried_;
    std::erase_if(scored, [&](Index point) {
      return !loss_above(results_[point], results_[point], kGainConfidence);
    });
    if (scored.empty()) {  // nothing to go by
      for (const Index point : asked_) round[point] = trials_;
      return;
    }
    const Round before = round;
    if (scored.back() == tried_.back()) grow(scored, round);
    if (round == before) settle(scored, round);
  }

 private:
  // The advice passes over a point with under half the trials of another.
  Index first_trials() const {
    return std::min(trials_, std::max<Index>(2, divide_up(trials_, 2)));
  }

  void begin(Round& round) const {
    double left = 0;
    for (const Index point : asked_) left += kFirstRoundsShare * study_.cost(point);
    for (Index k = 0; k < std::ssize(asked_); ++k) {
      left -= study_.cost(asked_[k]);
      if (k < kFewestFirstWidths || left >= 0) round[asked_[k]] = first_trials();
    }
  }

  double mean_loss(Index point) const {
    std::vector<double> losses;
    for (const Trial& trial : std::span(results_[point]).first(first_trials()))
      losses.push_back(trial.score(kTestLoss).value_or(std::numbers::ln2));
    return estimate(losses).value_or(Estimate{}).mean;
  }

  Index best_of(std::span<const Index> points) const {
    return std::ranges::min(points, {}, [&](Index point) { return mean_loss(point); });
  }

  void grow(std::span<const Index> scored, Round& round) const {
    if (tried_.size() == points_.size()) return;
    const Index widest = scored.back();
    const Index next = points_[tried_.size()];
    if (scored.size() == 1) {
      round[next] = first_trials();
      return;
    }
    const Index rival = best_of(scored.first(scored.size() - 1));
    const std::optional<Estimate> gain =
        loss_above(results_[rival], results_[widest], kGainConfidence);
    const double material =
        kMaterialWidthGain * std::abs(std::numbers::ln2 - mean_loss(best_of(scored)));
    if (!gain) return;
    const bool in_doubt =
        gain->spread && gain->spread->low < material && material < gain->spread->high;
    if (in_doubt && std::min(round[rival], round[widest]) < trials_) {
      round[rival] = round[widest] = trials_;
    } else if (gain->mean > material) {
      round[next] = first_trials();
    }
  }

  // The advice is the narrowest that is as good as the best, and any of these may yet be the best.
  void settle(std::span<const Index> scored, Round& round) const {
    const Index best = best_of(scored);
    for (const Index point : scored) {
      if (point == best) continue;
      const std::optional<Estimate> excess = loss_above(results_[point], results_[best], 0.95);
      if (!excess || !excess->spread || excess->spread->low <= 0)
        round[point] = round[best] = trials_;
    }
  }

  const WidthStudy& study_;
  Results results_;
  std::vector<Index> points_;
  std::vector<Index> asked_;
  std::vector<Index> tried_;
  Index trials_;
};

}  // namespace

Round next_widths(const WidthStudy& study, Results results, Index widest, Index trials) {
  Round round = round_of(results);
  for (std::vector<Index>& line : lines_along(study.grid(), &WidthSettings::width))
    WidthLine(study, results, std::move(line), widest, trials).plan(round);
  return round;
}

}  // namespace latentsweep::engine
