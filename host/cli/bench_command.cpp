#include "host/cli/bench_command.hpp"

#include <fmt/format.h>
#include <tbb/task_arena.h>
#include <nlohmann/json.hpp>

#include <fstream>

#include "host/cli/console.hpp"

#include "host/report/tables.hpp"
#include "host/sweep/machine.hpp"
#include "host/text/files.hpp"
#include "kernels/devices.hpp"
#include "kernels/shared/names.hpp"

namespace latentsweep::host {
namespace {

using BenchRecord = nlohmann::ordered_json;

constexpr int kBenchFormat = 1;
constexpr const char* kFamilyNames =
    "step,tuned_step,continuous_step,category_step,forward,loss,backward,elbo,lbfgs,split_lbfgs,"
    "psi,algebra,psi_gradient,probes,mixture";
constexpr std::string_view kBenchColumns =
    "{:<16}{:>15}{:>8}{:>11}{:>14}{:>8}{:>13}{:>10}{:>9}{:>9}\n";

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
                    bench::shape_text({kLargest[0], kLargest[1], kLargest[2], kLargest[3]})));
  }
  return {sizes[0], sizes[1], sizes[2], sizes[3]};
}

bench::WorkloadSizes workload_sizes(const BenchSettings& settings, bool on_cpu) {
  if (std::ranges::count(settings.kernels, bench::Family::probes) > 0 &&
      std::ranges::count(settings.widths, 1) > 0) {
    throw InputError("--widths has 1, but the probes invert networks of two dimensions.",
                     "Use widths from 2, or leave probes out of --kernels.");
  }
  bench::WorkloadSizes sizes{settings.widths, {}, settings.batch};
  for (const std::string& text : settings.shapes)
    sizes.shapes.push_back(parse_shape(text, "--shapes"));
  // A CPU computes in float32 whatever is allowed, and its results should say so.
  if (!on_cpu) sizes.precision = settings.precision;
  return sizes;
}

std::shared_ptr<kernels::Backend> open_timed_device(const BenchSettings& settings) {
  const std::string& device = settings.device;
  const DeviceChoice choice = parse_device(device, "--device");
  if (choice.ordinals.size() > 1) {
    throw InputError(fmt::format("--device {} names several cards, but bench times one.", device),
                     "Run it once for each card.");
  }
  if (!settings.instruction_set) {
    const OpenDevices open = open_devices(device, kernels::Arithmetic::float32);
    // Where auto would keep float64 work from a card, it is still the card that is to be timed.
    if (open.option == "auto") return open_devices("cuda", kernels::Arithmetic::float32).devices[0];
    return open.devices[0];
  }
  if (choice.type == DeviceChoice::Type::cuda) {
    throw InputError(fmt::format("--instruction-set is for the CPU, but --device is {}.", device),
                     "Leave one of them out.");
  }
  return kernels::open_cpu(*settings.instruction_set);
}

// By default enough to fill the device, as far as they fit in half of each memory.
Index timed_trials(std::optional<Index> wanted, const std::string& family,
                   const bench::Workload& work, const kernels::DeviceInfo& device) {
  const bool on_cpu = device.memory_bytes == 0;
  Index most = memory_budget({}) / (work.host_bytes + (on_cpu ? work.device_bytes : 0));
  if (!on_cpu) most = std::min(most, device.memory_bytes / work.device_bytes);
  const Index filling = on_cpu ? tbb::this_task_arena::max_concurrency()
                               : work.capacity.value_or(device.problems_per_batch);
  const Index trials = wanted.value_or(std::clamp<Index>(most / 2, 1, filling));
  if (trials <= most) return trials;
  throw InputError(fmt::format("{} {}: the free memory holds {}, not {}.", family, work.name,
                               counted(most, "trial"), trials),
                   "Lower --trials, or choose a smaller case.");
}

std::string processor_name() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    if (line.starts_with("model name"))
      return std::string(trimmed(line.substr(line.find(':') + 1)));
  }
  return "unknown processor";
}

struct BenchHardware {
  std::string device;
  std::string detail;
  std::string processor;
  Index threads = 0;

  std::string text() const {
    return fmt::format("{} ({}); {} of {}", device, detail, counted(threads, "thread"), processor);
  }
};

std::string as_percent(double share) {
  return fmt::format("{:.1f}%", 100 * share);
}

// As much of a file as a comparison needs.
struct TimedCases {
  struct Timing {
    std::vector<std::string> cells = {"-", "-", "-"};
    double microseconds = 0;
  };
  using Name = std::pair<std::string, std::string>;  // the kernel and the case

  BenchHardware hardware;
  Index batch = 0;
  std::vector<Name> names;
  std::map<Name, Timing> timings;

  explicit TimedCases(const std::string& path) {
    const auto refuse = [&](const std::string& cause) {
      return InputError(fmt::format("{} is no record of benchmarks: {}.", path, cause),
                        "Give a file that this version's latentsweep bench --json wrote.");
    };
    try {
      const auto json = BenchRecord::parse(read_file(path));
      if (json.at("format") != kBenchFormat)
        throw refuse("its format is " + json.at("format").dump());
      const BenchRecord& on = json.at("hardware");
      hardware = {on.at("device"), on.at("detail"), on.at("processor"), on.at("threads")};
      batch = json.at("batch");
      for (const BenchRecord& entry : json.at("results")) {
        const double time = entry.at("microseconds");
        if (time <= 0) throw refuse("a time is not positive");
        const std::string trials = fmt::format("{} {}", entry.at("trials").get<Index>(),
                                               entry.at("precision").get<std::string>());
        timings[names.emplace_back(entry.at("kernel"), entry.at("case"))] = {
            {trials, fmt::format("{:.3f}", time), as_percent(entry.at("spread"))}, time};
      }
    } catch (const BenchRecord::exception& error) {
      const std::string cause = error.what();  // after its identifier in brackets
      throw refuse(cause.substr(cause.find("] ") + 2));
    }
  }
};

}  // namespace

OptionTable declared(Of<BenchSettings>) {
  using S = BenchSettings;
  return {
      declare("device", &S::device, "auto, cpu, cuda for the first card, or one card as in cuda:2")
          .shown_as("DEVICE")
          .checked_by(parse_device),
      declare("threads", &S::threads, option_of(&RunSettings::threads).help, {1}),
      declare("kernels", &S::kernels, "The families to time, with commas between",
              split(kFamilyNames, ',')),
      declare("widths", &S::widths, "Of the networks of the steps, forward, backward and probes",
              {1, 16384}),
      declare("batch", &S::batch, "The rows of a step, and the points of a probe", {1, 1e6}),
      declare("shapes", &S::shapes,
              "Of the GPLVM and of mixture: rows x columns x latents x inducing points")
          .checked_by(parse_shape),
      declare("trials", &S::trials,
              "Problems at once; by default one a thread on the CPU, and enough to fill a card",
              {1, 1e6}),
      declare("precision", &S::precision,
              "How far a GPU may round the factors of a step's products", kernels::kPrecisionNames),
      declare("seconds", &S::seconds, "How long to time each case", {0.001, 3600}).shown_as("S"),
      declare("instruction_set", &S::instruction_set,
              "Time the CPU with this one; by default its best", kernels::cpu_instruction_sets()),
      declare("json", &S::json, "Also write the results to this file").shown_as("FILE"),
      declare("compare", &S::compare, "Time nothing, and compare two files that --json wrote")};
}

void run_bench(const BenchSettings& settings) {
  const std::shared_ptr<kernels::Backend> backend = open_timed_device(settings);
  tbb::task_arena arena(thread_count(settings.threads));
  arena.execute([&] { run_bench(settings, *backend, print_result); });
}

void run_bench(const BenchSettings& settings, const kernels::Backend& backend,
               const std::function<void(const std::string&)>& show) {
  const kernels::DeviceInfo device = backend.info();
  const std::shared_ptr<kernels::Timer> timer = backend.timer();
  if (device.name == "emulated" || !timer) {
    throw kernels::DeviceError(
        fmt::format("the device is {}, whose times say nothing of any hardware.\n  Use --device "
                    "cpu, or the release build on a machine with a GPU.",
                    device.name));
  }
  const bool on_cpu = device.memory_bytes == 0;
  const bench::WorkloadSizes sizes = workload_sizes(settings, on_cpu);
  std::vector<std::tuple<std::string, bench::Workload, Index>> cases;
  for (const bench::Family family : settings.kernels) {
    const std::string name = split(kFamilyNames, ',')[static_cast<int>(family)];
    for (const bench::Workload& work : workloads(family, sizes, backend)) {
      cases.emplace_back(name, work, timed_trials(settings.trials, name, work, device));
    }
  }

  const BenchHardware on{device.name, device.detail, processor_name(),
                         tbb::this_task_arena::max_concurrency()};
  const bench::Peaks peak = bench::measure_peaks(
      *timer, on_cpu ? memory_budget({}) : device.memory_bytes, settings.seconds);
  BenchRecord record = {{"format", kBenchFormat},
                        {"hardware",
                         {{"device", on.device},
                          {"detail", on.detail},
                          {"processor", on.processor},
                          {"threads", on.threads}}},
                        {"build",
                         {{"version", version()},
                          {"compiler", LATENTSWEEP_COMPILER},
                          {"type", LATENTSWEEP_BUILD_TYPE}}},
                        {"peaks",
                         {{"float32_gflops", peak.float32_gflops},
                          {"float64_gflops", peak.float64_gflops},
                          {"gbytes_per_second", peak.gbytes_per_second}}},
                        {"batch", sizes.batch}};
  show(fmt::format(
      "Device: {}.\nPeak: {:.1f} GFLOP/s in float32, {:.1f} in float64; {:.1f} GB/s.\n\n",
      on.text(), peak.float32_gflops, peak.float64_gflops, peak.gbytes_per_second));
  show(fmt::format(kBenchColumns, "kernel", "case", "trials", "precision", "microseconds", "spread",
                   "per second", "GFLOP/s", "GB/s", "of peak"));
  for (const auto& [family, work, trials] : cases) {
    bench::Timing timing;
    try {
      timing = measure(work, trials, backend, *timer, settings.seconds);
    } catch (const bench::Mismatch& mismatch) {
      throw bench::Mismatch(fmt::format("{} {} is wrong on {}, so it has no time:\n  {}", family,
                                        work.name, device.name, mismatch.what()));
    }
    const auto [each, spread] = timing;
    const double gflops = 1e-9 * work.operations / each;
    const double gbytes = 1e-9 * work.least_bytes / each;
    const double share = gflops / (work.precision ? peak.float32_gflops : peak.float64_gflops);
    const std::string precision = work.precision ? name_of(*work.precision) : "fp64";
    show(fmt::format(kBenchColumns, family, work.name, trials, precision,
                     fmt::format("{:.3f}", 1e6 * each), as_percent(spread),
                     fmt::format("{:.1f}", 1 / each), fmt::format("{:.1f}", gflops),
                     fmt::format("{:.2f}", gbytes), as_percent(share)));
    record["results"].push_back({{"kernel", family},
                                 {"case", work.name},
                                 {"trials", trials},
                                 {"precision", precision},
                                 {"microseconds", 1e6 * each},
                                 {"spread", spread},
                                 {"gflops", gflops},
                                 {"gbytes_per_second", gbytes},
                                 {"peak_share", share}});
    // After each case, so that a run that is cut short keeps what it measured.
    if (settings.json) write_file(*settings.json, record.dump(1) + '\n');
  }
}

std::string compare_records(const BenchComparison& files) {
  TimedCases a(files.first);
  TimedCases b(files.second);
  if (a.batch != b.batch) {
    throw InputError(fmt::format("{} was timed with --batch {}, and {} with --batch {}.",
                                 files.first, a.batch, files.second, b.batch),
                     "Time both with the same.");
  }
  std::vector<TimedCases::Name> names = a.names;
  std::ranges::copy_if(b.names, std::back_inserter(names),
                       [&](const auto& name) { return !a.timings.contains(name); });
  TextRows rows{{"kernel", "case", "A trials", "microseconds", "spread", "B trials", "microseconds",
                 "spread", "speed of B"}};
  for (const TimedCases::Name& name : names) {
    std::vector<std::string>& row = rows.emplace_back(std::vector{name.first, name.second});
    for (TimedCases* side : {&a, &b})
      std::ranges::copy(side->timings[name].cells, std::back_inserter(row));
    const double speed = a.timings[name].microseconds / b.timings[name].microseconds;
    row.push_back(std::isnormal(speed) ? fmt::format("{:.2f}x", speed) : "-");
  }
  return fmt::format("A: {}, on {}.\nB: {}, on {}.\n\n{}", files.first, a.hardware.text(),
                     files.second, b.hardware.text(), aligned(rows));
}

}  // namespace latentsweep::host
