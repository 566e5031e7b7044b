#include "engine/noise/rounds.hpp"

namespace latentsweep::engine {
namespace {

// Between levels whose rates differ by fewer of a trial's binomial deviations, a straight line errs
// less than the trials do.
constexpr double kLeastGapToRefine = 5;

class LevelLine {
 public:
  LevelLine(const RateCurve& rates, Index trials, Round& round) : rates_(rates), round_(round) {
    left_ = trials * (last() / kStepsBetweenLevels + 1) / 2;
    for (const Index point : rates.points) left_ -= round[point];
  }

  // The default limit rests on the first level's rate.
  void begin(bool has_limit) {
    count(0) = has_limit ? 1 : 2;
    if (const std::optional<Index> middle = between(0, last() + 1, kStepsBetweenLevels))
      count(*middle) = 1;
  }

  void follow(const MethodCurve& curve, const Budget& budget, Index rows) {
    const std::vector<Level>& levels = budget.levels;
    // More trials show whether there is a budget at all.
    if (curve.objection == Objection::falling) return repeat(0, place(curve.fallen));
    if (curve.objection != Objection::none || budget.over == 0) return repeat(0, 0);
    const Level& under = levels[budget.over - 1];
    const bool beyond = budget.over == levels.size();
    const Index low = place(under);
    const Index high = beyond ? last() + 1 : place(levels[budget.over]);
    std::optional<Index> next = between(low, high, kStepsBetweenLevels);
    const double deviation = std::sqrt(budget.limit * (1 - budget.limit) / rows);
    if (!next && !beyond && left_ > 1 &&
        levels[budget.over].rate - under.rate > kLeastGapToRefine * deviation)
      next = between(low, high, 1);
    if (!next) return repeat(low, beyond ? low : high);
    count(*next) = 1;
  }

 private:
  Index last() const { return std::ssize(rates_.points) - 1; }
  Index& count(Index place) { return round_[rates_.points[place]]; }
  Index place(const Level& level) const { return rates_.place(level.point); }

  // The middle one of the multiples of `step` between these that have not been tried.
  std::optional<Index> between(Index low, Index high, Index step) {
    std::vector<Index> open;
    for (Index place = round_up(low + 1, step); place < high; place += step) {
      if (count(place) == 0) open.push_back(place);
    }
    return open.empty() ? std::nullopt : std::optional(open[(open.size() - 1) / 2]);
  }

  // Spends half of what is left, since the budget may still move to other levels.
  void repeat(Index one, Index other) {
    for (Index fits = std::min(left_, std::max<Index>(2, left_ / 2)); fits > 0; --fits)
      ++count(count(one) <= count(other) ? one : other);
  }

  const RateCurve& rates_;
  Round& round_;
  Index left_ = 0;
};

}  // namespace

Round next_levels(const NoiseStudy& study, Results results, Index trials,
                  const kernels::Backend& backend) {
  Round round = round_of(results);
  const bool begun = std::ranges::max(round) > 0;
  const NoiseAnswer answer = study.answer(results, backend);
  for (const NoiseCurve& curve : answer.curves) {
    const MethodCurve& chosen = curve.methods[answer.method];
    LevelLine line(chosen.rates, trials, round);
    if (!begun) line.begin(study.grid()[0].max_error.has_value());
    if (chosen.budget) line.follow(chosen, *chosen.budget, study.data().rows());
  }
  return round;
}

}  // namespace latentsweep::engine
