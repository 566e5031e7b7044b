// Whole sweeps of the made-up gain study.
#pragma once

#include <atomic>

#include "host/options/request.hpp"
#include "host/sweep/models.hpp"
#include "host/sweep/sweep.hpp"
#include "host/text/files.hpp"
#include "tests/host/made_up_results.hpp"
#include "tests/host/made_up_studies.hpp"
#include "tests/host/support.hpp"

namespace latentsweep::host {

class GainSweep : public ::testing::Test {
 protected:
  GainSweep() { write("a.csv", ",k,t,x,y\n=r1,p,7,1,2\nr2,q,8,3,4\n"); }
  ~GainSweep() override { fresh_gain_kind(script_); }

  void write(const std::string& name, const std::string& text) { write_file(root_ / name, text); }
  std::string read(const std::string& name) const { return read_file(root_ / name); }

  SweepOutcome sweep(const std::string& keys = "data = 'a.csv'\nlabel = 'k'\ntags = 3",
                     const std::string& top = "") {
    Listener listener(monitor());
    return run_sweep(request(keys, top), listener);
  }

  SweepRequest request(const std::string& keys, const std::string& top) {
    write("spec.toml", "out = 'out'\ndevice = 'cpu'\ntrials = 3\n" + top + "\n[[gain]]\n" + keys);
    return read_spec(root_ / "spec.toml");
  }

  Monitor monitor() {
    return {.cancelled = [this] { return stop_.load(); },
            .starting = [this](const std::vector<std::string>& remarks) { said_ = remarks; },
            .warn = [this](const std::string& warning) { said_.push_back(warning); }};
  }

  // These two count the trials that were run.
  Index computed(const std::string& keys, const std::string& top = "") {
    script_.trials_run = 0;
    EXPECT_FALSE(sweep(keys, top).error);
    return script_.trials_run;
  }

  Index computed_from_store(const std::string& id = "") {
    script_.trials_run = 0;
    Listener listener(monitor());
    EXPECT_FALSE(resume_sweep(stored(id), listener).error);
    return script_.trials_run;
  }

  SweepOutcome report(const std::string& id = "") {
    Listener listener;
    return report_sweep(stored(id), listener);
  }

  // The CSV, or the refusal.
  std::string place(const std::string& text, const std::string& trial = "",
                    const std::string& study = "", const std::string& missing = "") {
    try {
      const FittedModel model = stored_model(out_, {trial, study});
      OptionMap reading;
      if (!missing.empty()) reading["missing"] = {missing};
      write("new.csv", text);
      Listener listener;
      return csv_of(transform(model, root_ / "new.csv", {}, reading, listener));
    } catch (const InputError& error) {
      return error.what();
    }
  }

  testing::TemporaryFolder root_;
  std::filesystem::path out_ = root_ / "out";
  Script script_;
  StudyKind& kind_ = fresh_gain_kind(script_);
  const Data& seen_ = script_.data;
  std::vector<std::string> said_;  // remarks and warnings
  std::atomic<bool> stop_ = false;

 private:
  StoredSweep stored(const std::string& id) const {
    StoredSweep recorded{out_};
    recorded.options.set(&RunSettings::sweep, id);
    return recorded;
  }
};

}  // namespace latentsweep::host
