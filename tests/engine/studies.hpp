// Runs studies as the host does, from options written as text.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/study.hpp"
#include "engine/numerics/matrix.hpp"

namespace latentsweep::testing {

using Results = std::vector<engine::Trial>;

// `options` reads "widths=4,32 steps=100".
std::unique_ptr<engine::Study> create_study(const std::string& kind, const std::string& options,
                                            std::optional<Data> data = {});

// The text of the InputError that creating the study throws; empty where it throws none.
std::string refusal(const std::string& kind, const std::string& options,
                    std::optional<Data> data = {});

// Trials 0 to count − 1 of seed 1, as one batch on the CPU.
Results run_trials(const engine::Study& study, Index point, Index count);

double mean_score(const Results& results, const std::string& name);

// Checks that the first point's trials give the same bits alone on one thread as together on
// several, and again from the resolved options; and that progress rises to 1.
void expect_repeatable(const std::string& kind, const std::string& options,
                       const std::optional<Data>& data = {});

// Columns are named c1, c2, …, and row i has the class i % classes.
Data as_table(const engine::Matrix& x, int classes = 0);

// A plain CSV file of the folder `shared`, with its label in column `label`, from 0.
std::optional<Data> shared_table(const std::string& name, Index label);

engine::Matrix gaussian(Index rows, Index columns, Index stream = 0);

}  // namespace latentsweep::testing
