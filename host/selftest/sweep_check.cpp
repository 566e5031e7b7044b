#include "host/selftest/sweep_check.hpp"

#include "host/options/request.hpp"
#include "host/options/values.hpp"
#include "host/selftest/comparison.hpp"
#include "host/sweep/machine.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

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

}  // namespace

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

}  // namespace latentsweep::host
