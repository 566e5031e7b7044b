#include <sys/resource.h>

#include <atomic>
#include <chrono>

#include "host/sweep/prepare.hpp"

namespace latentsweep::host {
namespace {

constexpr double kProbeSeconds = 1.5;
constexpr double kLongestProbeSeconds = 8;  // for trials that take long to set up

Index bytes_in_use() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return Index{1024} * usage.ru_maxrss;
}

std::optional<double> probe_seconds(const Scheduler& scheduler, const StopRequest& cancelled) {
  struct Mark {
    double seconds = 0;
    double done = 0;
  };
  const auto start = std::chrono::steady_clock::now();
  const auto seconds = [start] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  // The time to the first sign of progress is set-up, so the rate is taken from there.
  Mark first;
  Mark last;
  std::atomic<bool> enough = false;
  const auto stop = [&] { return enough || cancelled() || seconds() > kLongestProbeSeconds; };
  const auto note = [&](const Progress& progress) {
    if (stop() || progress.done <= last.done) return;
    last = {seconds(), progress.done};
    if (first.done == 0) first = last;
    enough = last.seconds - first.seconds >= kProbeSeconds;
  };
  run_until(stop, [&] {
    const auto outcome =
        scheduler.run(note, {.finished = [](std::size_t, Index, const engine::Trial&) {}});
    if (outcome.error) std::rethrow_exception(outcome.error);
  });
  if (last.done == 0) return std::nullopt;
  if (last.done == first.done) return last.seconds / last.done;
  return last.seconds + (1 - last.done) * (last.seconds - first.seconds) / (last.done - first.done);
}

}  // namespace

Estimate estimate_sweep(const std::vector<Job>& jobs, const std::vector<Work>& work,
                        const Devices& devices, Index memory, const StopRequest& stop) {
  const engine::Footprint peak = Scheduler(jobs, devices, memory, work).peak();
  Estimate estimate{peak.host_bytes + bytes_in_use() + result_bytes(jobs), peak.device_bytes, 0};
  // Studies apart, since their costs are not measured alike.
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    std::vector<Work> own = work;
    std::erase_if(own, [job](const Work& item) { return item.job != job; });
    if (own.empty() || !estimate.seconds) continue;
    const std::optional<double> seconds =
        probe_seconds(Scheduler(jobs, devices, memory, own), stop);
    estimate.seconds = seconds ? std::optional(*estimate.seconds + *seconds) : std::nullopt;
  }
  return estimate;
}

}  // namespace latentsweep::host
