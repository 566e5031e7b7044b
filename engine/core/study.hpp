// All that the scheduler knows of a study.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/core/trial.hpp"
#include "kernels/backend.hpp"

namespace latentsweep::engine {

// What one trial needs while its batch runs.
struct Footprint {
  Index host_bytes = 0;
  Index device_bytes = 0;  // on the CPU this is the host's memory too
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

// A study is made from its data and the complete settings of each grid point, and beside these
// members has an `answer`, which reads all its trials. It is only read, from any number of threads.
//
// Cancelling the oneTBB task group in which it is created, runs or answers makes that call end
// within a fraction of a second, with any exception or with a result that means nothing.
class Study {
 public:
  virtual ~Study() = default;

  virtual std::vector<std::string> score_names() const = 0;

  // One trial's rough time on one core, in seconds. Only ratios matter.
  virtual double cost(Index point) const = 0;

  virtual Footprint footprint(Index point, const kernels::Backend& backend) const = 0;

  // The most trials that a batch on this device should have.
  virtual Index trials_per_batch(Index /*point*/, const kernels::Backend& backend) const {
    return backend.info().problems_per_batch;
  }

  // That of its fits, which decides where they run fastest.
  virtual kernels::Arithmetic arithmetic() const { return kernels::Arithmetic::float64; }

  // Trains and scores one batch at one grid point. A trial that fails does so alone. `snapshots`
  // may be null, and changes no result.
  virtual std::vector<Trial> run(Index point, std::span<const TrialId> trials,
                                 const kernels::Backend& backend, const ProgressCallback& progress,
                                 Snapshots* snapshots) const = 0;
};

}  // namespace latentsweep::engine
