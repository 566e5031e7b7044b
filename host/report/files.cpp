#include "host/report/files.hpp"

#include "host/report/page.hpp"
#include "host/report/tables.hpp"
#include "host/text/files.hpp"

namespace latentsweep::host {

std::filesystem::path write_results(const std::filesystem::path& folder,
                                    const SweepResults& results) {
  std::vector<DrawnStudy> drawn;
  drawn.reserve(results.studies.size());
  for (const StudyResults& study : results.studies) {
    const DrawnStudy& now = drawn.emplace_back(study);
    write_file(folder / study.name / "trials.csv",
               [&](const ByteSink& sink) { write_trials(study, sink); });
    write_file(folder / study.name / "summary.csv",
               [&](const ByteSink& sink) { write_summary(now.summary, sink); });
    for (const DrawnFigure& figure : now.figures) {
      write_file(folder / figure_path(study.name, figure.name), figure_file(figure));
    }
  }
  std::filesystem::path report = folder / "report.html";
  write_file(report, report_html(results, drawn, folder / "spec.toml"));
  // Last, since they may read the store, and damage there should cost nothing else.
  for (const StudyResults& study : results.studies) {
    for (const auto& named : study.findings.tables) {
      write_file(folder / study.name / (named.first + ".csv"),
                 [&](const ByteSink& sink) { write_table(named.second, sink); });
    }
  }
  return report;
}

}  // namespace latentsweep::host
