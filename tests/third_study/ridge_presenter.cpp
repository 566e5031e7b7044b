// What would be host/report/ridge: the study's options, and all its words.
#include "tests/third_study/ridge_presenter.hpp"

#include <fmt/format.h>

#include "host/report/presenter/presenter.hpp"
#include "tests/third_study/ridge/ridge_study.hpp"

namespace latentsweep::host {

using engine::RidgeSettings;
using engine::RidgeStudy;

OptionTable declared(Of<RidgeSettings>) {
  return {declare("penalties", &RidgeSettings::penalty, "Penalties on the squared weights", {0})
              .swept(Option::Axis::always, "penalty"),
          declare("folds", &RidgeSettings::folds, "Each trial holds out one row in N", {2})};
}

namespace {

// It names a column, so it reaches the study through the data, and is none of its settings.
constexpr const char* kTarget = "target";

Findings ridge_findings(const std::optional<engine::RidgeAnswer>& answer) {
  const Curve curve{"penalty", RidgeStudy::kError, "Held-out error", "Penalty", "Squared error"};
  Findings findings{.headline_scores = {RidgeStudy::kError}, .curves = {{curve}}};
  if (answer) {
    findings.answer = {{"penalty", answer->penalty}, {"error", answer->error}};
    findings.recommended = answer->fit;
    findings.conclusion = {fmt::format("Use a penalty of {}.", answer->penalty)};
  } else {
    findings.conclusion = {"No penalty can be recommended, as no trial succeeded."};
    findings.answer = {{"penalty", {}}, {"error", {}}, {"reason", findings.conclusion[0]}};
  }
  return findings;
}

engine::Matrix ridge_features(Data& data) {
  return {data.rows, std::ssize(data.columns), std::move(data.values)};
}

OpenStudy open_ridge(StudyDraft& draft) {
  if (!draft.data || !draft.data->side.contains(kTarget))
    throw InputError("There is nothing to predict.",
                     "Give a file, and a column of it as --target.");
  Data& data = *draft.data;
  const SideColumn& target = data.side.at(kTarget).at(0);
  if (const Index folds = draft.options.get(&RidgeSettings::folds);
      std::ssize(target.numbers) < folds) {
    throw InputError(fmt::format("{}: \"{}\" is not a column of at least {} numbers.", data.source,
                                 target.name, folds),
                     "Give another --target, or fewer --folds.");
  }
  const Grid grid(options_of<RidgeSettings>(), draft.options);
  const auto study =
      std::make_shared<RidgeStudy>(grid.settings<RidgeSettings>(), ridge_features(data),
                                   engine::Matrix(data.rows, 1, target.numbers));
  return {study, grid, [study](engine::Results results, const kernels::Backend& /*backend*/) {
            return ridge_findings(study->answer(results));
          }};
}

std::string explain_ridge(const std::any& fault) {
  return fmt::format("The features do not determine the weights. Use --penalties above {}.",
                     std::any_cast<engine::Undetermined>(fault).penalty);
}

Table predict_rows(const OptionMap& /*options*/, const engine::Arrays& kept, Data data,
                   const kernels::Backend& /*backend*/) {
  return {{{"prediction", engine::ridge_predictions(kept, ridge_features(data)).values}}};
}

}  // namespace

StudyKind ridge_kind() {
  OptionTable options = options_of<RidgeSettings>();
  options.push_back(Option{kTarget, "The column to predict"}.shown_as("COLUMN").in(Scope::input));
  return {.name = "ridge",
          .description = "Sweep the penalty of a ridge regression",
          .options = options,
          .open = open_ridge,
          .explain = explain_ridge,
          .examples = {"houses.csv --target price --penalties 0.1,1,10"},
          .transform = predict_rows};
}

}  // namespace latentsweep::host
