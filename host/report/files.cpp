#include "host/report/files.hpp"

#include "host/report/page.hpp"
#include "host/report/tables.hpp"

namespace latentsweep::host {

std::filesystem::path write_results(const std::filesystem::path& folder,
                                    const SweepResults& results, const FileWriter& write) {
  std::vector<DrawnStudy> drawn;
  drawn.reserve(results.studies.size());
  for (const StudyResults& study : results.studies) {
    const DrawnStudy& now = drawn.emplace_back(study);
    write(folder / study.name / "trials.csv",
          [&](const ByteSink& sink) { write_trials(study, sink); });
    write(folder / study.name / "summary.csv",
          [&](const ByteSink& sink) { write_summary(now.summary, sink); });
    for (const DrawnFigure& figure : now.figures) {
      write(folder / figure_path(study.name, figure.name),
            [&](const ByteSink& sink) { sink(figure_file(figure)); });
    }
  }
  std::filesystem::path report = folder / "report.html";
  write(report,
        [&](const ByteSink& sink) { sink(report_html(results, drawn, folder / "spec.toml")); });
  // Last, since they may read the store, and damage there should cost nothing else.
  for (const StudyResults& study : results.studies) {
    for (const auto& named : study.findings.tables) {
      write(folder / study.name / (named.first + ".csv"),
            [&](const ByteSink& sink) { write_table(named.second, sink); });
    }
  }
  return report;
}

}  // namespace latentsweep::host
