#include "tests/host/made_up_studies.hpp"

#include <stdexcept>

#include "host/report/noise/kind.hpp"
#include "host/report/presenter/presenter.hpp"
#include "host/report/rows.hpp"
#include "host/report/width/kind.hpp"

namespace latentsweep::host {
namespace {

Script* current_script = nullptr;

struct GainDiverged {};

class GainStudy : public engine::Study {
 public:
  GainStudy(std::vector<GainSettings> grid, Script& script)
      : grid_(std::move(grid)), script_(script) {}

  std::vector<std::string> score_names() const override { return {"loss", "rank"}; }
  double cost(Index) const override { return 1; }
  engine::Footprint footprint(Index, const kernels::Backend&) const override { return {}; }

  std::vector<engine::Trial> run(Index point, std::span<const engine::TrialId> ids,
                                 const kernels::Backend&, const engine::ProgressCallback&,
                                 engine::Snapshots* snapshots) const override {
    if (snapshots != nullptr) script_.during_batch(*snapshots);
    script_.trials_run += std::ssize(ids);
    std::vector<engine::Trial> trials;
    for (const engine::TrialId& id : ids) {
      const double gain = grid_[point].gain + id.trial;
      trials.push_back({.scores = {{"loss", gain}}});
      trials.back().kept["gain"] = {{1}, std::vector{gain}};
      if (id.trial == script_.failing_trial)
        trials.back() = {engine::TrialStatus::failed, {GainDiverged()}};
    }
    return trials;
  }

 private:
  std::vector<GainSettings> grid_;
  Script& script_;
};

Findings gain_findings(engine::Results results, const std::vector<std::string>& row_names) {
  current_script->during_summary();
  if (current_script->broken_summary) throw std::runtime_error("no luck");
  for (engine::Trial& trial : results[1]) trial.scores["rank"] = 100 + trial.id.trial;
  Column floors{"floor", std::vector<double>(results.size(), NAN)};
  floors.numbers[0] = -500.5;
  const Curve curve{
      "gain", "loss", "", "", "", false, {{"floor", "The <floor>"}, {"rank", "Ranks"}}};
  return {.answer = {{"gain", Index{20}}},
          .recommended = engine::TrialPlace{1, 1},
          .conclusion = {"Use a gain of 20."},
          .headline_scores = {"loss"},
          .curves = {ReportCurve{curve}},
          .summary_columns = {{floors}},
          .tables = {{"names", in_one_piece({{Column{"name", {}, row_names}}})}}};
}

OpenStudy open_gain(StudyDraft& draft) {
  Script& script = *current_script;
  script.data = draft.data.value_or(Data());
  script.settings = draft.options.as<GainSettings>();
  const Grid grid(options_of<GainSettings>(), draft.options);
  return {std::make_shared<GainStudy>(grid.settings<GainSettings>(), script), grid,
          [names = script.data.row_names](engine::Results results, const kernels::Backend&) {
            return gain_findings(results, names);
          }};
}

Table amplify(const OptionMap& options, const engine::Arrays& kept,
              Data data,  // NOLINT(performance-unnecessary-value-param): as `StudyKind` has it
              const kernels::Backend&) {
  const double gain = std::get<std::vector<double>>(kept.at("gain").values).at(0);
  Table table = table_with({"first", "tagged"});
  for (Index row = 0; row < data.rows; ++row) {
    const double first = data.values[row * data.columns.size()];
    add_row(table, {gain * first + options.get(&GainSettings::offset), std::ssize(data.side)});
  }
  return table;
}

StudyKind gain_kind() {
  return {.name = "gain",
          .description = "Amplifies",
          .options = options_of<GainSettings>(),
          .open = open_gain,
          .explain = [](const std::any&) { return std::string("it diverged"); },
          .several_files = true,
          .transform = amplify};
}

std::vector<StudyKind>& changeable_kinds() {
  static std::vector<StudyKind> kinds = {
      width_kind(),
      noise_kind(),
      {.name = "bake",
       .description = "Bakes",
       .options = options_of<OvenSettings>(),
       .examples = {"--sizes 1,2"}},
      {.name = "roast", .description = "Roasts", .options = options_of<OvenSettings>()},
      gain_kind()};
  return kinds;
}

}  // namespace

OptionTable declared(Of<OvenSettings>) {
  using S = OvenSettings;
  return {declare("sizes", &S::sizes, "", {1, 1e6}), declare("heat_levels", &S::heat_levels, ""),
          declare("oven", &S::oven, "The oven", {"gas", "electric"})};
}

OptionTable declared(Of<GainSettings>) {
  using S = GainSettings;
  return {declare("tags", &S::tags, "").in(Scope::input),
          declare("truth", &S::truth, "").in(Scope::input).names_path(),
          declare("offset", &S::offset, ""),
          declare("gains", &S::gain, "").swept(Option::Axis::always, "gain").by_default({10, 20}),
          declare("caption", &S::caption, "").for_summary(),
          declare("law", &S::law, "", {"linear", "square"})};
}

// In place of the program's own.
const std::vector<StudyKind>& study_kinds() {
  return changeable_kinds();
}

StudyKind& fresh_gain_kind(Script& script) {
  current_script = &script;
  return changeable_kinds().back() = gain_kind();
}

}  // namespace latentsweep::host
