// Sweeps. Independent ones may run from several threads.
#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <latentsweep/study.hpp>

namespace latentsweep {

struct Sweep {
  std::vector<Study> studies;
  // Those of any sweep. Without "out", the results lie in a temporary folder for as long as the
  // Result does; an empty "out" takes results, results-2 and so on, as the command line does.
  Options options = {};
};

struct Status {
  std::string sweep;        // its ID within its folder
  std::int64_t trials = 0;  // the sum of the next four
  std::int64_t done = 0;
  std::int64_t running = 0;
  std::int64_t failed = 0;
  std::int64_t left = 0;
  std::string missing = {};  // a sentence that names the trials that are left
  std::string text = {};     // what `latentsweep status` prints
};

// One figure of the report: a score against an axis, with a line for each value of the other axes.
struct Curve {
  std::string axis;
  std::string score;
  std::string title;
  std::string axis_label;
  std::string score_label;
  bool logarithmic_axis = false;
  // Scores or summary columns to draw beside it, each with its label.
  std::vector<std::pair<std::string, std::string>> references = {};
};

// A study's conclusion as fields, as in its answer.json; docs/output.md has their names. The first
// alternative is null.
using AnswerField = std::variant<std::monostate, bool, std::int64_t, double, std::string>;
using Answer = std::map<std::string, AnswerField>;

struct StudyResult {
  std::string name;
  std::string kind;
  std::vector<std::string> axes;
  std::vector<std::string> tables;  // "trials", "summary", and the study's own
  std::string recommended;          // a trial's id, or empty
  std::string summary;              // the main scores, in columns for a terminal
  std::vector<std::string> notes;
  std::vector<std::string> conclusion;
  std::vector<std::string> failed;  // "ID: why", for the first few
  std::vector<std::string> not_converged;
  std::vector<Curve> curves;  // the main one first
  std::string sweep;          // the ID of the one that it is part of
  Answer answer = {};
  std::vector<std::string> figures =
      {};  // that may lie in figures/ as NAME.svg, the main one first
};

// Of a dry run.
struct Estimate {
  std::int64_t host_bytes = 0;
  std::int64_t gpu_bytes = 0;  // on each
  std::optional<double> seconds;
};

struct LATENTSWEEP_API Result {
  std::filesystem::path folder;
  Status status;
  std::vector<StudyResult> studies;  // none after a dry run, or a shard of an unfinished sweep

  // Of this call alone.
  bool cancelled = false;
  std::int64_t trials_to_run = 0;
  std::int64_t trials_run = 0;
  std::int64_t failed_in_share = 0;
  std::optional<Estimate> estimate;
  std::shared_ptr<const void> temporary_folder;  // removes it

  // Here and below the study's name may be left out where there is only one.
  const StudyResult& study(const std::string& name = "") const;
  // From the folder, so it throws InputError once another sweep has replaced the study's tables.
  Table table(const std::string& name, const std::string& study = "") const;
};

// Training began, but a full disk, a lost GPU or a generator ended it. Finished trials are stored.
class LATENTSWEEP_API SweepError : public Error {
 public:
  SweepError(const std::string& what, Result result, std::exception_ptr cause);

  const Result& result() const { return *result_; }
  std::exception_ptr cause() const { return cause_; }

 private:
  std::shared_ptr<const Result> result_;
  std::exception_ptr cause_;
};

LATENTSWEEP_API Sweep read_spec(const std::filesystem::path& spec);

// Computes only what the folder lacks.
LATENTSWEEP_API Result run_sweep(const Sweep& sweep, const Monitor& monitor = {});

// Checks the input and records the sweep in "out", for other processes to `resume` by shards.
LATENTSWEEP_API Result plan_sweep(const Sweep& sweep, const Monitor& monitor = {});

// These are `run DIR`, `report DIR` and `status DIR`, with their options. A sweep that had a
// generator needs it again, and to resume also its function to cluster.
LATENTSWEEP_API Result resume(const std::filesystem::path& folder, const Options& options = {},
                              const Monitor& monitor = {},
                              const std::optional<Generator>& generator = {},
                              const ClusterFunction& cluster = {});
LATENTSWEEP_API Result report(const std::filesystem::path& folder, const Options& options = {},
                              const Monitor& monitor = {},
                              const std::optional<Generator>& generator = {});
LATENTSWEEP_API Status read_status(const std::filesystem::path& folder,
                                   const Options& options = {});

// The results that lie in a folder. It computes and writes nothing.
LATENTSWEEP_API Result load(const std::filesystem::path& folder);

LATENTSWEEP_API std::string version();

}  // namespace latentsweep
