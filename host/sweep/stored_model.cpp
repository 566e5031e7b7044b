#include "host/sweep/stored_model.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/errors.hpp"
#include "host/store/store.hpp"
#include "host/store/written_studies.hpp"
#include "host/sweep/prepare.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;

struct StoredStudy : PlannedStudy {
  std::string recommended;
};

using Studies = std::vector<const StoredStudy*>;

struct Fit {
  const StoredStudy* study = nullptr;
  Index point = 0;
  const StoredTrial* trial = nullptr;
};

// Those whose tables lie in the folder, and those of the latest sweep that have none yet. Or else
// those of `sweep` alone.
std::vector<StoredStudy> studies_in(const std::filesystem::path& folder, const std::string& sweep) {
  const Plan latest = read_plan(folder, sweep);
  std::vector<StoredStudy> studies;
  studies.reserve(latest.studies.size());
  for (const PlannedStudy& study : latest.studies) studies.push_back({study, ""});
  for (const WrittenStudy& written : read_written_studies(folder)) {
    if (!sweep.empty() && written.sweep != sweep) continue;
    const Plan plan = written.sweep == latest.id ? latest : read_plan(folder, written.sweep);
    const auto planned = std::ranges::find(plan.studies, written.name, &PlannedStudy::name);
    if (planned == plan.studies.end()) continue;
    const auto place = std::ranges::find(studies, written.name, &StoredStudy::name);
    (place == studies.end() ? studies.emplace_back() : *place) = {*planned, written.recommended};
  }
  return studies;
}

std::vector<std::string> names_of(const Studies& studies) {
  std::vector<std::string> names;
  for (const StoredStudy* study : studies) names.push_back(study->name);
  return names;
}

Studies studies_meant(const std::vector<StoredStudy>& all, const TransformRequest& request) {
  Studies studies;
  for (const StoredStudy& study : all) {
    if (study.name == request.study) return {&study};
    studies.push_back(&study);
  }
  if (request.study.empty()) return studies;
  const std::vector<std::string> names = names_of(studies);
  throw InputError(
      fmt::format("{} has no study {}.", request.folder.string(), in_quotes(request.study)),
      suggestion(request.study, names, fmt::format("Its studies are {}.", listed(names))));
}

void check_can_transform(const StoredStudy& study, const engine::StudyKind& kind) {
  if (kind.transform) return;
  throw InputError(fmt::format("study {} cannot place new rows: a {} study keeps no model for it.",
                               in_quotes(study.name), kind.name),
                   "Give the folder, or the --study, of another kind of study.");
}

// The only one, or else the only one that recommends a fit.
const StoredStudy& only_study(const Studies& studies, const TransformRequest& request) {
  if (studies.size() == 1) return *studies[0];
  Studies recommending = studies;
  std::erase_if(recommending, [](const StoredStudy* study) { return study->recommended.empty(); });
  if (recommending.size() == 1) return *recommending[0];
  throw InputError(fmt::format("{} holds several studies: {}.", request.folder.string(),
                               listed(names_of(studies))),
                   "Choose one with --study, or a fit with --trial.");
}

Fit find_fit(const Studies& studies, const Store& store, const std::string& id,
             const TransformRequest& request) {
  std::vector<Fit> fits;
  std::vector<std::string> examples;
  for (const StoredStudy* study : studies) {
    for (Index point = 0; point < std::ssize(study->points); ++point) {
      for (Index trial = 0; trial < study->trials; ++trial) {
        const StoredTrial* const stored =
            store.find(study->points[point].key, trial, Store::Among::all);
        if (stored == nullptr) continue;
        examples.push_back(trial_id(*study, point, trial));
        if (examples.back() == id) fits.push_back({study, point, stored});
      }
    }
  }
  if (fits.size() == 1) return fits[0];
  if (fits.size() > 1) {
    throw InputError(fmt::format("several studies have a trial {}.", in_quotes(id)),
                     "Choose one with --study.");
  }
  throw InputError(fmt::format("{} has no trial {} in {}.", request.folder.string(), in_quotes(id),
                               listed(names_of(studies))),
                   fmt::format("Give --trial an id from trials.csv: {}.", listed(examples, 3)));
}

struct SameValue {
  template <class T>
  bool operator()(const T& a, const T& b) const {
    return a == b;
  }
  template <class T, class Other>
  bool operator()(const T& /*a*/, const Other& /*b*/) const {
    return false;
  }
};

}  // namespace

Recipe recipe_at(const PlannedStudy& study, const engine::StudyKind& kind, Index point) {
  Recipe recipe = study.recipe;
  recipe.options.erase("trials");
  for (std::size_t axis = 0; axis < study.axis_names.size(); ++axis) {
    const auto declared =
        std::ranges::find(kind.options, study.axis_names[axis], &engine::OptionSpec::column_name);
    if (declared == kind.options.end()) continue;
    const auto option = recipe.options.find(declared->key);
    if (option == recipe.options.end()) continue;
    std::erase_if(option->second, [&](const engine::OptionValue& value) {
      return !std::visit(SameValue(), value, study.points.at(point).axes.at(axis));
    });
  }
  return recipe;
}

FittedModel stored_model(const TransformRequest& request,
                         const std::vector<engine::StudyKind>& kinds) {
  const std::vector<StoredStudy> stored = studies_in(request.folder, request.sweep);
  const Store store(request.folder, Segment::Check::index);
  Studies studies = studies_meant(stored, request);
  std::string id = request.trial;
  if (id.empty()) {
    const StoredStudy& study = only_study(studies, request);
    check_can_transform(study, kind_of(study, kinds));
    if (study.recommended.empty()) {
      throw InputError(fmt::format("study {} recommends no fit.", in_quotes(study.name)),
                       "Give --trial an id from its trials.csv, which latentsweep report writes.");
    }
    id = study.recommended;
    studies = {&study};
  }
  const Fit fit = find_fit(studies, store, id, request);
  const engine::StudyKind& kind = kind_of(*fit.study, kinds);
  check_can_transform(*fit.study, kind);
  fit.trial->segment->check_every_byte();
  const Trial loaded = fit.trial->load();
  const engine::TrialResult& trial = loaded.result;
  if (trial.status == engine::TrialStatus::failed) {
    throw InputError(fmt::format("trial {} failed, so it has no model: {}", id, trial.message),
                     "Give --trial another, or leave it out for the recommended fit.");
  }
  FittedModel model{recipe_at(*fit.study, kind, fit.point), loaded.device, trial.message,
                    trial.scores, trial.arrays()};
  for (auto& [name, array] : model.arrays) array = {array.shape, array.read()};
  return model;
}

}  // namespace latentsweep::host
