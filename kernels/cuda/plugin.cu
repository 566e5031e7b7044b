// The plug-in's entry point: finds the cards and opens one as a back end.
#include "kernels/cuda/plugin.hpp"

#include <algorithm>
#include <utility>

#include "kernels/cuda/batches.hpp"
#include "kernels/cuda/contrastive_pass.hpp"
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/timer.hpp"

namespace latentsweep::kernels::cuda {
namespace {

// Enough for every kernel to fill the card several times over.
constexpr Index kProblemsPerMultiprocessor = 8;
// A stream for each width of a sweep. The driver has as many hardware queues by default.
constexpr Index kConcurrentBatches = 8;

// Never launched: asking for its attributes shows whether this build has code for a card.
__global__ void empty_kernel() {}

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int ordinal)
      : card_(Card::open(ordinal)),
        capability_("compute capability " + std::to_string(card_.major) + "." +
                    std::to_string(card_.minor)) {
    cudaFuncAttributes attributes{};
    card_.check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(&empty_kernel)),
                ("loading code for " + capability_).c_str());
    // Code for an older card, which the driver compiles for this one, lacks them.
    card_.tf32_kernels = attributes.ptxVersion >= 80;
    // A multiprocessor has 64 float32 lanes up to compute capability 8.0, and 128 since.
    const int lanes = std::pair(card_.major, card_.minor) <= std::pair(8, 0) ? 64 : 128;
    const double gigahertz = 1e-6 * attribute(cudaDevAttrClockRate);
    float64_gflops_ = 2 * gigahertz * lanes * card_.multiprocessors / float64_slowdown();
  }

  DeviceInfo info() const override {
    return {.name = card_.name,
            .detail = capability_,
            .memory_bytes = card_.free_bytes(),
            .problems_per_batch = kProblemsPerMultiprocessor * card_.multiprocessors,
            .concurrent_batches = kConcurrentBatches,
            .float64_gflops = float64_gflops_};
  }

  int float64_slowdown() const { return attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio); }

  // Whole waves of the fused kernel's blocks, since a partial one takes as long as a full one.
  Index contrastive_capacity(const ContrastiveShape& shape, Precision precision) const override {
    const Index wave = std::max<Index>(fused_resident_trials(card_, shape, precision), 1);
    return std::max<Index>(kProblemsPerMultiprocessor / wave, 1) * wave * card_.multiprocessors;
  }

  std::unique_ptr<ContrastiveBatch> contrastive(
      const ContrastiveShape& shape, const TrainingPlan& plan,
      std::span<const ContrastiveProblem> problems) const override {
    return make_contrastive_batch(card_, shape, plan, problems);
  }

  std::unique_ptr<GplvmBatch> gplvm(const GplvmShape& shape, const ObservedCells& cells,
                                    std::span<const GplvmProblem> problems) const override {
    return make_gplvm_batch(card_, shape, cells, problems);
  }

  std::vector<ProbeResult> probe(const ProbeShape& shape, std::span<const double> steps,
                                 std::span<const ProbeProblem> problems) const override {
    return run_probes(card_, shape, steps, problems);
  }

  std::vector<MixtureResult> mixtures(std::span<const MixtureProblem> problems) const override {
    return fit_mixtures(card_, problems);
  }

  void forward(const ForwardProblem& problem, std::span<double> y) const override {
    run_forward(card_, problem, y);
  }

  void place(const PlacementProblem& problem, const PlacedRows& placed) const override {
    place_rows(card_, problem, placed);
  }

  Index probe_bytes(const ProbeShape& shape, Index steps) const override {
    return probe_problem_bytes(shape, steps);
  }

  Index contrastive_bytes(const ContrastiveShape& shape, const TrainingPlan& plan,
                          Index rows) const override {
    return contrastive_problem_bytes(card_, shape, plan, rows);
  }

  Index gplvm_bytes(const GplvmShape& shape, Index patterns) const override {
    return gplvm_problem_bytes(shape, patterns);
  }

  std::shared_ptr<Timer> timer() const override { return make_timer(card_); }

 private:
  int attribute(cudaDeviceAttr which) const {
    int value = 0;
    card_.check(cudaDeviceGetAttribute(&value, which, card_.ordinal),
                "reading the card's properties");
    return value;
  }

  Card card_;
  std::string capability_;
  double float64_gflops_ = 0;
};

int count_cards() {
  int count = 0;  // left unwritten on failure
  cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count == 0) status = cudaErrorNoDevice;
  if (status != cudaSuccess) {
    throw DeviceError(std::string(cudaGetErrorString(status)) + ".\n  " + remedy_for(status));
  }
  return count;
}

CudaDevices find_cards() {
  CudaDevices devices;
  const int count = count_cards();
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    try {
      const CudaBackend backend(ordinal);
      devices.usable.push_back({ordinal, backend.info(), backend.float64_slowdown()});
    } catch (const DeviceError& error) {
      devices.problem += (devices.problem.empty() ? "" : "\n") + std::string(error.what());
    }
  }
  if (!devices.usable.empty()) devices.problem.clear();
  return devices;
}

std::shared_ptr<Backend> open_card(int ordinal) {
  const int count = count_cards();
  if (ordinal < 0 || ordinal >= count) {
    throw DeviceError("there is no cuda:" + std::to_string(ordinal) + "; the last card is cuda:" +
                      std::to_string(count - 1) + ".\n  `latentsweep devices` lists the GPUs.");
  }
  return std::make_shared<CudaBackend>(ordinal);
}

constexpr Plugin kPlugin{find_cards, open_card};

}  // namespace
}  // namespace latentsweep::kernels::cuda

const latentsweep::kernels::cuda::Plugin* latentsweep_cuda_plugin() {
  return &latentsweep::kernels::cuda::kPlugin;
}
