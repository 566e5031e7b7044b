#include "tests/engine/studies.hpp"

#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <fstream>
#include <sstream>
#include <thread>

#include <latentsweep/errors.hpp>

#include "host/options/option.hpp"
#include "kernels/devices.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using engine::Matrix;
using engine::Trial;
using engine::TrialId;

std::vector<std::string> fields(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

Opened open_with(const host::StudyKind& kind, host::OptionMap options, std::optional<Data> data) {
  host::StudyDraft draft{std::move(options), std::move(data)};
  Opened opened{kind.open(draft), &kind, draft.options, {}};
  for (const Remark& remark : draft.remarks) opened.remarks.push_back(remark.sentence());
  return opened;
}

Cell cell_at(const Column& column, std::size_t row) {
  if (!column.texts.empty()) return column.texts.at(row).empty() ? Cell() : column.texts[row];
  const double number = column.numbers.at(row);
  if (std::isnan(number)) return {};
  return column.whole ? Cell(static_cast<Index>(number)) : Cell(number);
}

std::vector<TrialId> first_trials(Index count) {
  std::vector<TrialId> trials(count);
  for (Index k = 0; k < count; ++k) trials[k] = {1, k};
  return trials;
}

}  // namespace

std::string Opened::explain(const Trial& trial) const {
  std::string text;
  for (const std::any& fault : trial.faults) text += kind->explain(fault);
  return text;
}

Opened open_study(const std::string& kind, const std::string& options, std::optional<Data> data) {
  const host::StudyKind& found = *host::find_kind(kind);
  host::OptionMap parsed;
  for (const std::string& pair : fields(options, ' ')) {
    const std::string key = fields(pair, '=').at(0);
    const host::Option* const option = find_option(found.options, key);
    if (option == nullptr) throw std::invalid_argument(key);
    parsed[key] = parse_text(*option, fields(pair, '=').at(1), host::flag_name(key));
  }
  for (const host::Option& option : found.options) parsed.fall_back(option);
  return open_with(found, std::move(parsed), std::move(data));
}

std::string refusal(const std::string& kind, const std::string& options, std::optional<Data> data) {
  try {
    open_study(kind, options, std::move(data));
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

Trials run_trials(const Opened& opened, Index point, Index count) {
  const std::vector<TrialId> ids = first_trials(count);
  Trials trials = opened.study->run(
      point, ids, *kernels::open_cpu(), [](double /*done*/) {}, nullptr);
  for (Index k = 0; k < count; ++k) trials.at(k).id = ids[k];
  return trials;
}

std::vector<Trials> run_grid(const Opened& opened, Index count) {
  std::vector<Trials> results(opened.grid.size());
  for (Index point = 0; point < opened.grid.size(); ++point) {
    results[point] = run_trials(opened, point, count);
  }
  return results;
}

Trial made_trial(Index k, engine::Scores scores, engine::TrialStatus status) {
  return {.status = status, .scores = std::move(scores), .id = {1, k}};
}

double mean_score(const Trials& trials, const std::string& name) {
  double sum = 0;
  for (const Trial& trial : trials) sum += trial.scores.at(name);
  return sum / trials.size();
}

void expect_repeatable(const std::string& kind, const std::string& options,
                       const std::optional<Data>& data) {
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 3);
  const auto backend = kernels::open_cpu();
  const Opened opened = open_study(kind, options, data);
  const std::vector<TrialId> trials = first_trials(3);
  std::vector<double> reports;
  Trials together;
  tbb::task_arena(3).execute([&] {
    const auto caller = std::this_thread::get_id();
    together = opened.study->run(
        0, trials, *backend,
        [&](double done) {
          EXPECT_EQ(std::this_thread::get_id(), caller);
          reports.push_back(done);
        },
        nullptr);
  });
  ASSERT_GE(reports.size(), 2U);
  EXPECT_TRUE(std::ranges::is_sorted(reports));
  EXPECT_EQ(reports.back(), 1);
  EXPECT_NE(together[0].scores, together[1].scores);

  const Opened again = open_with(*opened.kind, opened.options, data);
  EXPECT_EQ(again.grid.names(), opened.grid.names());
  tbb::task_arena(1).execute([&] {
    for (std::size_t k = 0; k < trials.size(); ++k) {
      const Trials alone = again.study->run(
          0, {&trials[k], 1}, *backend, [](double /*done*/) {}, nullptr);
      EXPECT_EQ(alone.at(0).scores, together[k].scores);
      EXPECT_FALSE(alone[0].scores.empty());
    }
  });
}

Cells cells_of(const host::LongTable& table) {
  Cells cells;
  table([&](const Table& piece) {
    cells.header.clear();
    for (const Column& column : piece.columns) cells.header.push_back(column.name);
    for (std::size_t i = 0; i < piece.rows(); ++i) {
      Row& row = cells.rows.emplace_back();
      for (const Column& column : piece.columns) row.push_back(cell_at(column, i));
    }
  });
  return cells;
}

Cells cells_of(const Table& table) {
  return cells_of(host::in_one_piece(table));
}

Finished::Finished(const std::string& kind, const std::string& options, std::optional<Data> data,
                   Index trials)
    : opened(open_study(kind, options, std::move(data))),
      results(run_grid(opened, trials)),
      findings(opened.findings(results, *kernels::open_cpu())) {}

const Trial& Finished::fit() const {
  const engine::TrialPlace place = findings.recommended.value();
  return results.at(place.point).at(place.trial);
}

Cells Finished::transform(Data rows, const engine::Arrays& kept) const {
  return cells_of(
      opened.kind->transform(opened.options, kept, std::move(rows), *kernels::open_cpu()));
}

Data as_table(const Matrix& x, int classes) {
  Data table{"data.csv", x.rows, {}, x.values, {}};
  for (Index j = 1; j <= x.columns; ++j) table.columns.push_back("c" + std::to_string(j));
  for (int k = 0; k < classes; ++k) table.labels.names.push_back(std::to_string(k));
  for (int i = 0; i < x.rows && classes > 0; ++i) table.labels.classes.push_back(i % classes);
  return table;
}

std::optional<Data> shared_table(const std::string& name, Index label) {
  std::ifstream file(shared_file(name));
  std::string line;
  if (!std::getline(file, line)) return std::nullopt;
  Data table{name, 0, fields(line, ','), {}, {}};
  table.columns.erase(table.columns.begin() + label);
  std::vector<std::string>& names = table.labels.names;
  for (; std::getline(file, line); ++table.rows) {
    std::vector<std::string> cells = fields(line, ',');
    const auto index = std::ranges::find(names, cells[label]) - names.begin();
    if (index == std::ssize(names)) names.push_back(cells[label]);
    table.labels.classes.push_back(static_cast<std::int32_t>(index));
    cells.erase(cells.begin() + label);
    cells.resize(table.columns.size());
    for (const std::string& cell : cells) {
      const bool missing = cell.find_first_of("0123456789") == std::string::npos;
      table.values.push_back(std::stod(missing ? "nan" : cell));
    }
  }
  return table;
}

Matrix gaussian(Index rows, Index columns, Index stream) {
  engine::RandomStream random({0, stream}, engine::Purpose::training_data);
  return normal_matrix(rows, columns, random);
}

}  // namespace latentsweep::testing
