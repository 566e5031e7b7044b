#include "host/cli/selftest_command.hpp"

#include <fmt/format.h>

#include "bench/kernels/comparison.hpp"
#include "host/cli/console.hpp"
#include "host/sweep/machine.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::host {
namespace {

constexpr const char* kSuiteNames = "networks,gplvm,probes,mixture,sweep";

void refuse_automatic_device(const std::string& text, const std::string& place) {
  if (parse_device(text, place).type != DeviceChoice::Type::automatic) return;
  throw InputError(place + ": auto could pass without having tested a GPU.", "Give cuda or cpu.");
}

struct SweepCase {
  std::string kind;
  std::string options;              // each KEY=VALUE, with spaces between
  std::vector<std::string> scores;  // those that rounding cannot move far in so short a run
  double tolerance = 0;
};

std::vector<SweepCase> sweep_cases(bool quick) {
  const char* const width =
      quick ? "widths=5,65 depth=1 samples=300 steps=4 batch=32 probe_points=5 trials=2"
            : "widths=4,32,100 depth=3 samples=300 steps=30 batch=32 probe_points=5 trials=3";
  const char* const noise = quick ? "samples=40 latents=2 inducing=7 iterations=4 trials=2"
                                  : "samples=150 latents=2 inducing=7 iterations=10 trials=3";
  return {{"width", fmt::format("generate=tcl {}", width), {"train_loss", "test_loss"}, 1e-3},
          {"width",
           fmt::format(
               "generate=segments frames=11 weight_decay=1 input_noise=0.3 learning_rate=0.002 {}",
               width),
           {"train_loss", "test_loss"},
           1e-3},
          // By default only the CPU would begin in split precision, and so take another path.
          {"noise",
           fmt::format("generate=clusters sigmas=0,0.5 precision=fp64 {}", noise),
           {"elbo", "noise_variance"},
           1e-5}};
}

Table trials_on(const Selftest::Device& device, const SweepCase& which) {
  Study study{which.kind, {{"device", "cpu"}}};
  for (const std::string& setting : split(which.options, ' ')) {
    const std::vector<std::string> sides = split(setting, '=');
    study.options[sides[0]] = sides[1];
  }
  const StandIn instead_of_cpu(device);
  const Result result = latentsweep::run_sweep({{study}});
  if (const std::vector<std::string>& failed = result.study().failed; !failed.empty()) {
    throw bench::Mismatch(fmt::format("{} failed in trial {}", device->info().name, failed[0]));
  }
  return result.table("trials");
}

double check_sweep(const Selftest::Device& tested, const Selftest::Device& trusted,
                   const SweepCase& which) {
  const Table actual = trials_on(tested, which);
  const Table expected = trials_on(trusted, which);
  bench::Comparison check;
  for (const std::string& name : which.scores) {
    check.by_trial(expected.rows(), actual[name].numbers, expected[name].numbers,
                   [&](double a, double b) { check.one(name, a, b, which.tolerance); });
  }
  return check.largest_error;
}

// After some faults CUDA refuses all work in the process.
bool still_answers(const kernels::Backend& device) {
  try {
    device.info();
    return true;
  } catch (const kernels::DeviceError&) {
    return false;
  }
}

}  // namespace

OptionTable declared(Of<SelftestSettings>) {
  using S = SelftestSettings;
  return {
      declare("device", &S::device, "cuda for every card, some cards as in cuda:0,2, or cpu")
          .shown_as("DEVICE")
          .checked_by(refuse_automatic_device),
      declare("quick", &S::quick, "Keep to small shapes, as for compute-sanitizer"),
      declare("large", &S::large, "Give the CPU the shapes that a card gets, which takes minutes"),
      declare("only", &S::only, "The parts to run, with commas between", split(kSuiteNames, ','))};
}

bool Selftest::test_device(const Device& tested, const Device& trusted, bench::Size largest) {
  const kernels::DeviceInfo device = tested->info();
  const kernels::DeviceInfo oracle = trusted->info();
  print(
      fmt::format("Testing {} ({}) against {} ({}). Each line ends with its largest error, as "
                  "a share of the tolerance.\n",
                  device.name, device.detail, oracle.name, oracle.detail));
  std::vector<bench::Check> checks =
      bench::kernel_checks({*tested, *trusted}, suites, std::min(size, largest), memory_budget({}));
  for (const SweepCase& which : sweep_cases(size == bench::Size::quick)) {
    if (std::ranges::count(suites, bench::Suite::sweep) == 0) break;
    checks.push_back({"sweep", which.kind + ' ' + which.options,
                      [&, which] { return check_sweep(tested, trusted, which); }});
  }

  Index run = 0;
  Index failed = 0;
  for (bool answers = true; answers && run < std::ssize(checks); ++run) {
    const bench::Check& check = checks[run];
    // The case is printed first, so that a crash, a hang or a sanitizer's report follows its name.
    print(fmt::format("{:<9}{}: ", check.kernel, check.shape));
    std::string verdict;
    try {
      verdict = fmt::format("ok, {:.2g}\n", check.run());
    } catch (const std::exception& error) {
      const bool wrong = dynamic_cast<const bench::Mismatch*>(&error) != nullptr;
      verdict = fmt::format("FAILED\n  {}\n", error.what());
      failures.push_back(fmt::format("{} {} on {} ({}) at {}:\n  {}", check.kernel,
                                     wrong ? "is wrong" : "could not run", device.name,
                                     device.detail, check.shape, error.what()));
      ++failed;
      answers = wrong || still_answers(*tested);
    }
    print(verdict);
  }
  print(fmt::format("{} {} on {}.\n", failed == 0 ? "Passed" : fmt::format("Failed {} of", failed),
                    counted(run, "check"), device.name));
  if (run < std::ssize(checks)) {
    failures.push_back(fmt::format("{} stopped answering, which left out {}. --only runs a part.",
                                   device.name, counted(std::ssize(checks) - run, "check")));
  }
  return failed == 0;
}

void Selftest::test_cards(const std::vector<Device>& cards, const std::vector<Device>& cpus) {
  const Device reference = kernels::open_reference();
  const auto sound = std::ranges::find_if(
      cpus, [&](const Device& cpu) { return test_device(cpu, reference, bench::Size::full); });
  for (const Device& card : cards) test_device(card, sound != cpus.end() ? *sound : reference);
}

void run_selftest(const SelftestSettings& settings) {
  using enum bench::Size;
  if (settings.quick && settings.large) {
    throw InputError("--quick and --large ask for different shapes.", "Give one of them.");
  }
  const OpenDevices open = open_devices(settings.device, kernels::Arithmetic::float64);
  print_result(open.description + '\n');

  Selftest test{settings.quick ? quick : card, settings.only, print_result};
  if (settings.device == "cpu") {
    test.test_device(kernels::open_cpu(), kernels::open_reference(), settings.large ? card : full);
  } else {
    std::vector<Selftest::Device> cpus;
    std::ranges::transform(kernels::cpu_instruction_sets(), std::back_inserter(cpus),
                           kernels::open_cpu);
    test.test_cards(open.devices, cpus);
  }
  if (test.failures.empty()) return;
  std::string text =
      fmt::format("the self-test found {}.", counted(std::ssize(test.failures), "fault"));
  for (const std::string& failure : test.failures) text += '\n' + failure;
  throw bench::Mismatch(text);
}

}  // namespace latentsweep::host
