// The host's side of a GPLVM batch: owns the card's memory, and queues the stages in order.
#include <algorithm>
#include <numeric>
#include <optional>
#include <tuple>

#include "kernels/cuda/batches.hpp"
#include "kernels/cuda/bulk.hpp"
#include "kernels/cuda/gplvm_work.hpp"
#include "kernels/cuda/graph.hpp"
#include "kernels/cuda/timer.hpp"
#include "kernels/shared/packing.hpp"

namespace latentsweep::kernels::cuda {
namespace {

// The host reads the stop flags this often, and gives the first slots to the problems still
// running.
constexpr Index kEvaluationsPerWait = 32;

std::vector<double> part(const std::vector<double>& values, Index first, Index count) {
  return {values.begin() + first, values.begin() + first + count};
}

class CudaGplvmBatch final : public GplvmBatch {
 public:
  CudaGplvmBatch(const Card& card, const GplvmShape& shape, const ObservedCells& cells,
                 std::span<const GplvmProblem> problems)
      : stream_(card),
        problems_(std::ssize(problems)),
        size_(shape.parameter_count()),
        states_(problems_),
        observed_(stream_, cells.observed),
        first_column_(stream_, cells.first_column),
        failures_(stream_, problems_ * (1 + cells.patterns())),
        work_(allocate_work(shape, cells)),
        algebra_(stream_, work_, cells) {
    std::vector<ProblemConstants> constants;
    for (Index k = 0; k < problems_; ++k) {
      const std::span<const double> y = problems[k].y;
      constants.push_back({problems[k].jitter, std::inner_product(y.begin(), y.end(), y.begin(),
                                                                  problems[k].hidden_squares)});
      stream_.copy(work_.all_y[k], y.data(), y.size_bytes(), cudaMemcpyHostToDevice);
      best_.upload(problems[k].parameters, k * size_);
    }
    stream_.copy(trial_.data(), best_.data(), best_.size() * sizeof(double),
                 cudaMemcpyDeviceToDevice);
    constants_.upload(constants);
    failures_.zero();  // initcheck does not see what cuSOLVER writes
    vectors_.zero();   // `save` copies the history before it is full
    start_lbfgs(stream_, shape, best_, vectors_.data());
    stream_.synchronise();
  }

  std::vector<PsiStatistics> psi() override {
    if (problems_ == 0) return {};
    stream_.activate();
    compute_psi(stream_, work_);
    const GplvmShape& shape = work_.shape;
    const std::vector<double> psi1 = download(work_.psi1);
    const std::vector<double> psi2 = download(work_.a);
    std::vector<PsiStatistics> results(problems_);
    for (Index k = 0; k < problems_; ++k) {
      const double variance = best()[k * size_ + shape.kernel_variance_offset()];
      for (const double rows : pattern_rows_) results[k].psi0.push_back(rows * variance);
      results[k].psi1 = part(psi1, k * work_.psi1.stride, work_.psi1.stride);
      results[k].psi2 = part(psi2, k * work_.a.stride, work_.patterns * work_.square());
    }
    return results;
  }

  std::vector<ElboValue> elbo() override {
    if (problems_ == 0) return {};
    stream_.activate();
    evaluate(work_);
    return download_values();
  }

  std::vector<ElboValue> elbo_with_psi(std::vector<PsiStatistics>& statistics) override {
    statistics = psi();
    if (problems_ == 0) return {};
    algebra_.run(work_);
    compute_gradient(stream_, work_);
    return download_values();
  }

  std::vector<std::byte> save(Index problem) override {
    const LbfgsState& state = states_.at(problem);
    stream_.activate();
    const auto own = [&](const DeviceArray<double>& array) {
      const Index count = array.size() / problems_;
      return stream_.download(array.data() + problem * count, count);
    };
    return pack(state, own(best_), own(trial_), own(vectors_));
  }

  void restore(Index problem, std::span<const std::byte> saved) override {
    saved = unpack_front(saved, states_.at(problem));
    stream_.activate();
    device_states_.upload({&states_[problem], 1}, problem);
    for (DeviceArray<double>* array : {&best_, &trial_, &vectors_}) {
      std::vector<double> own(array->size() / problems_);
      saved = unpack_front(saved, std::span(own));
      array->upload(own, problem * std::ssize(own));
    }
    if (!saved.empty()) throw SnapshotMismatch();
    downloaded_best_.clear();
  }

  std::vector<double> parameters(Index problem) override {
    if (problem < 0 || problem >= problems_)
      throw std::out_of_range("no such problem in the batch");
    stream_.activate();
    return part(best(), problem * size_, size_);
  }

  std::vector<LbfgsState> optimise(Index evaluations, LbfgsLimit limit) override {
    stream_.activate();
    downloaded_best_.clear();
    GplvmWork work = work_;
    work.all_parameters = {trial_.data(), size_};
    work.states = device_states_.data();
    work.running = running_.data();
    for (Index done = 0; done < evaluations; done += kEvaluationsPerWait) {
      work.slots = compact();
      if (work.slots == 0) break;
      const auto rounds = [&](const LbfgsState& state) {
        return state.status == LbfgsStatus::running && state.rounds(limit);
      };
      work.split = complete_ && work.plain != 0 && std::ranges::any_of(states_, rounds) ? 1 : 0;
      queue_steps(work, limit, std::min(kEvaluationsPerWait, evaluations - done));
      states_ = device_states_.download();
    }
    return states_;
  }

 private:
  // Set to evaluate every problem at its best parameters.
  GplvmWork allocate_work(const GplvmShape& shape, const ObservedCells& cells) {
    GplvmWork work(shape, cells.patterns());
    work.slots = problems_;
    for (Index g = 0; g < work.patterns; ++g) {
      const auto first = cells.observed.begin() + g * shape.rows;
      pattern_rows_.push_back(std::accumulate(first, first + shape.rows, 0.0));
      work.cells += pattern_rows_[g] * (cells.first_column[g + 1] - cells.first_column[g]);
    }
    complete_ = pattern_rows_[0] == shape.rows;
    work.hidden_columns = cells.hidden_columns;
    work.cells += pattern_rows_[0] * cells.hidden_columns;
    work.observed = observed_.data();
    work.first_column = first_column_.data();
    work.all_constants = constants_.data();
    work.all_parameters = {best_.data(), size_};
    work.values = values_.data();
    if (work.step_parts > 1) work.records = records_.emplace(stream_, problems_).data();
    work.failures = failures_.data();
    work.lay_out([&](Index count) {
      return PerProblem{scratch_.emplace_back(stream_, problems_ * count).data(), count};
    });
    return work;
  }

  void evaluate(const GplvmWork& work) const {
    timed(stream_, Part::elbo, [&] {
      timed(stream_, Part::psi, [&] { compute_psi(stream_, work); });
      timed(stream_, Part::algebra, [&] { algebra_.run(work); });
      timed(stream_, Part::psi_gradient, [&] { compute_gradient(stream_, work); });
    });
  }

  void queue_steps(const GplvmWork& work, const LbfgsLimit& limit, Index count) {
    const auto step = [&] {
      evaluate(work);
      advance_lbfgs(stream_, work, device_states_.data(),
                    {vectors_.data(), LbfgsVectors::count() * size_}, work_.all_parameters, limit);
    };
    if (!algebra_.is_one_kernel() || timing_parts()) {
      for (Index k = 0; k < count; ++k) step();
      return;
    }
    const GraphKey key(work.slots, work.split, limit.iterations, limit.cap, limit.material_gain,
                       limit.rounded);
    if (!graph_ || graph_->first != key) graph_.emplace(key, Graph(stream_, step));
    for (Index k = 0; k < count; ++k) graph_->second.launch();
  }

  // Lists the running problems on the card, and returns how many there are.
  Index compact() {
    std::vector<Index> running;
    for (Index k = 0; k < problems_; ++k) {
      if (states_[k].status == LbfgsStatus::running) running.push_back(k);
    }
    if (running != listed_) running_.upload(running);
    listed_ = std::move(running);
    return std::ssize(listed_);
  }

  std::vector<double> download(PerProblem array) const {
    return stream_.download(array.data, problems_ * array.stride);
  }

  std::vector<ElboValue> download_values() {
    const std::vector<double> gradients = download(work_.gradient);
    std::vector<ElboValue> results;
    for (const BoundValue& value : values_.download()) {
      results.push_back(
          {value.elbo, value.kl, part(gradients, std::ssize(results) * size_, size_)});
    }
    return results;
  }

  const std::vector<double>& best() {
    if (downloaded_best_.empty()) downloaded_best_ = best_.download();
    return downloaded_best_;
  }

  Stream stream_;
  Index problems_;
  Index size_;  // of a problem's parameters
  std::vector<LbfgsState> states_;
  std::vector<Index> listed_;
  std::vector<double> pattern_rows_;
  bool complete_ = false;
  std::vector<double> downloaded_best_;

  // `gplvm_problem_bytes` counts these.
  DeviceArray<std::uint8_t> observed_;
  DeviceArray<Index> first_column_;
  DeviceArray<int> failures_;
  DeviceArray<ProblemConstants> constants_{stream_, problems_};
  DeviceArray<BoundValue> values_{stream_, problems_};
  DeviceArray<LbfgsState> device_states_{stream_, states_};
  DeviceArray<double> best_{stream_, size_* problems_};
  DeviceArray<double> trial_{stream_, best_.size()};
  DeviceArray<Index> running_{stream_, problems_};
  DeviceArray<double> vectors_{stream_, best_.size() * LbfgsVectors::count()};
  std::optional<DeviceArray<StepRecord>> records_;
  std::vector<DeviceArray<double>> scratch_;
  GplvmWork work_;
  BoundAlgebra algebra_;
  using GraphKey = std::tuple<Index, Index, Index, Index, double, bool>;  // all that it freezes
  std::optional<std::pair<GraphKey, Graph>> graph_;
};

}  // namespace

GplvmWork::GplvmWork(const GplvmShape& sizes, Index pattern_count)
    : shape(sizes),
      patterns(pattern_count),
      plain(patterns == 1 && shape.latents <= kLargeChunk ? 1 : 0),
      chunk(kUsualChunk),
      tiles(divide_up(shape.rows, kTileRows)) {
  if (plain != 0 && shape.latents <= kSmallChunk) chunk = kSmallChunk;
  if (plain != 0 && shape.latents > kUsualChunk) chunk = kLargeChunk;
  padded_latents = round_up(shape.latents, chunk);
  pairs = round_up(pair(shape.inducing - 1, shape.inducing - 1) + 1, kStrip);

  // Enough slabs for one problem to fill a card, each long enough to repay writing its sums.
  constexpr Index kPairsInFlight = Index{1} << 19;
  constexpr Index kShortSlab = 256;
  constexpr Index kLongSlab = 8192;
  const Index wanted = divide_up(kPairsInFlight, pairs * divide_up(patterns, chunk));
  slabs = divide_up(shape.rows, std::clamp(shape.rows / wanted, kShortSlab, kLongSlab));
  slab_rows = divide_up(shape.rows, slabs);

  // Below four parts, the launches of a split step would cost more than they save.
  constexpr Index kPartSize = 8192;
  step_parts = std::min<Index>(shape.parameter_count() / kPartSize, StepRecord::kMostParts);
  if (step_parts < 4) step_parts = 1;
}

std::unique_ptr<GplvmBatch> make_gplvm_batch(const Card& card, const GplvmShape& shape,
                                             const ObservedCells& cells,
                                             std::span<const GplvmProblem> problems) {
  return std::make_unique<CudaGplvmBatch>(card, shape, cells, problems);
}

Index gplvm_problem_bytes(const GplvmShape& shape, Index patterns) {
  Index numbers = (2 + LbfgsVectors::count()) * shape.parameter_count();
  GplvmWork work(shape, patterns);
  work.lay_out([&](Index count) {
    numbers += count;
    return PerProblem{};
  });
  return numbers * Index{sizeof(double)} + patterns * shape.rows +
         (patterns + 1) * Index{sizeof(Index) + sizeof(int)} +
         Index{sizeof(ProblemConstants) + sizeof(BoundValue) + sizeof(LbfgsState) + sizeof(Index)} +
         (work.step_parts > 1 ? Index{sizeof(StepRecord)} : 0) +
         BoundAlgebra::bytes(shape, patterns);
}

}  // namespace latentsweep::kernels::cuda
