#include <fmt/format.h>

#include "engine/noise/rounds.hpp"
#include "host/report/noise/findings.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::Budget;
using engine::MethodCurve;

constexpr double kPoorRate = 0.2;
constexpr double kJump = 0.1;
constexpr std::size_t kFewestResampledTrials = 10;  // fewer miss much of their spread

std::string per_cent(double share) {
  return fmt::format("{:.3g}%", std::round(1000 * share) / 10);
}

const char* wrong_rows(const NoiseReport& report) {
  return report.labelled() ? "of the rows are in the wrong cluster" : "of the rows change cluster";
}

// What a level is measured in, to follow it.
std::string units_text(const NoiseReport& report, double sigma) {
  const engine::NoiseSettings& settings = report.at(0);
  if (settings.scale == engine::Scale::none || settings.scale == engine::Scale::center)
    return settings.normalizes() ? "in log counts" : "in the data's own units";
  if (settings.scale != engine::Scale::standard) return "in whitened units";
  const engine::Preprocessed& table = report.study.data().example;
  if (report.features.empty() || settings.normalizes())
    return "in standard deviations of each column";
  const std::vector<double> factors = engine::kept_values<double>(table.kept, "scaling_factors", 1);
  const auto widest = std::ranges::min_element(factors);
  return fmt::format("in standard deviations of each column, such as {:.3g} in {}", sigma / *widest,
                     in_quotes(report.features[table.places[widest - factors.begin()]]));
}

// A sigma, or for thinning the counts that are left of a row.
std::string amount_text(const NoiseReport& report, double strength) {
  const double level = report.at(0).level_at(strength);
  const double amount = report.thins() ? report.counts_per_row(level) : level;
  return report.thins() && amount >= 100 ? fmt::format("{:.0f}", amount)
                                         : fmt::format("{:.3g}", amount);
}

std::string interval_text(const NoiseReport& report, const MethodCurve& curve,
                          const Budget& budget) {
  if (!budget.interval) return "one trial gives no interval";
  // Counts are rounded outward to the budget's two digits, so that it lies between the ends.
  const auto amount = [&](double strength, bool upper) {
    if (!report.thins()) return amount_text(report, strength);
    const double counts = report.counts_per_row(report.at(0).level_at(strength));
    const double unit = counts > 0 ? std::pow(10, std::floor(std::log10(counts)) - 1) : 1;
    return fmt::format(
        "{}", two_digits(unit * (upper ? std::ceil(counts / unit) : std::floor(counts / unit))));
  };
  const auto end = [&](double strength, bool upper) -> std::string {
    if (strength == -HUGE_VAL) return report.thins() ? "more than there are" : "none";
    if (strength < HUGE_VAL) return amount(strength, upper);
    return (report.thins() ? "under " : "beyond ") +
           amount_text(report, budget.levels.back().strength);
  };
  const auto [low, high] = *budget.interval;
  const std::size_t trials = curve.rates.groups.size();
  return (low == HUGE_VAL
              ? "the 95% interval lies beyond it"
              : fmt::format("95% interval: {} to {}", end(report.thins() ? high : low, false),
                            end(report.thins() ? low : high, true))) +
         (report.at(0).as_in_paper() && trials < kFewestResampledTrials
              ? fmt::format("; likely too narrow with only {} trials", trials)
              : "");
}

// To follow "With gaussian noise".
std::string budget_text(const NoiseReport& report, const MethodCurve& curve) {
  if (const std::string reason = reason_against(report, curve); !reason.empty() || !curve.budget)
    return fmt::format("there is no budget: {}", reason);
  const Budget& budget = *curve.budget;
  const engine::Level& lowest = budget.levels.front();
  const bool beyond = budget.strength == HUGE_VAL;
  const double strength = beyond ? budget.levels.back().strength : budget.strength;
  if (budget.levels.size() == 1)
    return fmt::format("{} {} at {}, the only level.", per_cent(lowest.rate), wrong_rows(report),
                       report.level_of(lowest.point));
  const bool poor = !report.at(0).max_error && lowest.rate > kPoorRate;
  if (report.thins()) {
    return fmt::format(
        "{}about {} counts a {}{} {} ({}), which is {} of the median {:.0f}: that far down, under "
        "{} {}.",
        poor ? "the clustering is poor from the start, and " : "",
        two_digits(report.counts_per_row(report.at(0).level_at(strength))),
        report.of_cells ? "cell" : "row", beyond ? " or fewer" : "",
        poor ? "do little worse" : "are enough", interval_text(report, curve, budget),
        per_cent(report.at(0).level_at(strength)), report.counts_per_row(1), per_cent(budget.limit),
        wrong_rows(report));
  }
  return fmt::format("the clustering {} up to sigma {:.3g}{} ({}), {}: that far, under {} {}.",
                     poor ? "is poor from the start, and little worse" : "survives", strength,
                     beyond ? " at least" : "", interval_text(report, curve, budget),
                     units_text(report, strength), per_cent(budget.limit), wrong_rows(report));
}

std::string method_sentence(const NoiseReport& report, const Budget& budget) {
  const engine::NoiseAnswer& answer = report.answer;
  const bool compared = report.labelled() && report.at(0).clustering.size() > 1;
  std::string text =
      fmt::format("The {}method is {}", compared ? "best " : "", method_name(report.method()));
  text += report.labelled()
              ? fmt::format(", by which {} {} at {}", per_cent(budget.levels[0].rate),
                            wrong_rows(report), report.level_of(budget.levels[0].point))
              : fmt::format(", with {} clusters", answer.clusters);
  if (answer.weakest_class && answer.chosen().objection == engine::Objection::none) {
    const std::string& name = answer.classes.names[*answer.weakest_class];
    text += fmt::format(", and {} fails first",
                        report.labelled() ? "the class " + in_quotes(name) : "cluster " + name);
  }
  return text + '.';
}

// The interval covers the trials' spread, and not the error of a straight line across a wide gap.
std::string grid_advice(const NoiseReport& report, const MethodCurve& curve) {
  if (!curve.budget || curve.objection != engine::Objection::none) return "";
  const Budget& budget = *curve.budget;
  if (budget.over == 0 || budget.levels.size() == 1) return "";
  if (budget.strength == HUGE_VAL) {
    if (budget.levels.back().point != curve.rates.points.back())
      return report.thins() ? "The lower depths have no result."
                            : "The higher levels have no result.";
    return report.thins() ? "Try lower --depths." : "Try higher --sigmas.";
  }
  const engine::Level& under = budget.levels[budget.over - 1];
  const engine::Level& over = budget.levels[budget.over];
  if (over.rate - under.rate <= kJump) return "";
  return fmt::format(
      "The rate jumps from {:.3f} to {:.3f} between {} and {}, so the budget could lie anywhere "
      "between them: add --{}s there.",
      under.rate, over.rate, report.level_of(under.point), report.at(over.point).level(),
      report.axis());
}

std::string gplvm_sentence(const NoiseReport& report, bool gained) {
  if (!report.labelled()) {
    return gained ? "The GPLVM explains the clean data better than the principal components do, so "
                    "auto used it."
                  : "The GPLVM gained nothing: the principal components explain the clean data "
                    "better, and --embedding pca is quicker.";
  }
  const MethodCurve& baseline = report.answer.curves[report.answer.curve].methods.back();
  return fmt::format(
      "The GPLVM gained {}. Over the levels, {} has a mean rate of {:.3f}{}.",
      gained ? "something: no method without it does as well"
             : "nothing: the principal components alone do as well, and --embedding pca is quicker",
      method_name(report.method()), report.answer.chosen().mean_rate(),
      report.method() == engine::Method::pca
          ? ""
          : fmt::format(", and plain PCA {:.3f}", baseline.mean_rate()));
}

// Whether a level that was asked for lies unrun between the two around the budget.
bool skips_a_level(const MethodCurve& curve) {
  if (!curve.budget || !std::isfinite(curve.budget->strength)) return false;
  const auto place = [&](std::size_t k) {
    return curve.rates.place(curve.budget->levels[k].point);
  };
  return place(curve.budget->over) - place(curve.budget->over - 1) > engine::kStepsBetweenLevels;
}

}  // namespace

std::string reason_against(const NoiseReport& report, const MethodCurve& curve) {
  using enum engine::Objection;
  if (!curve.budget) return "no trial succeeded.";
  const engine::Level& lowest = curve.budget->levels[0];
  if (curve.objection == one_cluster)
    return "the data looks like one cluster, which leaves noise nothing to break.";
  if (curve.objection == all_noise)
    return "even with the least noise the fit explains everything as noise, so its clusters mean "
           "nothing.";
  if (curve.objection == chance) {
    return fmt::format(
        "even at {}, {} {}, which is not clearly better than chance and than one cluster for "
        "all.",
        report.level_of(lowest.point), per_cent(lowest.rate), wrong_rows(report));
  }
  if (curve.objection == falling) {
    return fmt::format(
        "the rate falls as noise is added, from {:.3f} at {} to {:.3f} at {}, so it measures "
        "the method's faults and not the noise.",
        lowest.rate, report.level_of(lowest.point), curve.fallen.rate,
        report.at(curve.fallen.point).level());
  }
  if (report.adaptive && skips_a_level(curve))
    return "the adaptive sweep did not run the levels where this method's would lie.";
  if (curve.budget->over > 0) return "";
  return fmt::format(
      "the rate is already {:.3f} at {}, the {} level, so no level keeps it under {}.", lowest.rate,
      report.level_of(lowest.point), report.thins() ? "highest" : "lowest", curve.budget->limit);
}

std::vector<std::string> noise_conclusion(const NoiseReport& report) {
  const engine::NoiseAnswer& answer = report.answer;
  const auto sentence = [&](const engine::NoiseCurve& curve) {
    return fmt::format("With {}{} {}", report.name_of(curve), report.thins() ? "," : "",
                       budget_text(report, curve.methods[answer.method]));
  };
  const engine::NoiseCurve& main = answer.curves[answer.curve];
  const std::optional<Budget>& budget = answer.chosen().budget;
  std::vector<std::string> sentences = {
      sentence(main) +
          (budget && answer.clusters > 1 ? ' ' + method_sentence(report, *budget) : ""),
      grid_advice(report, answer.chosen())};
  for (const engine::NoiseCurve& curve : answer.curves) {
    if (&curve != &main)
      sentences.emplace_back(
          trimmed(sentence(curve) + ' ' + grid_advice(report, curve.methods[answer.method])));
  }
  for (const MethodCurve& other : main.methods) {
    if (other.method == engine::Method::custom && other.method != report.method())
      sentences.push_back("By your own function, " + budget_text(report, other));
  }
  const auto has_budget = [&](const MethodCurve& one) {
    return reason_against(report, one).empty();
  };
  if (const auto other = std::ranges::find_if(main.methods, has_budget);
      report.labelled() && answer.chosen().objection == engine::Objection::none &&
      !has_budget(answer.chosen()) && other != main.methods.end() &&
      other->method != engine::Method::custom)
    sentences.push_back(fmt::format("By the method {}, though, {}", method_name(other->method),
                                    budget_text(report, *other)));
  if (!report.labelled() && answer.clusters == engine::kMostChosenClusters &&
      has_budget(answer.chosen()))
    sentences.emplace_back(
        "That is the most clusters that BIC tries, and fine ones are fragile: give --clusters the "
        "number that matters to you, or --label.");
  if (answer.gplvm_gained && answer.clusters > 1)
    sentences.push_back(gplvm_sentence(report, *answer.gplvm_gained));
  if (!report.at(0).max_error && reason_against(report, answer.chosen()).empty()) {
    sentences.push_back(
        fmt::format("The limit is {} above the {} rate; --max-error P sets another.",
                    engine::kTolerableRise, report.thins() ? "highest depth's" : "lowest level's"));
  }
  std::erase(sentences, "");
  return sentences;
}

}  // namespace latentsweep::host
