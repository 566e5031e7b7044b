// The starts of a batch of mixtures, a block for each, in waves of bounded memory.
#include "kernels/cuda/batches.hpp"
#include "kernels/cuda/mixture_em.cuh"
#include "kernels/drivers/mixture_starts.hpp"

namespace latentsweep::kernels::cuda {
namespace {

constexpr Index kWaveBytes = Index{128} << 20;  // unless one start needs more
constexpr Index kWaveStartsPerMultiprocessor = 64;
// The multiply-adds of one multiprocessor in one launch. A display's watchdog allows 2 s, and the
// cards that are weakest in float64 do 2 a cycle.
constexpr Index kLaunchWork = Index{1} << 29;

// Each unfinished start goes on until it has spent `work`, and for at least a tile.
// Left to choose how many blocks share a multiprocessor, ptxas spills registers.
__global__ void __launch_bounds__(kMixtureThreads, 3)
    advance_starts(const MixtureJob* jobs, MixtureProgress* progress, Index work) {
  MixtureProgress own = progress[blockIdx.x];
  if (own.finished != 0) return;
  const BlockEm em(jobs[blockIdx.x]);
  while (work > 0 && own.finished == 0) work -= em.advance(own);
  if (threadIdx.x == 0) progress[blockIdx.x] = own;
}

struct Winner {
  Index problem;
  Index job;
  Index offset;  // in the gathered array, of its clusters and then its probabilities
};

__global__ void gather_partitions(const MixtureJob* jobs, const Winner* winners, double* gathered) {
  const Winner winner = winners[blockIdx.x];
  const MixtureJob job = jobs[winner.job];
  for (Index row = first_item(); row < job.shape.rows; row += item_stride()) {
    gathered[winner.offset + row] = job.clusters[row];
    gathered[winner.offset + job.shape.rows + row] = job.memory[job.probabilities_offset() + row];
  }
}

// Consecutive starts of one problem.
struct Slice {
  Index problem;
  Index first;
  Index count;
  MixtureJob job;  // without its addresses
};

struct Wave {
  std::vector<Slice> slices;
  Index starts = 0;
  Index coordinates = 0;
  Index clusters = 0;
  Index numbers = 0;
  Index shared_bytes = kBlockSumBytes;

  Index bytes() const {
    return (coordinates + numbers) * Index{sizeof(double)} + clusters * Index{sizeof(std::int32_t)};
  }
};

std::vector<Wave> plan_waves(const Card& card, std::span<const MixtureProblem> problems) {
  const Index most_starts = kWaveStartsPerMultiprocessor * card.multiprocessors;
  std::vector<Wave> waves;
  for (Index k = 0; k < std::ssize(problems); ++k) {
    const MixtureProblem& problem = problems[k];
    MixtureJob job{problem.shape, problem.ridge, true, nullptr, nullptr, nullptr};
    const Index shared_bytes = kBlockSumBytes + job.tile_numbers() * Index{sizeof(double)};
    job.tile_is_shared = shared_bytes <= card.shared_bytes;
    const Wave alone{{}, 1, std::ssize(problem.points), problem.shape.rows, job.numbers()};
    for (Index start = 0; start < problem.start_count(); ++start) {
      if (waves.empty() || waves.back().starts == most_starts ||
          waves.back().bytes() + alone.bytes() > kWaveBytes) {
        waves.emplace_back();
      }
      Wave& wave = waves.back();
      if (wave.slices.empty() || start == 0) {
        wave.slices.push_back({k, start, 0, job});
        wave.coordinates += alone.coordinates;
        if (job.tile_is_shared) wave.shared_bytes = std::max(wave.shared_bytes, shared_bytes);
      }
      ++wave.slices.back().count;
      ++wave.starts;
      wave.clusters += alone.clusters;
      wave.numbers += alone.numbers;
    }
  }
  return waves;
}

class WaveFit {
 public:
  WaveFit(const Stream& stream, std::span<const MixtureProblem> problems, const Wave& wave)
      : stream_(stream),
        problems_(problems),
        wave_(wave),
        points_(stream, wave.coordinates + 1),  // never empty
        clusters_(stream, wave.clusters),
        memory_(stream, wave.numbers),
        jobs_(stream, upload_problems()) {}

  // The host waits once for each launch, and once for the partitions.
  void run(std::span<MixtureResult> results) {
    memory_.zero();
    const std::vector<MixtureProgress> progress = finish_starts();
    std::vector<Winner> winners;
    Index job = 0;
    Index offset = 0;
    for (const Slice& slice : wave_.slices) {
      Index best = -1;
      for (Index start = slice.first; start < slice.first + slice.count; ++start, ++job) {
        if (record_start(problems_[slice.problem], start, progress[job].log_likelihood,
                         results[slice.problem])) {
          best = job;
        }
      }
      if (best < 0) continue;  // an earlier wave has it
      winners.push_back({slice.problem, best, offset});
      offset += 2 * slice.job.shape.rows;
    }
    if (!winners.empty()) read_partitions(winners, offset, results);
  }

 private:
  std::vector<MixtureJob> upload_problems() {
    std::vector<MixtureJob> jobs;
    std::vector<double> points;
    Index clusters = 0;
    Index numbers = 0;
    for (const Slice& slice : wave_.slices) {
      const MixtureProblem& problem = problems_[slice.problem];
      const Index rows = problem.shape.rows;
      clusters_.upload(problem.starts.subspan(slice.first * rows, slice.count * rows), clusters);
      MixtureJob job = slice.job;
      job.points = points_.data() + points.size();
      points.insert(points.end(), problem.points.begin(), problem.points.end());
      for (Index k = 0; k < slice.count; ++k, clusters += rows, numbers += job.numbers()) {
        job.clusters = clusters_.data() + clusters;
        job.memory = memory_.data() + numbers;
        jobs.push_back(job);
      }
    }
    if (!points.empty()) points_.upload(points);
    return jobs;
  }

  std::vector<MixtureProgress> finish_starts() const {
    DeviceArray<MixtureProgress> progress(stream_, wave_.starts);
    progress.zero();
    std::vector<MixtureProgress> known;
    for (Index running = wave_.starts; running > 0;) {
      launch(stream_, advance_starts, {dim3(wave_.starts), kMixtureThreads, wave_.shared_bytes},
             jobs_.data(), progress.data(),
             kLaunchWork / divide_up(running, stream_.card().multiprocessors));
      known = progress.download();
      running = std::ranges::count(known, 0, &MixtureProgress::finished);
    }
    return known;
  }

  void read_partitions(const std::vector<Winner>& winners, Index numbers,
                       std::span<MixtureResult> results) const {
    const DeviceArray<Winner> list(stream_, winners);
    const DeviceArray<double> gathered(stream_, numbers);
    launch(stream_, gather_partitions, over_items(list.size(), numbers / (2 * list.size())),
           jobs_.data(), list.data(), gathered.data());
    const std::vector<double> values = gathered.download();
    for (const Winner& winner : winners) {
      const Index rows = problems_[winner.problem].shape.rows;
      const double* first = &values[winner.offset];
      results[winner.problem].partition = {{first, first + rows}, {first + rows, first + 2 * rows}};
    }
  }

  const Stream& stream_;
  std::span<const MixtureProblem> problems_;
  const Wave& wave_;
  DeviceArray<double> points_;
  DeviceArray<std::int32_t> clusters_;
  DeviceArray<double> memory_;
  DeviceArray<MixtureJob> jobs_;
};

}  // namespace

std::vector<MixtureResult> fit_mixtures(const Card& card,
                                        std::span<const MixtureProblem> problems) {
  std::vector<MixtureResult> results(problems.size());
  if (problems.empty()) return results;
  const Stream stream(card);
  for (const Wave& wave : plan_waves(card, problems)) WaveFit(stream, problems, wave).run(results);
  return results;
}

}  // namespace latentsweep::kernels::cuda
