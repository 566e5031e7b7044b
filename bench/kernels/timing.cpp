#include <algorithm>

#include "bench/kernels/workloads.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::bench {
namespace {

using namespace kernels;

// The seconds of one repeat in each of several samples, in rising order. All of the work uses up
// `seconds`, even where only a part of it is timed.
std::vector<double> sample(Timer& timer, const Repeat& repeat, double seconds, Part part) {
  constexpr double kSamples = 11;
  constexpr std::size_t kFewestSamples = 3;
  Index repeats = 1;
  double in_part = 0;
  const auto work = [&] { repeat(repeats); };
  const auto take = [&] {
    if (part == Part::none) return in_part = timer.seconds(work);
    return timer.seconds([&] { in_part = timer.seconds_in(part, work); });
  };
  take();  // pays for loading code and for first allocations
  while (take() < 0.7 * seconds / kSamples) repeats *= 2;

  std::vector<double> samples;
  for (double spent = 0; spent < seconds || samples.size() < kFewestSamples;) {
    spent += take();
    samples.push_back(in_part / repeats);
  }
  std::ranges::sort(samples);
  return samples;
}

}  // namespace

Timing measure(const Workload& work, Index trials, const Backend& backend, Timer& timer,
               double seconds) {
  work.check({backend, *open_reference()}, trials);
  const std::vector<double> samples = sample(timer, work.start(trials), seconds, work.part);
  const auto quantile = [&](double share) {
    const double place = share * (samples.size() - 1);
    return std::lerp(samples[std::floor(place)], samples[std::ceil(place)], std::fmod(place, 1));
  };
  return {quantile(0.5) / trials, (quantile(0.75) - quantile(0.25)) / quantile(0.5)};
}

Peaks measure_peaks(Timer& timer, Index free_bytes, double seconds) {
  // From the best sample, since whatever else the machine does can only slow one down.
  const auto rate = [&](double amount, const Repeat& repeat) {
    constexpr double kLongest = 0.5;
    return 1e-9 * amount / sample(timer, repeat, std::min(seconds, kLongest), Part::none).front();
  };
  const auto gflops = [&](Arithmetic kind) {
    return rate(timer.multiply_adds(kind, 1), [&](Index n) { timer.multiply_adds(kind, n); });
  };
  // A copy reads and writes each byte. It is too large for the caches, where the memory has room.
  const Index bytes = std::min(Index{256} << 20, free_bytes / 4);
  return {gflops(Arithmetic::float32), gflops(Arithmetic::float64),
          rate(2.0 * bytes, timer.copier(bytes))};
}

}  // namespace latentsweep::bench
