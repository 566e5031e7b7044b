#include <fmt/format.h>

#include "host/store/store.hpp"
#include "host/sweep/models.hpp"
#include "host/sweep/prepare.hpp"

namespace latentsweep::host {
namespace {

struct StoredStudy : PlannedStudy {
  std::string recommended;
};

using Studies = std::vector<const StoredStudy*>;

struct StoredFit {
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

Studies studies_meant(const std::vector<StoredStudy>& all, const std::string& name,
                      const std::filesystem::path& folder) {
  Studies studies;
  for (const StoredStudy& study : all) {
    if (study.name == name) return {&study};
    studies.push_back(&study);
  }
  if (name.empty()) return studies;
  const std::vector<std::string> names = names_of(studies);
  throw InputError(fmt::format("{} has no study {}.", folder.string(), in_quotes(name)),
                   suggestion(name, names, fmt::format("Its studies are {}.", listed(names))));
}

// The only one, or else the only one that recommends a fit.
const StoredStudy& only_study(const Studies& studies, const std::filesystem::path& folder) {
  if (studies.size() == 1) return *studies[0];
  Studies recommending = studies;
  std::erase_if(recommending, [](const StoredStudy* study) { return study->recommended.empty(); });
  if (recommending.size() == 1) return *recommending[0];
  throw InputError(
      fmt::format("{} holds several studies: {}.", folder.string(), listed(names_of(studies))),
      "Choose one with --study, or a fit with --trial.");
}

StoredFit find_fit(const Studies& studies, const Store& store, const std::string& id,
                   const std::filesystem::path& folder) {
  std::vector<StoredFit> fits;
  std::vector<std::string> examples;
  for (const StoredStudy* study : studies) {
    for (Index point = 0; point < std::ssize(study->points); ++point) {
      for (Index trial = 0; trial < study->trials_at(point); ++trial) {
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
  throw InputError(fmt::format("{} has no trial {} in {}.", folder.string(), in_quotes(id),
                               listed(names_of(studies))),
                   fmt::format("Give --trial an id from trials.csv: {}.", listed(examples, 3)));
}

}  // namespace

FittedModel stored_model(const std::filesystem::path& folder, const TransformSettings& choice,
                         const std::string& sweep) {
  const std::vector<StoredStudy> stored = studies_in(folder, sweep);
  const Store store(folder, Segment::Check::index);
  Studies studies = studies_meant(stored, choice.study, folder);
  std::string id = choice.trial;
  if (id.empty()) {
    const StoredStudy& study = only_study(studies, folder);
    if (study.recommended.empty()) {
      throw InputError(fmt::format("study {} recommends no fit.", in_quotes(study.name)),
                       "Give --trial an id from its trials.csv, which latentsweep report writes.");
    }
    id = study.recommended;
    studies = {&study};
  }
  const StoredFit fit = find_fit(studies, store, id, folder);
  fit.trial->segment->check_every_byte();
  const engine::Trial trial = fit.trial->load();
  if (trial.failed()) {
    throw InputError(fmt::format("trial {} failed, so it has no model: {}", id, trial.message),
                     "Give --trial another, or leave it out for the recommended fit.");
  }
  Recipe recipe = fit.study->recipe;
  const std::vector<std::string>& columns = fit.study->axis_names;
  for (const Option& option : kind_of(recipe).options) {
    const auto axis = std::ranges::find(columns, option.column);
    if (axis == columns.end() || !recipe.options.has(option)) continue;
    recipe.options[option.key] = {fit.study->points.at(fit.point).axes.at(axis - columns.begin())};
  }
  return model_of(std::move(recipe), trial);
}

}  // namespace latentsweep::host
