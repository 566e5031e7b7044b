// Opens and runs studies through their presenters, from options written as text.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/core/study.hpp"
#include "engine/numerics/matrix.hpp"
#include "host/options/study_kind.hpp"
#include "host/report/presenter/presenter.hpp"

namespace latentsweep::testing {

using host::Data;
using Trials = std::vector<engine::Trial>;

inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

struct Opened : host::OpenStudy {
  const host::StudyKind* kind = nullptr;
  host::OptionMap options;           // with the defaults that follow from the data
  std::vector<std::string> remarks;  // as the command line prints them

  template <class Study>
  const Study& as() const {
    return dynamic_cast<const Study&>(*study);
  }

  // Its faults in words.
  std::string explain(const engine::Trial& trial) const;
};

// `options` reads "widths=4,32 steps=100". Of two values for a key, the later counts.
Opened open_study(const std::string& kind, const std::string& options,
                  std::optional<Data> data = {});

// The text of the InputError that opening the study throws; empty where it throws none.
std::string refusal(const std::string& kind, const std::string& options,
                    std::optional<Data> data = {});

// Trials 0 to count − 1 of seed 1, as one batch on the CPU.
Trials run_trials(const Opened& opened, Index point, Index count);
// The same at every grid point.
std::vector<Trials> run_grid(const Opened& opened, Index count);

// Trial k of seed 1, with scores made for the purpose.
engine::Trial made_trial(Index k, engine::Scores scores,
                         engine::TrialStatus status = engine::TrialStatus::ok);

double mean_score(const Trials& trials, const std::string& name);

// Checks that the first point's trials give the same bits alone on one thread as together on
// several, and again from the resolved options; and that progress rises to 1.
void expect_repeatable(const std::string& kind, const std::string& options,
                       const std::optional<Data>& data = {});

// A table of results by rows, which compare equal where the same cells are empty.
using Cell = std::variant<std::monostate, Index, double, std::string>;
using Row = std::vector<Cell>;
struct Cells {
  std::vector<std::string> header;
  std::vector<Row> rows;
};
Cells cells_of(const host::LongTable& table);
Cells cells_of(const Table& table);

// A study with all its trials, and what its presenter makes of them.
struct Finished {
  Finished(const std::string& kind, const std::string& options, std::optional<Data> data,
           Index trials);

  const engine::Trial& fit() const;  // the recommended one
  Cells table(const std::string& name) const { return cells_of(findings.tables.at(name)); }
  // With that fit, or with other arrays in its place.
  Cells transform(Data rows) const { return transform(std::move(rows), fit().kept); }
  Cells transform(Data rows, const engine::Arrays& kept) const;

  Opened opened;
  std::vector<Trials> results;
  host::Findings findings;
};

// Columns are named c1, c2, …, and row i has the class i % classes.
Data as_table(const engine::Matrix& x, int classes = 0);

// A plain CSV file of the folder `shared`, with its label in column `label`, from 0.
std::optional<Data> shared_table(const std::string& name, Index label);

engine::Matrix gaussian(Index rows, Index columns, Index stream = 0);

}  // namespace latentsweep::testing
