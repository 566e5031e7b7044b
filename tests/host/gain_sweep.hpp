// Whole sweeps of a made-up kind of study.
#pragma once

#include <atomic>

#include "engine/core/gridded_study.hpp"
#include "host/options/request.hpp"
#include "host/report/tables.hpp"
#include "host/sweep/stored_model.hpp"
#include "host/sweep/sweep.hpp"
#include "host/sweep/transform.hpp"
#include "host/text/files.hpp"
#include "tests/host/support.hpp"

namespace latentsweep::host {

// What a test makes the study do.
struct Script {
  bool broken_summary = false;
  Index failing_trial = 2;
  std::function<void(engine::Snapshots& snapshots)> during_batch = [](engine::Snapshots&) {};
  std::function<void()> during_summary = [] {};
  std::atomic<Index> trials_run = 0;
};

inline engine::OptionSpec gains_option() {
  return {.key = "gains",
          .type = OptionType::integer,
          .list = true,
          .fallback = "10,20",
          .column = "gain"};
}

// Trial k at gain g keeps the model g + k.
class GainStudy : public engine::GriddedStudy {
 public:
  using TrialResult = engine::Trial;

  GainStudy(const OptionMap& options, Data data, Script& script)
      : GriddedStudy(options, {},
                     engine::expand_grid(options, std::array{gains_option()},
                                         std::array{engine::Axis{"gains", true}},
                                         [](const OptionMap&) { return 1; })),
        data_(std::move(data)),
        script_(script) {}

  std::vector<std::string> score_names() const override { return {"loss", "rank"}; }
  engine::Footprint footprint(Index, const kernels::Backend&) const override { return {}; }

  std::vector<TrialResult> run(Index point, std::span<const engine::TrialId> trials,
                               const kernels::Backend&, const engine::ProgressCallback&,
                               engine::Snapshots* snapshots) const override {
    if (snapshots != nullptr) script_.during_batch(*snapshots);
    script_.trials_run += std::ssize(trials);
    std::vector<TrialResult> results;
    for (const engine::TrialId& id : trials) {
      const double gain = std::get<Index>(grid()[point].axes[0]) + id.trial;
      results.push_back({.message = "", .scores = {{"loss", gain}}});
      results.back().kept["gain"] = {{1}, std::vector{gain}};
      if (id.trial == script_.failing_trial)
        results.back() = {engine::TrialStatus::failed, "it diverged", {}};
    }
    return results;
  }

  engine::Findings summarise(std::span<std::vector<TrialResult>> results,
                             const kernels::Backend&) const override {
    script_.during_summary();
    if (script_.broken_summary) throw std::runtime_error("no luck");
    std::vector<std::vector<engine::Cell>> floors(grid().size(), {engine::Cell()});
    floors[0] = {-500.5};
    for (TrialResult& result : results[1]) result.scores["rank"] = 100 + result.id.trial;
    engine::CellTable names{{"name"}, {}};
    for (const std::string& name : data_.row_names) names.rows.push_back({name});
    return {{"loss"},
            {{"gain", "loss", "", "", "", false, {{"floor", "The <floor>"}, {"rank", "Ranks"}}}},
            {},
            {"Use a gain of 20."},
            engine::TrialPlace{1, 1},
            {{"floor"}, floors},
            {{"names", names}}};
  }

 private:
  Data data_;
  Script& script_;
};

inline engine::CellTable amplify(const OptionMap& options, const engine::Arrays& kept,
                                 const Data& data, const kernels::Backend&) {
  const double gain = std::get<std::vector<double>>(kept.at("gain").values).at(0);
  engine::CellTable table{{"first", "tagged"}, {}};
  for (Index row = 0; row < data.rows; ++row) {
    table.rows.push_back(
        {gain * data.values[row * data.columns.size()] + options.get<double>("offset"),
         std::ssize(data.side)});
  }
  return table;
}

class Sweep : public ::testing::Test {
 protected:
  Sweep() {
    kind_.name = "gain";
    kind_.options = {{.key = "tags", .list = true, .role = engine::OptionRole::columns},
                     {.key = "truth", .role = engine::OptionRole::file},
                     {.key = "offset", .type = OptionType::real, .fallback = "0"},
                     gains_option(),
                     {.key = "caption", .summary_only = true}};
    kind_.create = [this](const OptionMap& options, const std::optional<Data>& data) {
      seen_ = data.value_or(Data());
      return std::make_unique<GainStudy>(options, seen_, script_);
    };
    kind_.several_files = true;
    kind_.transform = amplify;
    write("a.csv", ",k,t,x,y\n=r1,p,7,1,2\nr2,q,8,3,4\n");
  }

  void write(const std::string& name, const std::string& text) { write_file(root_ / name, text); }
  std::string read(const std::string& name) const { return read_file(root_ / name); }

  SweepOutcome sweep(const std::string& keys = "data = 'a.csv'\nlabel = 'k'\ntags = 3",
                     const std::string& top = "") {
    return run_sweep(request(keys, top), listener());
  }

  SweepRequest request(const std::string& keys, const std::string& top) {
    write("spec.toml", "out = 'out'\ndevice = 'cpu'\ntrials = 3\n" + top + "\n[[gain]]\n" + keys);
    return read_spec(root_ / "spec.toml", {kind_});
  }

  SweepListener listener() {
    return {[this](const std::vector<std::string>& remarks) { said_ = remarks; },
            [](const Progress&) {}, [this] { return stop_.load(); },
            [this](const std::string& warning) { said_.push_back(warning); }};
  }

  // The CSV, or the refusal.
  std::string place(const std::string& text, const std::string& trial = "",
                    const std::string& study = "", const std::string& missing = "") {
    try {
      const FittedModel model = stored_model({root_ / "out", "", study, trial}, {kind_});
      OptionMap reading;
      if (!missing.empty()) reading.set("missing", {missing});
      write("new.csv", text);
      return table_csv(transform(model, {kind_}, reading, [&](const auto&... as_trained) {
        return read_new_rows(root_ / "new.csv", as_trained...);
      }));
    } catch (const InputError& error) {
      return error.what();
    }
  }

  testing::TemporaryFolder root_;
  StudyKind kind_;
  Data seen_;
  Script script_;
  std::vector<std::string> said_;  // remarks and warnings
  std::atomic<bool> stop_ = false;
};

}  // namespace latentsweep::host
