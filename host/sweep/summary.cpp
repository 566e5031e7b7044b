#include "host/sweep/summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/report/figures.hpp"
#include "host/report/files.hpp"
#include "host/report/tables.hpp"
#include "host/sweep/folder.hpp"
#include "host/text/files.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

constexpr Index kMostListedTrials = 10;

std::vector<PointResults> load_points(const PlannedStudy& study, const Store& store) {
  std::vector<PointResults> points;
  for (const PlannedPoint& planned : study.points) {
    PointResults& point = points.emplace_back(PointResults{planned.axes, {}});
    for (Index trial = 0; trial < study.trials; ++trial) {
      const StoredTrial* const stored = store.find(planned.key, trial);
      if (stored != nullptr) point.trials.push_back(stored->load());
    }
  }
  return points;
}

// The results are lent to the study, and are not given back if it throws.
engine::Findings compare(const engine::Study& study, std::vector<PointResults>& points,
                         const kernels::Backend& backend) {
  std::vector<std::vector<engine::TrialResult>> results;
  for (PointResults& point : points) {
    auto& at_point = results.emplace_back();
    at_point.reserve(point.trials.size());
    for (Trial& trial : point.trials) at_point.push_back(std::move(trial.result));
  }
  engine::Findings findings = study.summarise(results, backend);
  for (std::size_t point = 0; point < points.size(); ++point) {
    std::vector<Trial>& trials = points[point].trials;
    for (std::size_t i = 0; i < trials.size(); ++i) {
      trials[i].result = std::move(results[point].at(i));
    }
  }
  return findings;
}

Index trials_in(const StudyResults& study) {
  Index trials = 0;
  for (const PointResults& point : study.points) trials += std::ssize(point.trials);
  return trials;
}

StudyResults summarise_study(const PreparedSweep& sweep, std::size_t index, const Store& store,
                             const kernels::Backend& backend, const StopRequest& stop) {
  const PlannedStudy& planned = sweep.plan.studies[index];
  const engine::Study& study = *sweep.jobs[index].study;
  StudyResults results{planned.name,
                       sweep.descriptions[index],
                       planned.remarks,
                       planned.axis_names,
                       study.score_names(),
                       {},
                       {},
                       {},
                       planned.recipe};
  const auto load = [&] {
    results.points.clear();
    results.points = load_points(planned, store);
  };
  const auto find = [&] {
    try {
      load();
      results.findings = compare(study, results.points, backend);
    } catch (const kernels::DeviceError&) {
      load();
      results.findings = compare(study, results.points, *kernels::open_cpu());
    }
  };
  std::string cause = "the sweep was stopped first; latentsweep report compares them.";
  try {
    if (!stop() && run_until(stop, find)) return results;
  } catch (const std::exception& error) {
    cause = error.what();
  }
  // The trials are still worth writing, without what an unfinished comparison added to them.
  results.failure = fmt::format("the trials of {} could not be compared: {}", planned.name, cause);
  results.findings = {};
  load();
  return results;
}

WrittenStudy written(const Plan& plan, Index attempt, const StudyResults& study) {
  WrittenStudy record{study.name,
                      plan.id,
                      attempt,
                      trials_in(study),
                      study.failure.empty(),
                      recommended_id(study),
                      {},
                      aligned(readable_summary(study, study.findings.headline_scores)),
                      study.findings.notes,
                      conclusion(study),
                      trials_with(engine::TrialStatus::failed, study, kMostListedTrials),
                      trials_with(engine::TrialStatus::not_converged, study, kMostListedTrials),
                      study.findings.curves};
  for (const auto& [name, table] : study.findings.tables) record.tables.push_back(name);
  for (const engine::Curve& curve : study.findings.curves) record.figures.push_back(curve.score);
  for (const engine::Figure& figure : study.findings.figures) record.figures.push_back(figure.name);
  return record;
}

}  // namespace

SweepResults summarise(const PreparedSweep& sweep, const Store& store,
                       const kernels::Backend& backend, const StopRequest& stop) {
  SweepResults results;
  results.planned_trials = sweep.plan.trials();
  for (std::size_t i = 0; i < sweep.jobs.size(); ++i) {
    results.studies.push_back(summarise_study(sweep, i, store, backend, stop));
    results.finished_trials += trials_in(results.studies.back());
  }
  return results;
}

std::vector<WrittenStudy> publish(const fs::path& folder, const Plan& plan, Index attempt,
                                  const SweepResults& results, Outputs& outputs) {
  const std::vector<WrittenStudy> earlier = read_written_studies(folder);
  std::vector<WrittenStudy> records;
  std::vector<fs::path> outdated;
  bool adds_trials = false;
  for (const StudyResults& study : results.studies) {
    const WrittenStudy& now = records.emplace_back(written(plan, attempt, study));
    const auto old = std::ranges::find(earlier, study.name, &WrittenStudy::name);
    const bool known = old != earlier.end();
    adds_trials = adds_trials || !known || old->sweep != now.sweep || old->attempt != now.attempt ||
                  old->trials < now.trials || !old->compared;
    for (const std::string& table : known ? old->tables : std::vector<std::string>()) {
      if (std::ranges::count(now.tables, table) > 0) continue;
      outdated.push_back(folder / study.name / (table + ".csv"));
    }
    // All of them, since one that has nothing to draw now is not written again.
    for (const std::string& figure : known ? old->figures : std::vector<std::string>()) {
      outdated.push_back(folder / figure_path(study.name, figure));
    }
  }
  const bool compared = std::ranges::all_of(records, &WrittenStudy::compared);
  if (results.finished_trials == 0 || (!compared && !adds_trials)) return {};

  for (const fs::path& file : outdated) outputs.remove(file);
  outputs.write(folder / "spec.toml", [&](const ByteSink& sink) { sink(plan.spec); });
  std::vector<fs::path> users;
  write_results(folder, results, [&](const fs::path& path, const auto& produce) {
    if (!outputs.write(path, produce)) users.push_back(path);
  });
  for (const WrittenStudy& record : records) write_written_study(folder, record);
  if (!users.empty()) throw in_the_way(users.front());
  return records;
}

}  // namespace latentsweep::host
