#include "host/sweep/summary.hpp"

#include <fmt/format.h>

#include "host/report/figures.hpp"
#include "host/report/rows.hpp"
#include "host/store/damage.hpp"
#include "host/sweep/rounds.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

constexpr Index kMostListedTrials = 10;

StudyResults summarise_study(const PreparedSweep& sweep, std::size_t index, const Store& store,
                             const kernels::Backend& backend, const StopRequest& stop) {
  const PlannedStudy& planned = sweep.plan.studies[index];
  const OpenStudy& opened = sweep.studies[index];
  StudyResults results{planned.name,  kind_of(planned.recipe).description, planned.remarks,
                       opened.grid,   opened.study->score_names(),         opened.whole_scores,
                       planned.recipe};
  const auto load = [&] { results.trials = stored_trials(planned, store); };
  results.adaptive = planned.adaptive;
  const auto find = [&] {
    try {
      load();
      results.findings = opened.findings(results.trials, backend);
    } catch (const kernels::DeviceError&) {
      load();
      results.findings = opened.findings(results.trials, *kernels::open_cpu());
    }
    for (std::vector<engine::Trial>& trials : results.trials) {
      for (engine::Trial& trial : trials) sweep.jobs[index].put_in_words(trial);
    }
  };
  std::string cause = "the sweep was stopped first; latentsweep report compares them.";
  try {
    if (!stop() && run_until(stop, find)) return results;
  } catch (const engine::DamagedModel& error) {
    cause = damaged_array(error).what();
  } catch (const std::exception& error) {
    cause = error.what();
  }
  // The trials are still worth writing, without what an unfinished comparison added to them.
  results.failure = fmt::format("the trials of {} could not be compared: {}", planned.name, cause);
  results.findings = {.answer = {{"reason", printable(results.failure)}}};
  load();
  return results;
}

WrittenStudy record_of(const Plan& plan, Index attempt, const StudyResults& study) {
  const Findings& findings = study.findings;
  WrittenStudy record{
      {.name = study.name,
       .kind = study.recipe.kind,
       .axes = study.grid.names(),
       .tables = {"trials", "summary"},
       .recommended = recommended_id(study),
       .summary = aligned(readable_summary(study, findings.headline_scores)),
       .notes = printable(findings.notes),
       .conclusion = printable(conclusion(study)),
       .failed = printable(trials_with(engine::TrialStatus::failed, study, kMostListedTrials)),
       .not_converged =
           printable(trials_with(engine::TrialStatus::not_converged, study, kMostListedTrials)),
       .curves = {findings.curves.begin(), findings.curves.end()},
       .sweep = plan.id,
       .answer = findings.answer},
      attempt,
      study.finished(),
      study.failure.empty()};
  record.answer["trial"] = record.recommended.empty() ? AnswerField() : record.recommended;
  record.answer.try_emplace("reason");
  for (const auto& [name, table] : findings.tables) record.tables.push_back(name);
  for (const ReportCurve& curve : findings.curves) record.figures.push_back(curve.file_name());
  for (const Figure& figure : findings.figures) record.figures.push_back(figure.name);
  return record;
}

// Notes the users' files that are in the way, and goes on.
struct Publisher {
  const fs::path& folder;
  Outputs& outputs;
  std::vector<fs::path> users = {};

  void write(const fs::path& path, const std::string& text) {
    if (!outputs.write(folder / path, [&](const ByteSink& sink) { sink(text); }))
      users.push_back(folder / path);
  }

  // In one pass, both for people and for programs.
  void write(WrittenStudy& record, const std::string& name, const LongTable& table) {
    const fs::path path = folder / record.name / (name + ".csv");
    record.checksums[name] = write_result_table(
        result_table_path(folder, record.name, name), [&](const TableSink& store) {
          const auto produce = [&](const ByteSink& sink) {
            table([&store, csv = csv_writer(sink)](const Table& piece) {
              store(piece);
              csv(piece);
            });
          };
          if (outputs.write(path, produce)) return;
          users.push_back(path);
          table(store);
        });
  }

  void write(const SweepResults& results, std::vector<WrittenStudy>& records) {
    const std::vector<DrawnStudy> drawn(results.studies.begin(), results.studies.end());
    for (std::size_t i = 0; i < records.size(); ++i) {
      write(records[i], "trials", trials_table(results.studies[i]));
      write(records[i], "summary", in_one_piece(summary_table(drawn[i].summary)));
      write(fs::path(records[i].name) / kAnswerFile, answer_text(records[i].answer));
      for (const DrawnFigure& figure : drawn[i].figures)
        write(figure_path(records[i].name, figure.name), figure_file(figure));
    }
    write("report.html", report_html(results, drawn, folder / "spec.toml"));
    // Last, since they may read the store, and damage there should cost nothing else.
    for (std::size_t i = 0; i < records.size(); ++i) {
      for (const auto& [name, table] : results.studies[i].findings.tables)
        write(records[i], name, table);
    }
  }
};

}  // namespace

SweepResults summarise(const PreparedSweep& sweep, const Store& store,
                       const kernels::Backend& backend, const StopRequest& stop) {
  SweepResults results;
  results.planned_trials = sweep.plan.trials();
  for (std::size_t i = 0; i < sweep.jobs.size(); ++i) {
    results.studies.push_back(summarise_study(sweep, i, store, backend, stop));
    results.finished_trials += results.studies.back().finished();
  }
  return results;
}

std::vector<StudyResult> publish(const fs::path& folder, const Plan& plan, Index attempt,
                                 const SweepResults& results, Outputs& outputs) {
  const std::vector<WrittenStudy> earlier = read_written_studies(folder);
  std::vector<WrittenStudy> records;
  std::vector<fs::path> outdated;
  bool adds_trials = false;
  for (const StudyResults& study : results.studies) {
    const WrittenStudy& now = records.emplace_back(record_of(plan, attempt, study));
    const auto found = std::ranges::find(earlier, study.name, &WrittenStudy::name);
    const WrittenStudy old = found == earlier.end() ? WrittenStudy() : *found;
    adds_trials = adds_trials || old.sweep != now.sweep || old.attempt != now.attempt ||
                  old.trials < now.trials || !old.compared;
    for (const std::string& table : old.tables) {
      if (std::ranges::count(now.tables, table) == 0)
        outdated.push_back(folder / study.name / (table + ".csv"));
    }
    // All of them, since one that has nothing to draw now is not written again.
    for (const std::string& figure : old.figures)
      outdated.push_back(folder / figure_path(study.name, figure));
  }
  const bool compared = std::ranges::all_of(records, &WrittenStudy::compared);
  if (results.finished_trials == 0 || (!compared && !adds_trials)) return {};

  for (const fs::path& file : outdated) outputs.remove(file);
  outputs.write(folder / "spec.toml", [&](const ByteSink& sink) { sink(plan.spec); });
  Publisher publisher{folder, outputs};
  publisher.write(results, records);
  for (const WrittenStudy& record : records) write_written_study(folder, record);
  if (!publisher.users.empty()) throw in_the_way(publisher.users.front());
  return {records.begin(), records.end()};
}

std::vector<StudyResult> published_studies(const std::filesystem::path& folder,
                                           const std::string& sweep) {
  const std::vector<WrittenStudy> records = read_written_studies(folder);
  std::vector<std::string> sweeps = {sweep};
  for (const WrittenStudy& record : records) {
    if (std::ranges::count(sweeps, record.sweep) == 0) sweeps.push_back(record.sweep);
  }
  std::vector<StudyResult> studies;
  for (const std::string& id : sweeps) {
    for (const PlannedStudy& planned : read_plan(folder, id).studies) {
      const auto record = std::ranges::find(records, planned.name, &WrittenStudy::name);
      if (record == records.end() || record->sweep != id) continue;
      studies.emplace_back(*record).kind = planned.recipe.kind;
      studies.back().axes = planned.axis_names;
    }
  }
  return studies;
}

}  // namespace latentsweep::host
