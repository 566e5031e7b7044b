#include "engine/width/advice.hpp"

#include <iterator>
#include <numbers>
#include <numeric>
#include <set>

#include "engine/core/grid.hpp"

namespace latentsweep::engine {
namespace {

// A width is worse beyond noise where the 50% interval of its paired excess lies above 0. One bad
// trial among ties gives t = 1 however bad it is, so a stricter level would accept any width that
// ends in a local minimum only now and then.
constexpr double kChoosingConfidence = 0.5;
constexpr double kNegligibleAgreement = 0.01;
constexpr double kGuessingLoss = std::numbers::ln2;
constexpr double kNearChanceLoss = 0.69;
// Over n rows, a model that knows nothing gains at most z²/4n on guessing at z standard errors,
// whatever the size of its outputs. This is z = 3.5.
constexpr double kLuckyGain = 3;
constexpr double kNegligibleShare =
    0.01;                                 // of the best gain on guessing, which a linear h may lack
constexpr double kNegligibleLead = 0.01;  // of a baseline
constexpr Index kMostFitsTried = 3;       // of a width, for one without redundant components
constexpr Index kMostWidthsTried = 32;
constexpr int kBalancingRounds = 50;
constexpr Index kMostRunnersUp = 8;

using ByTrial = std::vector<std::pair<Index, double>>;  // in the order of the trials' numbers

struct Candidate {
  Index point = 0;
  Index width = 0;
  std::size_t line = 0;  // its combination of the other axes
  ByTrial costs = {};
  ByTrial disagreements = {};
  double level = 0;  // the mean cost, corrected for which trials it has
};

ByTrial scores_of(std::span<const Trial> trials, const std::string& name, double sign = 1) {
  ByTrial scores;
  for (const Trial& trial : trials) {
    if (const auto score = trial.score(name)) scores.emplace_back(trial.id.trial, sign * *score);
  }
  std::ranges::sort(scores);
  return scores;
}

// Lower is better.
ByTrial costs_of(std::span<const Trial> trials, Criterion criterion) {
  constexpr std::array kColumns = {kTestLoss, kAgreement, kTrainLoss};
  return scores_of(trials, kColumns.at(static_cast<std::size_t>(criterion)),
                   criterion == Criterion::agreement ? -1 : 1);
}

double mean(const ByTrial& values) {
  double sum = 0;
  for (const auto& entry : values) sum += entry.second;
  return sum / values.size();
}

// Of a − b, over the trials that both have.
std::optional<Estimate> paired(const ByTrial& a, const ByTrial& b, double confidence = 0.95) {
  std::vector<double> differences;
  for (const auto& [trial, value] : a) {
    const auto other = std::ranges::lower_bound(b, trial, {}, &ByTrial::value_type::first);
    if (other != b.end() && other->first == trial) differences.push_back(value - other->second);
  }
  return estimate(differences, confidence);
}

// Fits cost = level of the point + effect of the trial, so that a point gains nothing by lacking a
// hard trial. Where none is lacking, the levels are the means.
void balance(std::vector<Candidate>& candidates) {
  Index trials = 0;
  for (const Candidate& c : candidates) trials = std::max(trials, c.costs.back().first + 1);
  std::vector<double> counts(trials);
  for (const Candidate& candidate : candidates) {
    for (const auto& entry : candidate.costs) ++counts[entry.first];
  }
  std::vector<double> effects(trials);
  std::vector<double> residuals(trials);
  for (int round = 0; round < kBalancingRounds; ++round) {
    std::ranges::fill(residuals, 0);
    for (Candidate& candidate : candidates) {
      double sum = 0;
      for (const auto& [trial, cost] : candidate.costs) sum += cost - effects[trial];
      candidate.level = sum / candidate.costs.size();
      for (const auto& [trial, cost] : candidate.costs) residuals[trial] += cost - candidate.level;
    }
    for (Index k = 0; k < trials; ++k) effects[k] = residuals[k] / std::max(counts[k], 1.0);
  }
}

// Narrowest first. A point with under half the usable trials of the fullest is left out.
std::vector<Candidate> find_candidates(const std::vector<WidthSettings>& grid, Results results,
                                       Criterion criterion) {
  const auto lines = lines_along(grid, &WidthSettings::width);
  std::vector<Candidate> candidates(grid.size());
  std::size_t fullest = 1;
  for (std::size_t line = 0; line < lines.size(); ++line) {
    for (const Index point : lines[line]) {
      candidates[point] = {point, grid[point].width, line, costs_of(results[point], criterion),
                           costs_of(results[point], Criterion::agreement)};
      fullest = std::max(fullest, candidates[point].costs.size());
    }
  }
  std::erase_if(candidates, [&](const Candidate& c) { return 2 * c.costs.size() < fullest; });
  balance(candidates);
  std::ranges::stable_sort(candidates, {}, &Candidate::width);
  return candidates;
}

// Without a spread there is no noise to excuse a difference.
bool exceeds_noise(const Estimate& excess) {
  return excess.mean > 0 && (!excess.spread || excess.spread->low >= 0);
}

bool costs_more(const Candidate& candidate, const Candidate& best) {
  const auto excess = paired(candidate.costs, best.costs, kChoosingConfidence);
  if (!excess) return true;
  // A network can always bend a linear unmixing a little further towards the sample. An agreement
  // is negative as a cost, so this also allows it about a hundredth.
  const bool negligible =
      candidate.width == 0 && excess->mean < kNegligibleShare * (kGuessingLoss - best.level);
  return !negligible && exceeds_noise(*excess);
}

// A single difference, as two trials of a file give, is too little to overrule the loss.
bool agrees_less(const Candidate& candidate, const Candidate& best) {
  const auto excess = paired(candidate.disagreements, best.disagreements, kChoosingConfidence);
  return excess && excess->spread && excess->mean > kNegligibleAgreement && exceeds_noise(*excess);
}

// The widths at one combination of the other axes.
struct Comparison {
  std::vector<Candidate> widths;
  Candidate best;
  Candidate chosen;
};

Comparison compare(const std::vector<Candidate>& all, std::size_t line) {
  std::vector<Candidate> candidates;
  std::ranges::copy_if(all, std::back_inserter(candidates),
                       [&](const Candidate& c) { return c.line == line; });
  const Candidate best = std::ranges::min(candidates, {}, &Candidate::level);
  const Candidate chosen = *std::ranges::find_if(candidates, [&](const Candidate& candidate) {
    return !costs_more(candidate, best) && !agrees_less(candidate, best);
  });
  return {std::move(candidates), best, chosen};
}

void add_limits(const Comparison& comparison, Advice& advice) {
  const auto& [widths, best, chosen] = comparison;
  for (const Candidate& candidate : widths) {
    if (candidate.width < chosen.width && !costs_more(candidate, best)) {
      advice.unstable.push_back(candidate.width);
    }
    if (candidate.point == best.point) continue;
    const auto excess = paired(candidate.costs, best.costs);
    const bool worse = excess && excess->spread && exceeds_noise(*excess);
    (worse ? advice.worse : advice.open).push_back(candidate.width);
  }
  if (widths.size() == 1) return;
  if (best.point == widths.back().point) advice.edge = Advice::Edge::widest;
  if (best.point == widths.front().point && best.width > 1) advice.edge = Advice::Edge::narrowest;
}

void add_runners_up(const std::vector<Candidate>& candidates, Advice& advice) {
  std::vector<Candidate> ranked = candidates;
  std::ranges::stable_sort(ranked, {}, &Candidate::level);
  std::set<std::size_t> seen = {ranked.front().line};
  for (const Candidate& candidate : ranked) {
    if (seen.insert(candidate.line).second && std::ssize(advice.runners_up) < kMostRunnersUp) {
      advice.runners_up.push_back(compare(candidates, candidate.line).chosen.point);
    }
  }
  advice.combinations = std::ssize(seen);
}

Advice advice_from(const std::vector<Candidate>& candidates, Criterion criterion,
                   double chance_loss) {
  const Comparison comparison =
      compare(candidates, std::ranges::min(candidates, {}, &Candidate::level).line);
  const Candidate& best = comparison.best;
  const Candidate& chosen = criterion == Criterion::training_loss ? best : comparison.chosen;
  Advice advice{
      .criterion = criterion,
      .fit = {chosen.point, std::ranges::min(chosen.costs, {}, &ByTrial::value_type::second).first},
      .score = (criterion == Criterion::agreement ? -1 : 1) * mean(chosen.costs),
      .best_width = best.width,
      .best_trials = std::ssize(best.costs),
      .near_chance = criterion == Criterion::held_out_loss && mean(best.costs) >= chance_loss,
      .points_compared = std::ssize(candidates)};
  if (chosen.point != best.point) advice.excess = paired(chosen.costs, best.costs);
  if (!chosen.disagreements.empty()) advice.agreement = -mean(chosen.disagreements);
  add_limits(comparison, advice);
  add_runners_up(candidates, advice);
  return advice;
}

// Passes over the fits whose components are redundant, and then over their widths.
Advice without_redundancy(std::vector<Candidate> candidates, Criterion criterion,
                          double chance_loss, const std::function<bool(TrialPlace)>& is_redundant) {
  Advice first = advice_from(candidates, criterion, chance_loss);
  while (!candidates.empty() && std::ssize(first.redundant) < kMostWidthsTried) {
    Advice advice = advice_from(candidates, criterion, chance_loss);
    advice.redundant = first.redundant;
    advice.points_compared = first.points_compared;
    const auto chosen = std::ranges::find(candidates, advice.fit.point, &Candidate::point);
    ByTrial fits = chosen->costs;
    std::ranges::stable_sort(fits, {}, &ByTrial::value_type::second);
    for (Index k = 0; k < std::min(kMostFitsTried, std::ssize(fits)); ++k) {
      advice.fit.trial = fits[k].first;
      if (!is_redundant(advice.fit)) return advice;
    }
    first.redundant.push_back(chosen->width);
    candidates.erase(chosen);
  }
  first.all_redundant = true;
  return first;
}

std::optional<WinningBaseline> winning_baseline(std::span<const Trial> trials) {
  const bool by_sources = !scores_of(trials, "mcc").empty();
  const std::string score = by_sources ? "mcc" : "knn_error";
  const double sign = by_sources ? -1 : 1;
  const ByTrial trained = scores_of(trials, score, sign);
  const std::array<std::string, 4> columns = {"raw_" + score, "pca_" + score, "fastica_" + score,
                                              by_sources ? "" : "majority_error"};
  std::optional<WinningBaseline> winner;
  double lead = kNegligibleLead;
  for (std::size_t method = 0; method < columns.size(); ++method) {
    const ByTrial costs = scores_of(trials, columns.at(method), sign);
    const auto excess = paired(trained, costs, kChoosingConfidence);
    if (!excess || excess->mean <= lead || !exceeds_noise(*excess)) continue;
    lead = excess->mean;
    winner = {static_cast<WinningBaseline::Method>(method), by_sources, sign * mean(costs),
              sign * mean(trained)};
  }
  return winner;
}

}  // namespace

std::vector<double> seed_agreement(std::span<const Matrix> components) {
  if (components.size() < 2) return {};
  const Matrix correlations = matched_correlations(components);
  const Index fits = correlations.rows;
  if (fits == 2) return {correlations(0, 1)};
  std::vector<double> agreement(fits);
  for (Index fit = 0; fit < fits; ++fit) {
    const auto row = correlations.row(fit);
    agreement[fit] = (std::accumulate(row.begin(), row.end(), 0.0) - row[fit]) / (fits - 1);
  }
  // With U the mean over all pairs and a a fit's mean with the others, leaving that fit out gives
  // (nU − 2a)/(n − 2). So its pseudo-value, nU less n − 1 times that, is U + 2(n−1)/(n−2)·(a − U).
  const double overall = std::accumulate(agreement.begin(), agreement.end(), 0.0) / fits;
  for (double& value : agreement) {
    value = overall + 2.0 * (fits - 1) / (fits - 2) * (value - overall);
  }
  return agreement;
}

std::optional<Advice> advise_width(const std::vector<WidthSettings>& grid, Results results,
                                   Index held_out_rows,
                                   const std::function<bool(TrialPlace)>& is_redundant) {
  using enum Criterion;
  // The paper's recipe goes by the fixed limit alone, so that stored sweeps keep their advice.
  const double luck =
      grid.at(0).recipe == Recipe::tuned ? kLuckyGain / std::max<Index>(held_out_rows, 1) : 0;
  const double chance_loss = std::min(kNearChanceLoss, kGuessingLoss - luck);
  for (const Criterion criterion : {held_out_loss, agreement, training_loss}) {
    // Fits that start from the same unmixing agree most where they learn least.
    if (criterion == agreement && std::ranges::count(grid, Start::ica, &WidthSettings::start) > 0)
      continue;
    const std::vector<Candidate> candidates = find_candidates(grid, results, criterion);

    if (candidates.empty()) continue;
    Advice advice = without_redundancy(candidates, criterion, chance_loss, is_redundant);
    advice.baseline = winning_baseline(results[advice.fit.point]);
    return advice;
  }
  return std::nullopt;
}

}  // namespace latentsweep::engine
