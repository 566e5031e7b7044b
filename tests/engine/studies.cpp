#include "tests/engine/studies.hpp"

#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <fstream>
#include <sstream>
#include <thread>

#include <latentsweep/errors.hpp>
#include "kernels/devices.hpp"
#include "tests/support/checks.hpp"

namespace latentsweep::testing {
namespace {

using namespace engine;

std::vector<std::string> fields(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

StudyKind find_kind(const std::string& name) {
  for (const StudyKind& kind : study_kinds()) {
    if (kind.name == name) return kind;
  }
  throw std::invalid_argument(name);
}

Values parse_values(OptionType type, const std::string& text) {
  Values values;
  for (const std::string& part : fields(text, ',')) {
    if (type == OptionType::integer) values.emplace_back(std::int64_t{std::stoll(part)});
    if (type == OptionType::real) values.emplace_back(std::stod(part));
    if (type == OptionType::text) values.emplace_back(part);
  }
  return values;
}

std::vector<TrialId> first_trials(Index count) {
  std::vector<TrialId> trials(count);
  for (Index k = 0; k < count; ++k) trials[k] = {1, k};
  return trials;
}

}  // namespace

std::unique_ptr<Study> create_study(const std::string& kind, const std::string& options,
                                    std::optional<Table> data) {
  std::map<std::string, std::string> given;
  for (const std::string& pair : fields(options, ' ')) {
    given[fields(pair, '=').at(0)] = fields(pair, '=').at(1);
  }
  const StudyKind found = find_kind(kind);
  Options parsed;
  for (const OptionSpec& spec : found.options) {
    const std::string text = given.contains(spec.key) ? given[spec.key] : spec.fallback;
    if (!text.empty()) parsed.set(spec.key, parse_values(spec.type, text));
    given.erase(spec.key);
  }
  if (!given.empty()) throw std::invalid_argument(given.begin()->first);
  return found.create(parsed, std::move(data));
}

std::string refusal(const std::string& kind, const std::string& options,
                    std::optional<Table> data) {
  try {
    create_study(kind, options, std::move(data));
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

Results run_trials(const Study& study, Index point, Index count) {
  return study.run(
      point, first_trials(count), *kernels::open_cpu(), [](double /*done*/) {}, nullptr);
}

double mean_score(const Results& results, const std::string& name) {
  double sum = 0;
  for (const TrialResult& result : results) sum += result.scores.at(name);
  return sum / results.size();
}

void expect_repeatable(const std::string& kind, const std::string& options,
                       const std::optional<Table>& data) {
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 3);
  const auto backend = kernels::open_cpu();
  const auto study = create_study(kind, options, data);
  const std::vector<TrialId> trials = first_trials(3);
  std::vector<double> reports;
  Results together;
  tbb::task_arena(3).execute([&] {
    const auto caller = std::this_thread::get_id();
    together = study->run(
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

  const auto again = find_kind(kind).create(study->resolved_options(), data);
  EXPECT_EQ(again->axis_names(), study->axis_names());
  tbb::task_arena(1).execute([&] {
    for (std::size_t k = 0; k < trials.size(); ++k) {
      const Results alone = again->run(
          0, {&trials[k], 1}, *backend, [](double /*done*/) {}, nullptr);
      EXPECT_EQ(alone.at(0).scores, together[k].scores);
      EXPECT_FALSE(alone[0].scores.empty());
    }
  });
}

Table as_table(const Matrix& x, int classes) {
  Table table{"data.csv", x.rows, {}, x.values, {}};
  for (Index j = 1; j <= x.columns; ++j) table.columns.push_back("c" + std::to_string(j));
  for (int k = 0; k < classes; ++k) table.labels.names.push_back(std::to_string(k));
  for (int i = 0; i < x.rows && classes > 0; ++i) table.labels.classes.push_back(i % classes);
  return table;
}

std::optional<Table> shared_table(const std::string& name, Index label) {
  std::ifstream file(shared_file(name));
  std::string line;
  if (!std::getline(file, line)) return std::nullopt;
  Table table{name, 0, fields(line, ','), {}, {}};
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
  RandomStream random({0, stream}, Purpose::training_data);
  return normal_matrix(rows, columns, random);
}

}  // namespace latentsweep::testing
