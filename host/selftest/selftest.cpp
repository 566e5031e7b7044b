#include "host/selftest/selftest.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/errors.hpp"
#include "host/options/request.hpp"
#include "host/options/values.hpp"
#include "host/report/tables.hpp"
#include "host/selftest/case_text.hpp"
#include "host/selftest/cases.hpp"
#include "host/selftest/comparison.hpp"
#include "host/sweep/machine.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::host {
namespace {

using Print = std::function<void(const std::string&)>;
using BackendPointer = std::shared_ptr<kernels::Backend>;

struct SweepCase {
  std::string kind;
  std::vector<std::string> options;  // KEY=VALUE
  std::vector<std::string> scores;   // those that rounding cannot move far in so short a run
  double tolerance = 0;
};

std::vector<SweepCase> sweep_cases(bool quick) {
  return {
      {"width",
       {"generate=tcl", quick ? "widths=5,65" : "widths=4,32,100", quick ? "depth=1" : "depth=3",
        "samples=300", quick ? "steps=4" : "steps=30", "batch=32", "probe_points=5",
        quick ? "trials=2" : "trials=3"},
       {"train_loss", "test_loss"},
       1e-3},
      {"noise",
       {"generate=clusters", "sigmas=0,0.5", quick ? "samples=40" : "samples=150", "latents=2",
        "inducing=7", quick ? "iterations=4" : "iterations=10", quick ? "trials=2" : "trials=3"},
       {"elbo", "noise_variance"},
       1e-5}};
}

Job job_of(const SweepCase& which) {
  SweepRequest request;
  for (const engine::StudyKind& kind : engine::study_kinds()) {
    if (kind.name == which.kind) request.studies.push_back({kind, {}});
  }
  StudyRequest& study = request.studies.at(0);
  const OptionTable table = study_options(study.kind);
  for (const std::string& setting : which.options) {
    const std::vector<std::string> sides = split(setting, '=');
    study.options.set(sides[0], parse_text(*find_option(table, sides[0]), sides[1], setting));
  }
  complete(request);
  return {which.kind, study.kind.create(study.options, std::nullopt), 1,
          study.options.get<Index>("trials")};
}

// Through the scheduler, so that batches run side by side as in any sweep.
std::vector<Trial> sweep_on(const BackendPointer& device, const Job& job) {
  const Scheduler::Outcome outcome =
      Scheduler({job}, {device}, memory_budget({})).run([](const Progress&) {});
  if (outcome.error) std::rethrow_exception(outcome.error);
  std::vector<Trial> trials;
  for (const PointResults& point : outcome.points.at(0)) {
    trials.insert(trials.end(), point.trials.begin(), point.trials.end());
  }
  return trials;
}

double check_sweep(const BackendPointer& tested, const BackendPointer& trusted,
                   const SweepCase& which) {
  const Job job = job_of(which);
  const std::vector<Trial> actual = sweep_on(tested, job);
  const std::vector<Trial> expected = sweep_on(trusted, job);
  Comparison comparison;
  comparison.same("the number of trials", std::ssize(actual),
                  job.trials * std::ssize(job.study->grid()));
  for (std::size_t k = 0; k < actual.size(); ++k) {
    comparison.at_trial(k);
    for (const Trial* trial : {&actual[k], &expected.at(k)}) {
      if (trial->failed()) comparison.fail(trial->device + " failed: " + trial->result.message);
    }
    const auto score = [](const Trial& trial, const std::string& name) {
      return trial.result.scores.contains(name) ? trial.result.scores.at(name) : NAN;
    };
    for (const std::string& name : which.scores) {
      comparison.one(name, score(actual[k], name), score(expected[k], name), which.tolerance);
    }
  }
  return comparison.largest_error();
}

class DeviceTest {
 public:
  DeviceTest(BackendPointer tested, BackendPointer trusted, bool quick, Print print)
      : tested_(std::move(tested)),
        trusted_(std::move(trusted)),
        print_(std::move(print)),
        size_(quick       ? cases::quick
              : on_card() ? cases::card
                          : cases::full) {}

  void run() {
    print_(
        fmt::format("Testing {} ({}) against {}. Each line ends with its largest error, as a "
                    "share of the tolerance.\n",
                    device_.name, device_.detail, trusted_->info().name));
    each("forward", check_forward, cases::kNetworks);
    each("forward", check_forward, cases::kLongSets);
    each("gradient", check_gradient, cases::kNetworks);
    each("step", check_training, cases::kNetworks);
    each("psi", check_psi, cases::kGplvms);
    each("elbo", check_elbo, cases::kGplvms);
    each("lbfgs", check_lbfgs, cases::kFits);
    each("probes", check_probes, cases::kProbes);
    each("mixture", check_mixtures, cases::kMixtures);
    for (const SweepCase& which : sweep_cases(size_ == cases::quick)) {
      check("sweep", fmt::format("{} {}", which.kind, fmt::join(which.options, " ")),
            [&] { return check_sweep(tested_, trusted_, which); });
    }
    print_(fmt::format("Passed {} on {}.\n", counted(passed_, "check"), device_.name));
  }

 private:
  bool on_card() const { return device_.memory_bytes > 0; }

  Index trial_bytes(const NetworkCase& which) const {
    return tested_->contrastive_bytes(which.shape, {which.rows, 0, which.precision},
                                      2 * which.rows);
  }
  Index trial_bytes(const GplvmCase& which) const {
    return tested_->gplvm_bytes(which.shape, which.patterns);
  }
  Index trial_bytes(const ProbeCase& which) const { return tested_->probe_bytes(which.shape, 2); }
  // The partition that is gathered; the starts go in waves.
  static Index trial_bytes(const MixtureCase& which) { return 16 * which.shape.rows; }

  template <class Case, std::size_t kCount>
  void each(const char* kernel, double (*compare)(const BackendPair&, const Case&),
            const cases::Sized<Case> (&table)[kCount]) {
    for (const cases::Sized<Case>& entry : table) {
      Case which = entry.which;
      if (entry.size > size_) continue;
      if constexpr (std::is_same_v<Case, NetworkCase>) {
        if (!on_card() && which.precision != kernels::Precision::fp32) continue;
      }
      // A small card takes fewer, as it would in a sweep. The log shows how many.
      if (on_card()) {
        which.trials =
            std::clamp<Index>(device_.memory_bytes / 2 / trial_bytes(which), 1, which.trials);
      }
      check(kernel, case_text(which), [&] { return compare({*tested_, *trusted_}, which); });
    }
  }

  // The case is printed first, so that a crash, a hang or a sanitizer's report follows its name.
  void check(const char* kernel, const std::string& shape, const std::function<double()>& compare) {
    print_(fmt::format("{:<9}{}: ", kernel, shape));
    const auto failure = [&](const char* verb, const std::exception& error) {
      print_("FAILED\n");
      return fmt::format("{} {} on {} at {}:\n  {}", kernel, verb, device_.name, shape,
                         error.what());
    };
    double error = 0;
    try {
      error = compare();
    } catch (const Mismatch& mismatch) {
      throw Mismatch(failure("is wrong", mismatch));
    } catch (const kernels::DeviceError& cause) {
      throw kernels::DeviceError(failure("could not run", cause));
    }
    print_(fmt::format("ok, {:.2g}\n", error));
    ++passed_;
  }

  BackendPointer tested_;
  BackendPointer trusted_;
  Print print_;
  kernels::DeviceInfo device_ = tested_->info();
  cases::Size size_;
  Index passed_ = 0;
};

void check_device(const std::string& text, const std::string& place) {
  if (parse_device(text, place).type != DeviceChoice::Type::automatic) return;
  throw engine::InputError(place + ": auto could pass without having tested a GPU.",
                           "Give cuda or cpu.");
}

}  // namespace

OptionTable selftest_options() {
  return {{{.key = "device",
            .placeholder = "DEVICE",
            .help = "cuda for every card, some cards as in cuda:0,2, or cpu",
            .fallback = "cuda"},
           Scope::study,
           false,
           check_device},
          {{.key = "quick",
            .type = engine::OptionType::flag,
            .help = "Keep to small shapes, as for compute-sanitizer",
            .fallback = "false"}}};
}

void run_selftest(const SelftestRequest& request, const Print& print) {
  const auto device = request.options.get<std::string>("device");
  const OpenDevices open = open_devices(device);
  print(open.description + '\n');
  const BackendPointer trusted = device == "cpu" ? kernels::open_reference() : kernels::open_cpu();
  for (const BackendPointer& tested : open.devices) {
    test_device(tested, trusted, request.options.get<bool>("quick"), print);
  }
}

void test_device(const BackendPointer& tested, const BackendPointer& trusted, bool quick,
                 const Print& print) {
  DeviceTest(tested, trusted, quick, print).run();
}

}  // namespace latentsweep::host
