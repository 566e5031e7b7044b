// What a sweep found: all that the tables and the report are written from.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/options/grid.hpp"
#include "host/report/figure.hpp"
#include "host/store/plan.hpp"
#include "host/store/results.hpp"

namespace latentsweep::host {

// What a presenter makes of a study's answer.
struct Findings {
  Answer answer = {};  // without "trial", and without "reason" where it needs none
  std::optional<engine::TrialPlace> recommended = {};  // the fit that `transform` uses by default
  std::vector<std::string> conclusion = {};  // the answer and how sure it is, in a few sentences
  std::vector<std::string> notes = {};       // sentences: definitions and caveats
  std::vector<std::string> headline_scores = {};  // the few columns that the terminal shows
  std::vector<ReportCurve> curves = {};           // the main one first
  std::vector<Figure> figures = {};  // beside the curves; one with nothing to draw is passed over
  Table summary_columns = {};        // more for summary.csv, with a row for each point
  // More files: "embedding" is embedding.csv. They may refer to the trials.
  std::map<std::string, LongTable> tables = {};
};

struct StudyResults {
  std::string name;
  std::string description = {};
  std::vector<Remark> remarks = {};
  Grid grid = {};
  std::vector<std::string> score_names = {};
  std::vector<std::string> whole_scores = {};
  Recipe recipe = {};
  std::vector<std::vector<engine::Trial>> trials = {};  // as `engine::Results`
  Findings findings = {};
  std::string failure = {};  // why there are no findings
  bool adaptive = false;

  // An adaptive study's summary leaves out the points that it did not run.
  bool shows(Index point) const { return !adaptive || !trials[point].empty(); }

  std::string id_of(Index point, Index trial) const {
    return trial_id(name, grid.values(point), trial);
  }

  template <class Test>
  Index count_trials(Test test) const {
    Index count = 0;
    for (const auto& at_point : trials) count += std::ranges::count_if(at_point, test);
    return count;
  }
  Index finished() const {
    return count_trials([](const engine::Trial&) { return true; });
  }
};

struct SweepResults {
  std::vector<StudyResults> studies;
  std::string devices;  // a sentence
  Index planned_trials = 0;
  Index finished_trials = 0;
  std::string missing = {};  // a sentence that names the others
};

}  // namespace latentsweep::host
