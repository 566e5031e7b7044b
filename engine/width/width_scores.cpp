#include "engine/width/width_scores.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/core/trial_sample.hpp"
#include "engine/numerics/metrics.hpp"
#include "engine/numerics/parallel.hpp"
#include "engine/width/advice.hpp"
#include "engine/width/kept_model.hpp"

namespace latentsweep::engine {
namespace {

constexpr double kLeastLearnt = 0.003;  // of training loss, below that of guessing
constexpr Index kComparedRows = 2000;

// At each grid point. Agreement is over all pairs of them, and each is probed against the next.
Index compared_trials(Index points) {
  return std::min<Index>(200, sample_size(2000, points));
}

std::optional<TclDesign> design_of(const WidthInput& input) {
  if (input.data || input.drawn || !input.options.has("frames")) return std::nullopt;
  return design_tcl(input.options.get<Index>("latents"), input.options.get<Index>("frames"));
}

void add(std::vector<std::string>& to, const std::vector<std::string>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

PairOutputs outputs_of(const Encoded& encoded, const Observations& rows) {
  return {std::span(encoded.r_positive).first(rows.paired_rows),
          std::span(encoded.r_negative).first(rows.paired_rows)};
}

void add_message(TrialResult& result, const std::string& sentence) {
  if (result.message.find(sentence) != std::string::npos) return;
  result.message += (result.message.empty() ? "" : " ") + sentence;
}

// Runs the targets that there are, one for each result, as one batch.
void add_probes(const ProbePlan& plan, std::vector<std::optional<ProbeTarget>> wanted,
                std::span<TrialResult* const> results, const kernels::Backend& backend) {
  std::vector<ProbeTarget> targets;
  std::vector<TrialResult*> probed;
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    std::optional<ProbeTarget>& target = wanted[k];
    if (!target) continue;
    targets.push_back(std::move(*target));
    probed.push_back(results[k]);
  }
  if (targets.empty()) return;
  std::vector<ProbeScores> found = run_probes(plan, targets, backend);
  for (std::size_t k = 0; k < found.size(); ++k) {
    probed[k]->scores.merge(found[k].scores);
    add_message(*probed[k], found[k].message);
  }
}

// Rows spread evenly over those that the first trial holds out, or over all where it holds out
// none.
std::vector<Index> compared_rows(const Dataset& data, TrialId first) {
  std::vector<Index> held_out;
  for (const Split& split : split_dataset(data, first)) {
    const std::vector<Index>& rows = (data.split == "none" ? split.training : split.held_out).rows;
    held_out.insert(held_out.end(), rows.begin(), rows.end());
  }
  std::sort(held_out.begin(), held_out.end());
  std::vector<Index> rows(std::min(kComparedRows, std::ssize(held_out)));
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] = held_out[i * held_out.size() / rows.size()];
  return rows;
}

std::string recovery_note(const WidthInput& input) {
  const std::string ceiling =
      input.data ? ""
                 : fmt::format(" (at most {:.1f})",
                               information_ceiling(kGeneratedTestRows, kInformationNeighbours));
  return fmt::format(
      "mi is the mutual information in nats{}, and mcc the absolute Spearman correlation, between "
      "a component and its matched source, averaged over components.",
      ceiling);
}

}  // namespace

WidthScorer::WidthScorer(const WidthInput& input)
    : input_(input), theory_(input.options, design_of(input)) {}

std::vector<std::string> WidthScorer::names() const {
  std::vector<std::string> names = {"train_loss", "test_loss"};
  if (input_.knows_sources()) add(names, {"mi", "mcc"});
  if (input_.labelled()) add(names, {"svm_error", "logistic_error", "knn_error"});
  if (input_.data || input_.restarted()) names.emplace_back("agreement");
  add(names, input_.probes.columns());
  add(names, theory_.score_names());
  add(names, baseline_names(input_.knows_sources(), input_.labelled()));
  return names;
}

std::vector<std::string> WidthScorer::notes(
    std::span<const std::vector<TrialResult>> results) const {
  std::vector<std::string> notes;
  const bool unsplit = input_.data && input_.data->split == "none";
  if (unsplit) {
    notes.emplace_back(
        "No rows are held out, so there is no test_loss: restarts are chosen by train_loss, and "
        "trials are compared on training rows.");
  } else if (!input_.has_test_loss) {
    notes.emplace_back(
        input_.options.has("frames")
            ? "The held-out rows are in no frame that was trained on, so they have no test_loss."
            : "The held-out rows have no value of u that was trained on, so they have no "
              "test_loss.");
  }
  notes.push_back(
      fmt::format("Guessing gives a loss of 0.693.{}",
                  input_.restarted() && !unsplit
                      ? " Restarts are chosen by test_loss, so it is slightly optimistic."
                      : ""));
  if (input_.knows_sources()) notes.push_back(recovery_note(input_));
  if (input_.labelled()) {
    notes.push_back(fmt::format(
        "The errors are held-out ones, of linear classifiers and a vote of {} neighbours.",
        kVotingNeighbours));
  }
  add(notes, baseline_notes(input_.knows_sources(), input_.labelled()));
  if (input_.square()) {
    add(notes, input_.probes.notes());
  } else if (input_.data && input_.probes.points > 0) {
    notes.push_back(fmt::format(
        "h takes {} directions to {} components, so it cannot be inverted and the probes' columns "
        "are empty.",
        input_.data->rank, input_.options.get<Index>("latents")));
  }
  if (const Index most = compared_trials(std::ssize(results));
      input_.data && sample_is_partial(results, most)) {
    notes.push_back(fmt::format(
        "agreement and the between_ scores compare the first {} trials of each grid point.", most));
  }
  add(notes, theory_.notes(results));
  return notes;
}

WidthScorer::Scores WidthScorer::score_part(Index part, const TrainedModel& model,
                                            const TrialData& data, TrialId trial) const {
  if (!model.failure.empty() || !(input_.knows_sources() || input_.labelled())) return {};
  const Truth truth{data.held_out.sources, data.training.classes, data.held_out.classes};
  const Matrix& components = model.held_out.components;
  if (part == 0) return score_components("", model.training.components, components, truth, trial);
  if (part == 1) {
    if (model.untrained.held_out.rows == 0) return {};
    return score_components("untrained_", model.untrained.training, model.untrained.held_out, truth,
                            trial);
  }
  return baselines_.scores(data.training.clipped, data.held_out.clipped, components.columns, truth,
                           trial);
}

TrialResult WidthScorer::score_one(const kernels::ContrastiveShape& shape,
                                   const TrainedModel& model, const TrialData& data,
                                   const Scores& parts) const {
  if (!model.failure.empty()) return {TrialStatus::failed, model.failure, {}};
  const Observations& training = data.training;
  const Observations& held_out = data.held_out;
  TrialResult result;
  if (model.training.loss > kChanceLoss - kLeastLearnt) {
    result.message = fmt::format(
        "Nothing was learnt: the training loss is {:.3f}, and guessing gives {:.3f}. Try more "
        "--steps, a wider network or another u.",
        model.training.loss, kChanceLoss);
  }
  std::map<std::string, double>& scores = result.scores;
  scores["train_loss"] = model.training.loss;
  if (held_out.paired_rows > 0) scores["test_loss"] = model.held_out.loss;
  scores.insert(parts.begin(), parts.end());
  if (!input_.data && model.runner_up.rows > 0) {
    scores["agreement"] =
        seed_agreement(std::vector{model.held_out.components, model.runner_up})[0];
  }
  const PairOutputs tested = outputs_of(model.held_out, held_out);
  scores.merge(theory_.bound_scores({shape, model.weights, training.x, training.u.values,
                                     outputs_of(model.training, training), tested}));
  scores.merge(theory_.optimum_scores(held_out.sources, held_out.u.categories,
                                      held_out.shuffled_u.categories, tested));
  std::erase_if(scores, [](const auto& score) { return !std::isfinite(score.second); });

  const Encoder h{shape.encoder(),
                  {model.weights.begin(), model.weights.begin() + shape.scorer_offset(0)}};
  result.kept = keep_model(h, data.scalings, input_.data ? &*input_.data : nullptr);
  keep_curve(model.curve, result.kept);
  return result;
}

void WidthScorer::probe_by_unmixing(const EncodedRows& h, const TrialData& data,
                                    const UserGenerator& generator, TrialId trial,
                                    TrialResult& result) const {
  const Matrix& x = data.unscaled_held_out;
  ProbeScores found = probe_against(
      input_.probes, h, x, generator.unmix(trial, x),
      [&](const Matrix& corners) { return generator.unmix_anywhere(trial, corners); });
  result.scores.merge(found.scores);
  add_message(result, found.message);
}

std::vector<TrialResult> WidthScorer::score(const kernels::ContrastiveShape& shape,
                                            std::span<const TrainedModel> models,
                                            std::span<const Scores> parts,
                                            std::span<const TrialData> data,
                                            std::span<const TrialId> trials,
                                            const kernels::Backend& backend) const {
  std::vector<TrialResult> results(models.size());
  std::vector<TrialResult*> places(models.size());
  std::vector<std::optional<ProbeTarget>> targets(models.size());
  for_each_index(std::ssize(models), [&](Index k) {
    const TrainedModel& model = models[k];
    const TrialData& rows = data[k];
    results[k] = score_one(shape, model, rows, parts[k]);
    places[k] = &results[k];
    if (input_.data || input_.probes.points == 0 || !model.failure.empty()) return;
    const EncodedRows h{shape.encoder(), model.weights, rows.held_out.features(),
                        model.held_out.components};
    if (rows.mixing)
      targets[k] = against_sources(input_.probes, h, *rows.mixing, rows.held_out.sources);
    if (input_.drawn) probe_by_unmixing(h, rows, *input_.drawn->generator, trials[k], results[k]);
  });
  add_probes(input_.probes, std::move(targets), places, backend);
  return results;
}

void WidthScorer::compare(std::span<std::vector<TrialResult>> results,
                          const kernels::Backend& backend) const {
  const Index most = compared_trials(std::ssize(results));
  for (std::vector<TrialResult>& trials : results) {
    compare_fits(first_fits(std::span(trials), most), backend);
  }
}

void WidthScorer::compare_fits(std::span<TrialResult* const> fits,
                               const kernels::Backend& backend) const {
  const Index count = std::ssize(fits);
  if (!input_.data || count < 2) return;
  const Dataset& data = *input_.data;
  const std::vector<Index> rows = compared_rows(data, {fits[0]->id.seed, 0});
  std::vector<Matrix> components(count);
  for_each_index(count, [&](Index k) {
    const Arrays kept = fits[k]->arrays();
    components[k] = kept_encoder(kept).apply(scaled_rows(kept, data, rows), backend);
  });
  const std::vector<double> agreement = seed_agreement(components);
  for (Index k = 0; k < std::ssize(agreement); ++k) {
    if (std::isfinite(agreement[k])) fits[k]->scores["agreement"] = agreement[k];
  }
  if (input_.probes.points == 0 || !input_.square()) return;

  const auto target_of = [&](Index k) {
    const Index next = (k + 1) % count;
    const Arrays kept = fits[k]->arrays();
    const Arrays next_kept = fits[next]->arrays();
    const Encoder h = kept_encoder(kept);
    const Encoder other = kept_encoder(next_kept);
    const EncodedRows own{h.shape, h.weights, scaled_rows(kept, data, rows), components[k]};
    // Two trials' scalings of several recordings differ by no single affine map, so both networks
    // then take the first one's. Only a random split makes them differ at all.
    const bool single = data.recordings.size() == 1;
    return between_trials(
        input_.probes, own,
        {other.shape, other.weights, single ? scaled_rows(next_kept, data, rows) : own.x,
         single ? components[next] : other.apply(own.x, backend)});
  };
  // In batches no larger than those that trained, which the memory was planned for.
  const Index batch = backend.info().problems_per_batch;
  const auto probe_batch = [&](Index number) {
    const Index first = number * batch;
    std::vector<std::optional<ProbeTarget>> targets(std::min(batch, count - first));
    for_each_index(std::ssize(targets), [&](Index k) {
      targets[k] = target_of(first + k);
      if (targets[k]) return;
      add_message(*fits[first + k],
                  "h cannot be inverted: the compared rows do not vary in as many directions as it "
                  "has components.");
    });
    add_probes(input_.probes, std::move(targets), fits.subspan(first), backend);
  };
  if (backend.info().concurrent_batches == 0) {
    for_each_index(divide_up(count, batch), probe_batch);
  } else {
    for (Index number = 0; number < divide_up(count, batch); ++number) probe_batch(number);
  }
}

}  // namespace latentsweep::engine
