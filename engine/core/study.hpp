// All that the scheduler, the tables and the report know of a study.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "engine/core/doubt.hpp"
#include "engine/core/figure.hpp"
#include "engine/core/options.hpp"
#include "engine/core/table.hpp"
#include "engine/numerics/arrays.hpp"
#include "kernels/backend.hpp"

namespace latentsweep::engine {

// A value of a table's column; the first alternative is an empty cell.
using Cell = std::variant<std::monostate, std::int64_t, double, std::string>;

struct GridPoint {
  std::vector<Cell> axes;  // one for each of `Study::axis_names`
  double cost = 0;         // one trial's rough time on one core, in seconds; only ratios matter
};

// What one trial needs while its batch runs.
struct Footprint {
  Index host_bytes = 0;
  Index device_bytes = 0;  // on the CPU this is the host's memory too
};

// All of a trial's random draws follow from this, so trial k sees the same data and the same noise
// at every grid point.
struct TrialId {
  std::uint64_t seed = 0;
  Index trial = 0;  // from 0
};

enum class TrialStatus { ok, not_converged, failed };

struct TrialResult {
  TrialStatus status = TrialStatus::ok;
  std::string message;                   // why it is not ok
  std::map<std::string, double> scores;  // finite, by column; one that does not apply is absent
  Arrays kept = {};                      // its model, and whatever else is stored with it
  TrialId id = {};                       // filled in by the host
  // Set where the trial comes from a store. `kept` then holds only what was added since.
  std::function<Arrays()> stored = {};

  // All its arrays. Listing stored ones is cheap: their values are read on demand.
  Arrays arrays() const {
    Arrays all = kept;
    if (stored) all.merge(stored());
    return all;
  }
};

// Told every fraction of a second how far a batch is, from 0 to 1, on the thread that called
// `Study::run`. It may throw, to stop the batch.
using ProgressCallback = std::function<void(double done)>;

// Where a long batch leaves its unfinished trials, to go on after a kill. It is used on the thread
// that called `Study::run`, and k is a trial's place in the batch.
class Snapshots {
 public:
  virtual ~Snapshots() = default;

  // Whether it is time to save every trial. Cheap, so ask as often as progress is reported.
  virtual bool due() = 0;
  // Trials saved at one `stage` may come back in any batch together, and others never do.
  virtual void save(Index k, Index stage, std::span<const std::byte> state) = 0;

  // Whether every trial of the batch was saved before, by this build on a device of this name.
  // Otherwise none was.
  virtual bool resuming() const = 0;
  virtual std::vector<std::byte> load(Index k) = 0;
};

struct CellTable {
  std::vector<std::string> header;
  std::vector<std::vector<Cell>> rows;
  // For a table that grows with the trials: makes the rows that follow `rows`, one at a time.
  using RowSink = std::function<void(const std::vector<Cell>& row)>;
  std::function<void(const RowSink&)> more_rows = {};
};

struct TrialPlace {
  Index point = 0;
  Index trial = 0;  // its `TrialId::trial`
};

// What a study makes of all its trials together.
struct Findings {
  std::vector<std::string> headline_scores;    // the few columns that the terminal shows
  std::vector<Curve> curves;                   // the main one first
  std::vector<std::string> notes;              // sentences: definitions and caveats
  std::vector<std::string> conclusion = {};    // the answer and how sure it is, in a few sentences
  std::optional<TrialPlace> recommended = {};  // the fit that `transform` uses by default
  CellTable summary_columns = {};              // more for summary.csv, with a row for each point
  std::map<std::string, CellTable> tables = {};  // more files: "embedding" is embedding.csv
  std::vector<Figure> figures = {};  // beside the curves; one with nothing to draw is passed over
};

// Built, with all its input checked, before anything trains. After that it is only read, from any
// number of threads.
//
// Cancelling the oneTBB task group in which it is created, runs or summarises makes that call end
// within a fraction of a second, with any exception or with a result that means nothing.
class Study {
 public:
  virtual ~Study() = default;

  // The options it was given, with the defaults that depend on the data filled in.
  virtual const Options& resolved_options() const = 0;
  // Sentences for the user before the run: what was assumed about the data, and warnings.
  virtual std::vector<std::string> remarks() const = 0;

  virtual std::vector<std::string> axis_names() const = 0;
  virtual std::vector<std::string> score_names() const = 0;
  virtual const std::vector<GridPoint>& grid() const = 0;
  // The resolved options, with the point's one value on every axis.
  virtual const Options& settings(Index point) const = 0;
  virtual Footprint footprint(Index point, const kernels::Backend& backend) const = 0;

  // The most trials that a batch on this device should have.
  virtual Index trials_per_batch(Index /*point*/, const kernels::Backend& backend) const {
    return backend.info().problems_per_batch;
  }
  // That of its fits, which decides where they run fastest.
  virtual kernels::Arithmetic arithmetic() const { return kernels::Arithmetic::float64; }

  // Trains and scores one batch at one grid point. A trial that fails does so alone. `snapshots`
  // may be null, and changes no result.
  virtual std::vector<TrialResult> run(Index point, std::span<const TrialId> trials,
                                       const kernels::Backend& backend,
                                       const ProgressCallback& progress,
                                       Snapshots* snapshots) const = 0;

  // `results[point]` holds that point's finished trials, in order; a sweep that stopped early lacks
  // some. Scores that compare trials are added to them here.
  virtual Findings summarise(std::span<std::vector<TrialResult>> results,
                             const kernels::Backend& backend) const = 0;
};

struct StudyKind {
  std::string name;  // the command, and the spec's table
  std::string description;
  std::vector<OptionSpec> options;
  // `data` is absent where no file was given. Throws InputError.
  std::function<std::unique_ptr<Study>(Options options, std::optional<Table> data)> create;
  std::vector<std::string> examples = {};  // for the help text: what follows the command
  bool several_files = false;              // whether the data may be more than one file
  // Places new rows with a stored trial: a row out for each row in. It gets the study's resolved
  // options, what the trial kept, and the features that the study was created with, in their order.
  // Throws InputError where the arrays are not such a model.
  std::function<CellTable(const Options& options, const Arrays& kept, Table data,
                          const kernels::Backend& backend)>
      transform = {};
  // Whether `create` and `transform` take NaN among the features, which offers --missing model.
  bool models_missing_cells = false;
  // The most memory that `create` takes beside the table, which is null for generated data. It
  // allocates nothing large itself, and throws InputError past a stated limit.
  std::function<Index(const Options& options, const Table* data)> creation_bytes = {};
  // Whether it learns from the order of the rows, which a clock among the features would give away.
  bool learns_from_order = false;
  // Its own check of a user's table, and of new rows for a model that kept these arrays.
  std::function<std::optional<Doubt>(const Options& options, const Table& data)> doubt = {};
  std::function<std::optional<Doubt>(const Options& options, const Arrays& kept, const Table& data)>
      doubt_new_rows = {};
};

// Every kind of study.
std::vector<StudyKind> study_kinds();

}  // namespace latentsweep::engine
