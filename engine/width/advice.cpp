#include "engine/width/advice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <numeric>
#include <set>
#include <utility>

#include "engine/core/cells.hpp"
#include "engine/core/input_checks.hpp"
#include "engine/numerics/metrics.hpp"
#include "engine/numerics/statistics.hpp"

namespace latentsweep::engine {
namespace {

// A width is worse beyond noise where the 50% interval of its paired excess lies above 0. One bad
// trial among ties gives t = 1 however bad it is, so a stricter level would accept any width that
// ends in a local minimum only now and then.
constexpr double kChoosingConfidence = 0.5;
constexpr double kNegligibleAgreement = 0.01;
constexpr double kFairAgreement = 0.9;
constexpr double kNearChanceLoss = 0.69;
constexpr int kBalancingRounds = 50;
constexpr Index kMostCombinationsNamed = 8;

// A score to go by. `sign` makes lower better.
struct Criterion {
  const char* column;
  double sign;
  const char* name;
};
constexpr Criterion kHeldOutLoss = {"test_loss", 1, "held-out loss"};
constexpr Criterion kAgreement = {"agreement", -1, "agreement between seeds"};
constexpr Criterion kTrainingLoss = {"train_loss", 1, "training loss"};

using ByTrial = std::vector<std::pair<Index, double>>;  // in the order of the trials' numbers

struct Candidate {
  Index point = 0;
  Index width = 0;
  std::string others;  // the other axes that vary: "depth 2, steps 100"
  ByTrial costs;
  ByTrial disagreements;
  double level = 0;  // the mean cost, corrected for which trials it has
};

ByTrial costs_of(std::span<const TrialResult> trials, const Criterion& criterion) {
  ByTrial costs;
  for (const TrialResult& trial : trials) {
    const auto found = trial.scores.find(criterion.column);
    if (trial.status != TrialStatus::failed && found != trial.scores.end()) {
      costs.emplace_back(trial.id.trial, criterion.sign * found->second);
    }
  }
  std::ranges::sort(costs);
  return costs;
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
std::vector<Candidate> find_candidates(std::span<const std::string> axis_names,
                                       std::span<const GridPoint> grid,
                                       std::span<const std::vector<TrialResult>> results,
                                       const Criterion& criterion) {
  std::vector<bool> varies(axis_names.size());
  for (std::size_t axis = 0; axis < varies.size(); ++axis) {
    varies[axis] = std::ranges::any_of(
        grid, [&](const GridPoint& point) { return point.axes[axis] != grid[0].axes[axis]; });
  }
  std::vector<Candidate> candidates(grid.size());
  std::size_t fullest = 1;
  for (Index point = 0; point < std::ssize(grid); ++point) {
    Candidate& candidate = candidates[point];
    candidate.point = point;
    for (Index axis = 0; axis < std::ssize(axis_names); ++axis) {
      const Cell& cell = grid[point].axes[axis];
      if (axis_names[axis] == "width") {
        candidate.width = std::get<std::int64_t>(cell);
      } else if (varies[axis]) {
        candidate.others += fmt::format("{}{} {}", candidate.others.empty() ? "" : ", ",
                                        axis_names[axis], cell_text(cell));
      }
    }
    candidate.costs = costs_of(results[point], criterion);
    candidate.disagreements = costs_of(results[point], kAgreement);
    fullest = std::max(fullest, candidate.costs.size());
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
  return !excess || exceeds_noise(*excess);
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

Comparison compare(const std::vector<Candidate>& all, const std::string& others) {
  std::vector<Candidate> candidates;
  std::ranges::copy_if(all, std::back_inserter(candidates),
                       [&](const Candidate& c) { return c.others == others; });
  const Candidate best = std::ranges::min(candidates, {}, &Candidate::level);
  const Candidate chosen = *std::ranges::find_if(candidates, [&](const Candidate& candidate) {
    return !costs_more(candidate, best) && !agrees_less(candidate, best);
  });
  return {std::move(candidates), best, chosen};
}

std::string answer(const Comparison& comparison, const Criterion& criterion, bool whole_grid) {
  const auto& [widths, best, chosen] = comparison;
  const std::string use = fmt::format("Use width {}{}{}.", chosen.width,
                                      chosen.others.empty() ? "" : ", with ", chosen.others);
  const double score = criterion.sign * mean(chosen.costs);
  if (widths.size() == 1) {
    return fmt::format("{} Its {} is {:.4f}, but {}.", use, criterion.name, score,
                       whole_grid ? "there is no other width to compare: give --widths a list"
                                  : "no other width has enough finished trials to compare");
  }
  const auto excess = paired(chosen.costs, best.costs);
  if (chosen.point == best.point || !excess || !excess->spread) {
    return fmt::format("{} It has the best {}, {:.4f}, and no narrower one does as well.", use,
                       criterion.name, score);
  }
  return fmt::format(
      "{} It is the narrowest whose {}, {:.4f}, is within trial noise of the best, at width {}: "
      "trial by trial it is worse by {:.2g} (95% interval {:.2g} to {:.2g}).",
      use, criterion.name, score, best.width, excess->mean, excess->spread->low,
      excess->spread->high);
}

std::string name_widths(const std::vector<Index>& widths) {
  return fmt::format("width{} {}", widths.size() == 1 ? "" : "s", fmt::join(widths, ", "));
}

// What the usual 95% level can and cannot tell.
std::string certainty(const Comparison& comparison) {
  const Candidate& best = comparison.best;
  if (best.costs.size() == 1) {
    return "One score for each width cannot tell them apart from noise: run --trials 5 or more.";
  }
  std::vector<Index> worse;
  std::vector<Index> open;
  for (const Candidate& candidate : comparison.widths) {
    if (candidate.point == best.point) continue;
    const auto excess = paired(candidate.costs, best.costs);
    (excess && excess->spread && exceeds_noise(*excess) ? worse : open).push_back(candidate.width);
  }
  const std::string start = fmt::format("At 95% confidence, {} trials", best.costs.size());
  if (worse.empty()) {
    return start + " cannot tell the widths apart, so this is a best guess: run more --trials.";
  }
  const std::string shown =
      fmt::format("{} show {} to be worse than {}", start, name_widths(worse), best.width);
  if (open.empty()) return shown + ".";
  return fmt::format("{}, but cannot tell {} apart from it.", shown, name_widths(open));
}

void add_limits(const Comparison& comparison, std::vector<std::string>& sentences) {
  const auto& [widths, best, chosen] = comparison;
  if (widths.size() > 1) {
    sentences.push_back(certainty(comparison));
    const bool widest = best.point == widths.back().point;
    if (widest || (best.point == widths.front().point && best.width > 1)) {
      sentences.push_back(fmt::format(
          "The best width, {}, is at the edge of the grid, so a {} one may be better still.",
          best.width, widest ? "wider" : "narrower"));
    }
  }
  std::vector<Index> unstable;
  for (const Candidate& candidate : widths) {
    if (candidate.width < chosen.width && !costs_more(candidate, best)) {
      unstable.push_back(candidate.width);
    }
  }
  if (!unstable.empty()) {
    sentences.push_back(
        fmt::format("At {} the loss is as good, but the seeds agree less.", name_widths(unstable)));
  }
  if (!chosen.disagreements.empty()) {
    const double agreement = -mean(chosen.disagreements);
    sentences.push_back(fmt::format(
        "At width {} the components of different seeds have a rank correlation of {:.2f}{}.",
        chosen.width, agreement,
        agreement < kFairAgreement ? ", so they depend on the start: try more --restarts" : ""));
  }
}

void add_combinations(const std::vector<Candidate>& candidates, const Criterion& criterion,
                      std::vector<std::string>& sentences) {
  std::vector<Candidate> ranked = candidates;
  std::ranges::stable_sort(ranked, {}, &Candidate::level);
  std::set<std::string> seen = {ranked.front().others};
  std::vector<std::string> choices;
  for (const Candidate& candidate : ranked) {
    if (seen.insert(candidate.others).second && std::ssize(choices) < kMostCombinationsNamed) {
      choices.push_back(fmt::format(
          "{} with {}", compare(candidates, candidate.others).chosen.width, candidate.others));
    }
  }
  if (choices.empty()) return;
  sentences.push_back(fmt::format(
      "Of {} combinations of the other settings, this one reached the best {}. In the next best "
      "the width to use is {}.",
      seen.size(), criterion.name, fmt::join(choices, "; ")));
}

void add_gaps(std::span<const std::vector<TrialResult>> results, Index compared,
              std::vector<std::string>& sentences) {
  std::set<Index> numbers;
  Index finished = 0;
  Index failed = 0;
  for (const auto& trials : results) {
    for (const TrialResult& trial : trials) numbers.insert(trial.id.trial);
    finished += std::ssize(trials);
    failed += std::ranges::count(trials, TrialStatus::failed, &TrialResult::status);
  }
  const Index planned = std::ssize(numbers) * std::ssize(results);
  if (failed == 0 && finished == planned) return;
  sentences.push_back(
      fmt::format("Of each grid point's first {}, {} in all failed and {} did not finish, so "
                  "widths are compared on the trials they share.",
                  count_of(std::ssize(numbers), "trial"), failed, planned - finished));
  if (compared < std::ssize(results)) {
    sentences.back() += fmt::format(" {} of the {} grid points had too few to be considered.",
                                    std::ssize(results) - compared, results.size());
  }
}

Advice best_fit(const Candidate& candidate) {
  const auto best = std::ranges::min_element(candidate.costs, {}, &ByTrial::value_type::second);
  return {TrialPlace{candidate.point, best->first}, candidate.width, {}};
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

Advice advise_width(std::span<const std::string> axis_names, std::span<const GridPoint> grid,
                    std::span<const std::vector<TrialResult>> results, bool random_split) {
  const Criterion* criterion = nullptr;
  std::vector<Candidate> candidates;
  for (const Criterion* next : {&kHeldOutLoss, &kAgreement, &kTrainingLoss}) {
    criterion = next;
    candidates = find_candidates(axis_names, grid, results, *criterion);
    if (!candidates.empty()) break;
  }
  if (candidates.empty()) return {{}, 0, {"No width can be recommended, as no trial succeeded."}};

  const Comparison comparison =
      compare(candidates, std::ranges::min(candidates, {}, &Candidate::level).others);
  Advice advice = best_fit(criterion == &kTrainingLoss ? comparison.best : comparison.chosen);
  std::vector<std::string>& sentences = advice.sentences;
  if (criterion == &kTrainingLoss) {
    sentences.push_back(fmt::format(
        "No width can be recommended without a held-out loss: use --split blocked. The embedding "
        "is that of the lowest training loss, at width {}, which may be overfitted.",
        advice.width));
    return advice;
  }
  sentences.push_back(answer(comparison, *criterion, candidates.size() == results.size()));
  if (criterion == &kAgreement) {
    sentences.emplace_back(
        "There is no held-out loss, and agreement alone is weak evidence, as networks that learn "
        "little can agree too: use --split blocked.");
  } else if (mean(comparison.best.costs) >= kNearChanceLoss) {
    sentences.emplace(
        sentences.begin(),
        "No width does better than guessing (0.693) on the held-out rows, so the components may "
        "mean nothing.");
  }
  add_limits(comparison, sentences);
  add_combinations(candidates, *criterion, sentences);
  add_gaps(results, std::ssize(candidates), sentences);
  if (random_split) {
    sentences.emplace_back(
        "A random split rewards memorising neighbours in time, which favours wide networks: check "
        "this with --split blocked.");
  }
  return advice;
}

}  // namespace latentsweep::engine
