#include "host/bench/bench.hpp"

#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <algorithm>

#include "engine/core/errors.hpp"
#include "host/bench/record.hpp"
#include "host/bench/workloads.hpp"
#include "host/selftest/case_text.hpp"
#include "host/sweep/machine.hpp"
#include "host/text/files.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"
#include "kernels/devices.hpp"
#include "kernels/shared/names.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;
using kernels::Arithmetic;
using kernels::Part;

kernels::GplvmShape parse_shape(const std::string& text, const std::string& place) {
  constexpr Index kLargest[] = {100'000'000, 100'000, 1024, 16384};
  const std::vector<std::string> fields = split(text, 'x');
  Index sizes[std::size(kLargest)] = {};
  for (std::size_t i = 0; i < std::size(sizes); ++i) {
    if (fields.size() == std::size(sizes)) {
      sizes[i] = to_index(fields[i]).value_or(0);
      if (sizes[i] >= 1 && sizes[i] <= kLargest[i]) continue;
    }
    throw InputError(
        fmt::format("{}: {} is not a shape.", place, in_quotes(text)),
        fmt::format("Write rows x columns x latents x inducing points, as in 437x48x10x50, from "
                    "1x1x1x1 to {}.",
                    shape_text({kLargest[0], kLargest[1], kLargest[2], kLargest[3]})));
  }
  return {sizes[0], sizes[1], sizes[2], sizes[3]};
}

WorkloadSizes sizes_of(const engine::Options& options, bool on_cpu) {
  WorkloadSizes sizes{options.list<Index>("widths"), {}, options.get<Index>("batch")};
  for (const std::string& text : options.list<std::string>("shapes")) {
    sizes.shapes.push_back(parse_shape(text, "--shapes"));
  }
  // A CPU computes in float32 whatever is allowed, and its results should say so.
  if (!on_cpu) sizes.precision = kernels::precision_named(options.get<std::string>("precision"));
  return sizes;
}

std::shared_ptr<kernels::Backend> open_device(const engine::Options& options) {
  const auto device = options.get<std::string>("device");
  const DeviceChoice choice = parse_device(device, "--device");
  if (choice.ordinals.size() > 1) {
    throw InputError(fmt::format("--device {} names several cards, but bench times one.", device),
                     "Run it once for each card.");
  }
  if (!options.has("instruction_set")) {
    const OpenDevices open = open_devices(device, Arithmetic::float32);
    // Where auto would keep float64 work from a card, it is still the card that is to be timed.
    if (open.option == "auto") return open_devices("cuda", Arithmetic::float32).devices.front();
    return open.devices.front();
  }
  if (choice.type == DeviceChoice::Type::cuda) {
    throw InputError(fmt::format("--instruction-set is for the CPU, but --device is {}.", device),
                     "Leave one of them out.");
  }
  return kernels::open_cpu(options.get<std::string>("instruction_set"));
}

// By default enough to fill the device, as far as they fit in half of each memory.
Index trial_count(const engine::Options& options, const std::string& title, const Workload& work,
                  const kernels::DeviceInfo& device) {
  const bool on_cpu = device.memory_bytes == 0;
  Index most = memory_budget(options) / (work.host_bytes + (on_cpu ? work.device_bytes : 0));
  if (!on_cpu) most = std::min(most, device.memory_bytes / work.device_bytes);
  const Index filling = on_cpu ? tbb::this_task_arena::max_concurrency()
                               : work.capacity.value_or(device.problems_per_batch);
  const Index trials = options.has("trials") ? options.get<Index>("trials")
                                             : std::clamp<Index>(most / 2, 1, filling);
  if (trials <= most) return trials;
  throw InputError(
      fmt::format("{}: the free memory holds {}, not {}.", title, counted(most, "trial"), trials),
      "Lower --trials, or choose a smaller case.");
}

// The seconds of one repeat in each of several samples, in rising order. All of the work uses up
// `seconds`, even where only a part of it is timed.
std::vector<double> sample(kernels::Timer& timer, const Repeat& repeat, double seconds,
                           Part part = Part::none) {
  constexpr double kSamples = 11;
  constexpr std::size_t kFewestSamples = 3;
  const double sample_seconds = seconds / kSamples;
  Index repeats = 1;
  double in_part = 0;
  const auto work = [&] { repeat(repeats); };
  const auto take = [&] {
    if (part == Part::none) return in_part = timer.seconds(work);
    return timer.seconds([&] { in_part = timer.seconds_in(part, work); });
  };
  take();  // pays for loading code and for first allocations
  while (take() < 0.7 * sample_seconds) repeats *= 2;

  std::vector<double> samples;
  for (double spent = 0; spent < seconds || samples.size() < kFewestSamples;) {
    spent += take();
    samples.push_back(in_part / repeats);
  }
  std::ranges::sort(samples);
  return samples;
}

double quantile(const std::vector<double>& sorted, double share) {
  const double place = share * (sorted.size() - 1);
  return std::lerp(sorted[std::floor(place)], sorted[std::ceil(place)], place - std::floor(place));
}

// The best sample, since whatever else the machine does can only slow one down.
double best_seconds(kernels::Timer& timer, const Repeat& repeat, double seconds) {
  constexpr double kLongest = 0.5;
  return sample(timer, repeat, std::min(seconds, kLongest)).front();
}

double peak_gflops(kernels::Timer& timer, Arithmetic arithmetic, double seconds) {
  const Repeat rounds = [&](Index count) { timer.multiply_adds(arithmetic, count); };
  return 1e-9 * timer.multiply_adds(arithmetic, 1) / best_seconds(timer, rounds, seconds);
}

// A copy reads and writes each byte. It is too large for the caches, where the memory has room.
double peak_gbytes_per_second(kernels::Timer& timer, Index free_bytes, double seconds) {
  const Index bytes = std::min(Index{256} << 20, free_bytes / 4);
  return 2e-9 * bytes / best_seconds(timer, timer.copier(bytes), seconds);
}

struct PlannedCase {
  std::string family;
  Workload work;
  Index trials = 0;
};

BenchResult measure(const PlannedCase& planned, kernels::Timer& timer, double seconds,
                    const BenchRecord& record) {
  const auto& [family, work, trials] = planned;
  std::vector<double> samples;
  try {
    work.check(*kernels::open_reference(), trials);
    samples = sample(timer, work.start(trials), seconds, work.part);
  } catch (const Mismatch& mismatch) {
    throw Mismatch(fmt::format("{} {} is wrong on {}, so it has no time:\n  {}", family, work.name,
                               record.device.name, mismatch.what()));
  }
  const double median = quantile(samples, 0.5);
  const double each = median / trials;
  const double gflops = 1e-9 * work.operations / each;
  const bool single = work.arithmetic == Arithmetic::float32;
  return {.kernel = family,
          .name = work.name,
          .trials = trials,
          .precision = work.precision,
          .microseconds = 1e6 * each,
          .spread = (quantile(samples, 0.75) - quantile(samples, 0.25)) / median,
          .gflops = gflops,
          .gbytes_per_second = 1e-9 * work.least_bytes / each,
          .peak_share = gflops / (single ? record.float32_gflops : record.float64_gflops)};
}

}  // namespace

OptionTable bench_options() {
  using enum engine::OptionType;
  std::string families;
  for (const std::string& name : family_names()) families += (families.empty() ? "" : ",") + name;
  Option threads = *find_option(sweep_options(), "threads");
  threads.scope = Scope::study;
  return {
      {{.key = "device",
        .placeholder = "DEVICE",
        .help = "auto, cpu, cuda for the first card, or one card as in cuda:2",
        .fallback = "auto"},
       Scope::study,
       false,
       parse_device},
      threads,
      {{.key = "kernels",
        .list = true,
        .help = "The families to time, with commas between",
        .fallback = families,
        .choices = family_names()}},
      {{.key = "widths",
        .type = integer,
        .list = true,
        .placeholder = "LIST",
        .help = "Of the networks of step, forward, backward and probes",
        .fallback = "4,8,16,32,64,128,256,512",
        .minimum = 1,
        .maximum = 16384}},
      {{.key = "batch",
        .type = integer,
        .placeholder = "N",
        .help = "The rows of a step, and the points of a probe",
        .fallback = "256",
        .minimum = 1,
        .maximum = 1e6}},
      {{.key = "shapes",
        .list = true,
        .placeholder = "LIST",
        .help = "Of the GPLVM and of mixture: rows x columns x latents x inducing points",
        .fallback = "437x48x2x25,437x48x5x30,437x48x10x50,5000x48x10x64"},
       Scope::study,
       false,
       parse_shape},
      {{.key = "trials",
        .type = integer,
        .placeholder = "N",
        .help = "Problems at once; by default one a thread on the CPU, and enough to fill a card",
        .minimum = 1,
        .maximum = 1e6}},
      {{.key = "precision",
        .help = "How far a GPU may round the factors of a step's products",
        .fallback = name_of(kernels::Precision::fp32),
        .choices = {kernels::kPrecisionNames.begin(), kernels::kPrecisionNames.end()}}},
      {{.key = "seconds",
        .type = real,
        .placeholder = "S",
        .help = "How long to time each case",
        .fallback = "0.3",
        .minimum = 0.001,
        .maximum = 3600}},
      {{.key = "instruction_set",
        .help = "Time the CPU with this one; by default its best",
        .choices = kernels::cpu_instruction_sets()}},
      {{.key = "json", .placeholder = "FILE", .help = "Also write the results to this file"}},
      {{.key = "compare",
        .type = flag,
        .help = "Time nothing, and compare two files that --json wrote"}},
  };
}

void run_bench(const BenchRequest& request, const std::function<void(const std::string&)>& print) {
  const std::shared_ptr<kernels::Backend> backend = open_device(request.options);
  tbb::task_arena(thread_count(request.options)).execute([&] {
    run_bench(request, *backend, print);
  });
}

void run_bench(const BenchRequest& request, const kernels::Backend& backend,
               const std::function<void(const std::string&)>& print) {
  const engine::Options& options = request.options;
  const kernels::DeviceInfo device = backend.info();
  const std::shared_ptr<kernels::Timer> timer = backend.timer();
  if (device.name == "emulated" || !timer) {
    throw kernels::DeviceError(
        fmt::format("the device is {}, whose times say nothing of any hardware.\n  Use --device "
                    "cpu, or the release build on a machine with a GPU.",
                    device.name));
  }
  const WorkloadSizes sizes = sizes_of(options, device.memory_bytes == 0);
  std::vector<PlannedCase> cases;
  for (const std::string& family : options.list<std::string>("kernels")) {
    for (const Workload& work : workloads(family, sizes, backend)) {
      cases.push_back({family, work, trial_count(options, family + ' ' + work.name, work, device)});
    }
  }

  const auto seconds = options.get<double>("seconds");
  const Index free_bytes = device.memory_bytes > 0 ? device.memory_bytes : memory_budget(options);
  BenchRecord record{device,
                     tbb::this_task_arena::max_concurrency(),
                     sizes.batch,
                     peak_gflops(*timer, Arithmetic::float32, seconds),
                     peak_gflops(*timer, Arithmetic::float64, seconds),
                     peak_gbytes_per_second(*timer, free_bytes, seconds)};
  print(record_heading(record));
  for (const PlannedCase& planned : cases) {
    record.results.push_back(measure(planned, *timer, seconds, record));
    print(result_line(record.results.back()));
    // After each case, so that a run that is cut short keeps what it measured.
    if (options.has("json")) write_file(options.get<std::string>("json"), record_json(record));
  }
}

}  // namespace latentsweep::host
