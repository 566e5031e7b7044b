#include "host/report/statistics.hpp"

#include <string_view>
#include <unordered_map>

namespace latentsweep::host {

Summary::Summary(const StudyResults& study) : study_(study) {
  for (std::size_t point = 0; point < study.trials.size(); ++point) {
    std::unordered_map<std::string_view, std::vector<double>> columns;
    for (const engine::Trial& trial : study.trials[point]) {
      if (trial.failed()) continue;
      for (const auto& [score, value] : trial.scores) columns[score].push_back(value);
    }
    for (const auto& [score, values] : columns) {
      estimates_.try_emplace(std::string(score), study.trials.size()).first->second[point] =
          engine::estimate(values);
    }
  }
}

std::optional<engine::Estimate> Summary::at(Index point, const std::string& score) const {
  const auto found = estimates_.find(score);
  return found == estimates_.end() ? std::nullopt : found->second.at(point);
}

const Column* Summary::added_column(const std::string& name) const {
  const std::vector<Column>& columns = study_.findings.summary_columns.columns;
  const auto found = std::ranges::find(columns, name, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

double Summary::value(Index point, const std::string& name) const {
  if (const auto found = at(point, name)) return found->mean;
  const Column* const column = added_column(name);
  return column != nullptr && column->texts.empty() ? column->numbers.at(point) : NAN;
}

}  // namespace latentsweep::host
