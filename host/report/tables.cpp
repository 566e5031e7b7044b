#include "host/report/tables.hpp"

#include <fmt/format.h>

#include <string_view>
#include <unordered_map>

#include "engine/numerics/vectors.hpp"
#include "host/report/rows.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

constexpr std::size_t kTrialsInPiece = 1000;

// A summary's row starts with the axes and the counts.
Table axes_and_counts(const StudyResults& study) {
  Table table = table_with(study.grid.names(), {"trials", "failed"});
  for (Index point = 0; point < study.grid.size(); ++point) {
    const std::vector<engine::Trial>& trials = study.trials[point];
    add_row(table, study.grid.values(point),
            {std::ssize(trials), std::ranges::count_if(trials, &engine::Trial::failed)});
  }
  return table;
}

std::string rounded(double value, int digits) {
  const bool is_long = std::abs(value) >= std::pow(10.0, digits) - 0.5 && std::abs(value) < 1e9;
  return is_long ? fmt::format("{:.0f}", value) : fmt::format("{:.{}g}", value, digits);
}

std::string readable(const Summary& summary, Index point, const std::string& name) {
  const std::optional<engine::Estimate> found = summary.at(point, name);
  if (found && found->spread)
    return rounded(found->mean, 4) + " ± " + rounded(found->spread->high - found->mean, 2);
  if (const double value = summary.value(point, name); !std::isnan(value)) return rounded(value, 4);
  const Column* const column = summary.added_column(name);
  return column == nullptr || column->texts.empty() ? "" : column->texts.at(point);
}

std::size_t characters(const std::string& text) {
  return std::count_if(text.begin(), text.end(),
                       [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; });
}

}  // namespace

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

std::string recommended_id(const StudyResults& study) {
  const std::optional<engine::TrialPlace>& place = study.findings.recommended;
  return place ? study.id_of(place->point, place->trial) : "";
}

std::vector<std::string> conclusion(const StudyResults& study) {
  if (!study.failure.empty()) return {"There is none: " + study.failure};
  std::vector<std::string> sentences = study.findings.conclusion;
  if (const std::string id = recommended_id(study); !id.empty()) {
    sentences.push_back(fmt::format("The recommended fit is trial {}.", id));
  }
  return sentences;
}

LongTable trials_table(const StudyResults& study) {
  Table empty = table_with({"id", "trial", "seed", "status", "message", "device", "seconds"},
                           study.grid.names());
  empty.columns[2].whole = true;
  for (const std::string& score : study.score_names) {
    empty.columns.push_back(
        {.name = score, .whole = std::ranges::count(study.whole_scores, score) > 0});
  }
  return [&study, empty](const TableSink& sink) {
    Table piece = empty;
    for (Index point = 0; point < study.grid.size(); ++point) {
      for (const engine::Trial& trial : study.trials[point]) {
        const auto seed = static_cast<Index>(trial.id.seed);
        Values rest = study.grid.values(point);
        for (const std::string& score : study.score_names)
          rest.emplace_back(trial.score(score).value_or(NAN));
        add_row(piece,
                {study.id_of(point, trial.id.trial), trial.id.trial,
                 seed < Index{1} << 53 ? OptionValue(seed) : std::to_string(seed),
                 status_name(trial.status), trial.message, trial.device, trial.seconds},
                rest);
        if (piece.rows() == kTrialsInPiece) sink(std::exchange(piece, empty));
      }
    }
    sink(piece);
  };
}

Table summary_table(const Summary& summary) {
  const StudyResults& study = summary.study();
  Table table = axes_and_counts(study);
  for (const std::string& score : study.score_names) {
    Table four = table_with({score + "_mean", score + "_sd", score + "_low", score + "_high"});
    for (Index point = 0; point < study.grid.size(); ++point) {
      const engine::Estimate found = summary.at(point, score).value_or(engine::Estimate{NAN, {}});
      const auto [sd, low, high] = found.spread.value_or(engine::Estimate::Spread{NAN, NAN, NAN});
      add_row(four, {found.mean, sd, low, high});
    }
    engine::extend(table.columns, four.columns);
  }
  engine::extend(table.columns, study.findings.summary_columns.columns);
  std::vector<Index> shown = engine::indices_below(study.grid.size());
  std::erase_if(shown, [&](Index point) { return !study.shows(point); });
  for (Column& column : table.columns) {
    column.numbers = engine::pick(column.numbers, 1, shown);
    column.texts = engine::pick(column.texts, 1, shown);
  }
  return table;
}

TextRows readable_summary(const Summary& summary, const std::vector<std::string>& scores) {
  const Index points = summary.study().grid.size();
  TextRows rows(points + 1);
  for (const Column& column : axes_and_counts(summary.study()).columns) {
    rows[0].push_back(column.name);
    for (Index i = 0; i < points; ++i) {
      rows[i + 1].push_back(column.texts.empty() ? fmt::to_string(column.numbers[i])
                                                 : column.texts[i]);
    }
  }
  for (const std::string& score : scores) {
    std::vector<std::string> column = {score};
    for (Index i = 0; i < points; ++i) column.push_back(readable(summary, i, score));
    if (std::ranges::count(column, "") == points) continue;
    for (Index i = 0; i <= points; ++i) rows[i].push_back(column[i]);
  }
  for (Index point = points - 1; point >= 0; --point) {
    if (!summary.study().shows(point)) rows.erase(rows.begin() + point + 1);
  }
  return rows;
}

std::string aligned(const TextRows& rows) {
  std::vector<std::size_t> widths(rows.at(0).size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], characters(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text.append(widths[i] + 2 - characters(row[i]), ' ') += row[i];
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::vector<std::string> trials_with(engine::TrialStatus status, const StudyResults& study,
                                     Index most) {
  std::vector<std::string> lines;
  Index count = 0;
  for (Index point = 0; point < study.grid.size(); ++point) {
    for (const engine::Trial& trial : study.trials[point]) {
      const bool plain = status == engine::TrialStatus::ok && trial.message.empty();
      if (trial.status != status || plain || ++count > most) continue;
      lines.push_back(fmt::format("{}: {}", study.id_of(point, trial.id.trial), trial.message));
    }
  }
  if (count > most) {
    lines.push_back(
        fmt::format("and {} in {}/trials.csv", counted(count - most, "more trial"), study.name));
  }
  return lines;
}

}  // namespace latentsweep::host
