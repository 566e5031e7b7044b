#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "host/report/width/findings.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::Advice;
using engine::Criterion;

constexpr double kFairAgreement = 0.9;

const char* criterion_name(const Advice& advice) {
  return advice.criterion == Criterion::agreement ? "agreement between seeds" : "held-out loss";
}

std::string name_widths(const std::vector<Index>& widths) {
  return fmt::format("width{} {}", widths.size() == 1 ? "" : "s", fmt::join(widths, ", "));
}

std::string choice(const WidthReport& report, const Advice& advice) {
  const std::string others = report.grid.describe(advice.fit.point, {"width"});
  const Index width = report.width_at(advice.fit.point);
  const bool compared = !advice.worse.empty() || !advice.open.empty();
  const std::string use = fmt::format(
      "{} width {}{}{}.", width == 0 && compared ? "A linear unmixing is enough: use" : "Use",
      width, others.empty() ? "" : ", with ", others);
  if (!compared) {
    return fmt::format("{} Its {} is {:.4f}, but {}.", use, criterion_name(advice), advice.score,
                       !advice.redundant.empty() ? "no other width is left to compare"
                       : advice.points_compared == report.grid.size()
                           ? "there is no other width to compare: give --widths a list"
                           : "no other width has enough finished trials to compare");
  }
  const auto& excess = advice.excess;
  if (width == 0 && excess) {
    return fmt::format(
        "{} Its {} is {:.4f}, and the best network, of width {}, gains only {:.2g} on that.", use,
        criterion_name(advice), advice.score, advice.best_width, excess->mean);
  }
  if (!excess || !excess->spread) {
    return fmt::format("{} It has the best {}, {:.4f}{}.", use, criterion_name(advice),
                       advice.score, width > 0 ? ", and no narrower one does as well" : "");
  }
  return fmt::format(
      "{} It is the narrowest whose {}, {:.4f}, is within trial noise of the best, at width {}: "
      "trial by trial it is worse by {:.2g} (95% interval {:.2g} to {:.2g}).",
      use, criterion_name(advice), advice.score, advice.best_width, excess->mean,
      excess->spread->low, excess->spread->high);
}

std::string baseline_lead(const engine::WinningBaseline& baseline, Index width) {
  constexpr std::array kMethods = {"The raw input", "PCA", "FastICA", "Naming the commonest class"};
  return fmt::format("{} beats the model of width {}: its {} is {:.3f}, against {:.3f}.",
                     kMethods.at(static_cast<std::size_t>(baseline.method)), width,
                     baseline.by_sources ? "mcc" : "knn_error", baseline.score,
                     baseline.trained_score);
}

// What the usual 95% level can and cannot tell.
std::string certainty(const WidthReport& report, const Advice& advice) {
  if (advice.best_trials == 1)
    return "One score for each width cannot tell them apart from noise: run --trials 5 or more.";
  const std::string start = fmt::format("At 95% confidence, {}{} trials",
                                        report.adaptive_from ? "up to " : "", advice.best_trials);
  if (advice.worse.empty())
    return start + " cannot tell the widths apart, so this is a best guess: run more --trials.";
  return fmt::format(
      "{} show {} to be worse than {}{}.", start, name_widths(advice.worse), advice.best_width,
      advice.open.empty()
          ? ""
          : fmt::format(", but cannot tell {} apart from it", name_widths(advice.open)));
}

void add_limits(const WidthReport& report, const Advice& advice,
                std::vector<std::string>& sentences) {
  if (!advice.worse.empty() || !advice.open.empty()) sentences.push_back(certainty(report, advice));
  // An adaptive sweep goes past the edge by itself.
  const bool widens = report.adaptive_from && !report.has_more_rounds &&
                      advice.edge == Advice::Edge::widest &&
                      advice.best_width < 4 * *report.adaptive_from;
  if (advice.edge != Advice::Edge::none && !widens) {
    sentences.push_back(fmt::format(
        "The best width, {}, is at the edge of the grid, so a {} one may be better still.",
        advice.best_width, advice.edge == Advice::Edge::widest ? "wider" : "narrower"));
  }
  if (!advice.redundant.empty()) {
    sentences.push_back(
        fmt::format("At {} the best fits repeat components, so they are passed over.",
                    name_widths(advice.redundant)));
  }
  if (!advice.unstable.empty()) {
    sentences.push_back(fmt::format("At {} the loss is as good, but the seeds agree less.",
                                    name_widths(advice.unstable)));
  }
  if (advice.agreement) {
    sentences.push_back(fmt::format(
        "At width {} the components of different seeds have a rank correlation of {:.2f}{}.",
        report.width_at(advice.fit.point), *advice.agreement,
        *advice.agreement < kFairAgreement ? ", so they depend on the start: try more --restarts"
                                           : ""));
  }
  std::vector<std::string> choices;
  choices.reserve(advice.runners_up.size());
  for (const Index point : advice.runners_up) {
    choices.push_back(
        fmt::format("{} with {}", report.width_at(point), report.grid.describe(point, {"width"})));
  }
  if (choices.empty()) return;
  sentences.push_back(
      fmt::format("Of {} combinations of the other settings, this one reached the best {}. In the "
                  "next best the width to use is {}.",
                  advice.combinations, criterion_name(advice), fmt::join(choices, "; ")));
}

void add_gaps(engine::Results results, Index compared, std::vector<std::string>& sentences) {
  std::set<Index> numbers;
  Index finished = 0;
  Index failed = 0;
  for (const auto& trials : results) {
    for (const engine::Trial& trial : trials) numbers.insert(trial.id.trial);
    finished += std::ssize(trials);
    failed += std::ranges::count_if(trials, &engine::Trial::failed);
  }
  const Index planned = std::ssize(numbers) * std::ssize(results);
  if (failed == 0 && finished == planned) return;
  sentences.push_back(
      fmt::format("Of each grid point's first {}, {} in all failed and {} did not finish, so "
                  "widths are compared on the trials they share.",
                  counted(std::ssize(numbers), "trial"), failed, planned - finished));
  if (compared < std::ssize(results)) {
    sentences.back() += fmt::format(" {} of the {} grid points had too few to be considered.",
                                    std::ssize(results) - compared, results.size());
  }
}

}  // namespace

void add_advice(const WidthReport& report, Findings& findings) {
  std::vector<std::string>& sentences = findings.conclusion;
  const auto give_none = [&](const std::string& reason) {
    sentences.push_back(reason);
    findings.answer = {{"width", {}}, {"reason", reason}};
  };
  if (!report.answer.advice)
    return give_none("No width can be recommended, as no trial succeeded.");
  const Advice& advice = *report.answer.advice;
  const Index width = report.width_at(advice.fit.point);
  if (advice.baseline) sentences.push_back(baseline_lead(*advice.baseline, width));
  if (advice.near_chance) {
    return give_none(
        fmt::format("No width can be recommended: none does clearly better than guessing (0.693) "
                    "on the held-out rows, so the components may mean nothing. The embedding is "
                    "that of width {}, with a loss of {:.4f}.",
                    width, advice.score));
  }
  if (advice.all_redundant) {
    return give_none(
        fmt::format("No width can be recommended: the best fits repeat components, or vary in "
                    "fewer directions than they have components. Try fewer --latents, wider "
                    "networks or more --steps. The embedding is that of width {}.",
                    width));
  }
  if (advice.criterion == Criterion::training_loss) {
    return give_none(fmt::format(
        "No width can be recommended without a held-out loss: use --split middle. The embedding "
        "is that of the lowest training loss, at width {}, which may be overfitted.",
        width));
  }

  findings.answer = {{"width", width}};

  sentences.push_back(choice(report, advice));
  if (advice.criterion == Criterion::agreement) {
    sentences.emplace_back(
        "There is no held-out loss, and agreement alone is weak evidence, as networks that learn "
        "little can agree too: use --split middle.");
  }
  add_limits(report, advice, sentences);
  if (!report.adaptive_from) add_gaps(report.results, advice.points_compared, sentences);
  const engine::SplitMethod split = report.study.grid()[0].split;
  if (split == engine::SplitMethod::random) {
    sentences.emplace_back(
        "A random split rewards memorising neighbours in time, which favours wide networks: check "
        "this with --split middle.");
  } else if (split == engine::SplitMethod::ordered && report.has_test_loss) {
    sentences.emplace_back(
        "An ordered split tests only the end of the recording: check this with --split middle.");
  }
}

}  // namespace latentsweep::host
