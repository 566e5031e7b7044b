// A device that runs the kernels. The engine sees nothing else of it.
#pragma once

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/contrastive.hpp"
#include "kernels/forward.hpp"
#include "kernels/gplvm.hpp"
#include "kernels/placement.hpp"
#include "kernels/probes.hpp"

namespace latentsweep::kernels {

// The device is absent, out of memory or broken. The text gives the cause and the remedy.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The device still works, and a smaller batch may fit.
class DeviceMemoryError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

class Timer;
struct MixtureProblem;
struct MixtureResult;

// Networks train in float32. The other kernels are float64.
enum class Arithmetic { float32, float64 };

struct DeviceInfo {
  std::string name;    // as results name it: "cpu", "emulated" or the card's name
  std::string detail;  // for people: instruction set, or compute capability
  // Free memory of a device that has its own; 0 where batches live in the host's memory.
  Index memory_bytes = 0;
  // How to keep the device busy: batches of at most this many problems ...
  Index problems_per_batch = 1;
  // ... and this many of them at once, where 0 means one for each host thread.
  Index concurrent_batches = 0;
  // What float64 kernels can reach on the whole card, or on each thread of a CPU. It follows from
  // the hardware's attributes and not from a clock, so that a choice of device repeats.
  double float64_gflops = 0;
};

// Safe to use from several threads. A problem's results never depend on the thread count, nor, on a
// CPU, on the other problems of its batch.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual DeviceInfo info() const = 0;

  virtual std::unique_ptr<ContrastiveBatch> contrastive(
      const ContrastiveShape& shape, const TrainingPlan& plan,
      std::span<const ContrastiveProblem> problems) const = 0;

  virtual std::unique_ptr<GplvmBatch> gplvm(const GplvmShape& shape, const ObservedCells& cells,
                                            std::span<const GplvmProblem> problems) const = 0;

  virtual std::vector<ProbeResult> probe(const ProbeShape& shape, std::span<const double> steps,
                                         std::span<const ProbeProblem> problems) const = 0;

  // See mixture.hpp. A device takes the starts in groups, so its memory does not limit the batch.
  virtual std::vector<MixtureResult> mixtures(std::span<const MixtureProblem> problems) const = 0;

  // In these two a row's result depends on no other row, and scratch memory does not grow with the
  // number of rows. `y` is rows × outputs.
  virtual void forward(const ForwardProblem& problem, std::span<double> y) const = 0;
  virtual void place(const PlacementProblem& problem, const PlacedRows& placed) const = 0;

  // The most that a batch allocates on the device for each problem. `rows` counts the training rows
  // and the largest set evaluated.
  virtual Index contrastive_bytes(const ContrastiveShape& shape, const TrainingPlan& plan,
                                  Index rows) const = 0;
  virtual Index gplvm_bytes(const GplvmShape& shape, Index patterns) const = 0;
  virtual Index probe_bytes(const ProbeShape& shape, Index steps) const = 0;

  // `problems_per_batch` for networks of this shape, of which a card may hold more or fewer at
  // once.
  virtual Index contrastive_capacity(const ContrastiveShape& /*shape*/,
                                     Precision /*precision*/) const {
    return info().problems_per_batch;
  }

  // For benchmarks (timer.hpp). Null where the back end is not worth timing.
  virtual std::shared_ptr<Timer> timer() const { return nullptr; }
};

}  // namespace latentsweep::kernels
