#include "host/sweep/single_fit.hpp"
#include "host/options/given.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/errors.hpp"
#include "host/options/table.hpp"
#include "host/sweep/machine.hpp"
#include "host/sweep/prepare.hpp"
#include "host/sweep/stored_model.hpp"

namespace latentsweep::host {
namespace {

void set_defaults(StudyRequest& study) {
  study.options.set("trials", {Index{1}});
  for (const engine::OptionSpec& option : study.kind.options) {
    if (option.single_default == nullptr) continue;
    if (const auto value = option.single_default(study.options)) {
      study.options.set_default(option.key, *value);
    }
  }
}

// A study may add points of its own to the grid, to compare with.
bool is_requested(const engine::Options& settings, const StudyRequest& request) {
  return std::ranges::all_of(request.kind.options, [&](const engine::OptionSpec& option) {
    if (!option.list || !request.options.has(option.key)) return true;
    return std::ranges::all_of(settings.values(option.key), [&](const engine::OptionValue& value) {
      return std::ranges::count(request.options.values(option.key), value) > 0;
    });
  });
}

Index only_point(const engine::Study& study, const StudyRequest& request) {
  std::vector<Index> points;
  for (Index point = 0; point < std::ssize(study.grid()); ++point) {
    if (is_requested(study.settings(point), request)) points.push_back(point);
  }
  const engine::Options& first = study.settings(points.at(0));
  const engine::Options& last = study.settings(points.back());
  for (const engine::OptionSpec& option : request.kind.options) {
    if (!first.has(option.key) || first.values(option.key) == last.values(option.key)) continue;
    throw engine::InputError(
        fmt::format("{} has several values, and a model has one.", flag_name(option.key)),
        "Give one value, or run a sweep to compare them.");
  }
  return points[0];
}

}  // namespace

FittedModel fit_model(SweepRequest request, const SweepListener& listener) {
  set_defaults(request.studies.at(0));
  complete(request);
  PreparedSweep sweep = prepare(request);
  sweep.tables.clear();
  PlannedStudy& planned = sweep.plan.studies.at(0);
  const Index point = only_point(*sweep.jobs[0].study, request.studies[0]);
  const OpenDevices devices =
      assign_devices(request.options.get<std::string>("device"), sweep.jobs);
  const Scheduler scheduler(sweep.jobs, devices.devices,
                            memory_budget(given<std::string>(request.options, "memory")),
                            std::vector<Work>{{0, point, {0}}});

  // Nothing is compared with a noise-free fit here.
  std::erase_if(planned.remarks, [](const std::string& remark) {
    return remark.find("noise-free") != std::string::npos;
  });
  planned.remarks.push_back(devices.description);
  listener.starting(planned.remarks);

  Trial trial;
  const Scheduler::Outcome outcome =
      scheduler.run(listener.progress,
                    {[&](std::size_t, Index, Trial finished) { trial = std::move(finished); }});
  if (outcome.error) std::rethrow_exception(outcome.error);
  for (const std::string& mishap : outcome.mishaps) listener.warn(mishap);
  if (trial.failed()) throw FitFailed(trial.result.message);
  return {recipe_at(planned, request.studies[0].kind, point), trial.device, trial.result.message,
          trial.result.scores, std::move(trial.result.kept)};
}

}  // namespace latentsweep::host
