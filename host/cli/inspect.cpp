#include "host/cli/arguments.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/numerics/vectors.hpp"
#include "host/input/formats/bytes.hpp"
#include "host/input/screening/screening.hpp"
#include "host/sweep/machine.hpp"
#include "host/sweep/prepare.hpp"

namespace latentsweep::host {
namespace {

using Json = nlohmann::json;

std::vector<Index> class_sizes(const engine::Labels& labels) {
  std::vector<Index> sizes(labels.names.size());
  for (const std::int32_t item : labels.classes) {
    if (item != kMissingClass) ++sizes[item];
  }
  return sizes;
}

using Doubts = std::vector<Doubt>;

std::string as_json(const Input& input, const Account& account, const Doubts& doubts) {
  const Data& table = input.table;
  Json json = {{"rows", table.rows},
               {"columns", Json::array()},
               {"column_means", Json::array()},
               {"missing_cells", input.missing_cells},
               {"label", input.label.empty() ? Json() : Json(input.label)},
               {"classes", Json::object()},
               {"ignored", Json::object()},
               {"warnings", account.warnings},
               {"checks", Json::array()},
               {"format", input.form},
               {"assumed", input.notes},
               {"dropped_rows", std::ssize(input.kept) - table.rows}};
  for (const FeatureSummary& feature : account.features) {
    json["columns"].push_back(table.columns[feature.place]);
    json["column_means"].push_back(feature.mean);
  }
  const std::vector<Index> sizes = class_sizes(table.labels);
  for (std::size_t i = 0; i < sizes.size(); ++i) json["classes"][table.labels.names[i]] = sizes[i];
  for (const LeftOut& column : account.left_out) json["ignored"][column.name] = column.reason;

  for (const Doubt& doubt : doubts) {
    json["checks"].push_back(
        {{"check", name_of(doubt.check)}, {"fault", doubt.fault}, {"remedy", doubt.remedy}});
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

// The first rows, and how many more there are.
template <class Items, class Row>
std::string section(const std::string& heading, const Items& items, Row row) {
  constexpr std::size_t kMostRows = 60;
  if (items.empty()) return "";
  std::string text = '\n' + heading + '\n';
  for (std::size_t i = 0; i < std::min(items.size(), kMostRows); ++i) text += row(i) + '\n';
  if (items.size() > kMostRows)
    text += fmt::format("and {} more; --json lists all\n", items.size() - kMostRows);
  return text;
}

std::string as_text(const Input& input, const Account& account) {
  const Data& table = input.table;
  const std::vector<Index> sizes = class_sizes(table.labels);
  std::string text = fmt::format("{}\nFormat: {}.\n", account.description, input.form);
  text += section(fmt::format("{:<28} {:>12} {:>12} {:>12} {:>12} {:>8}", "Feature", "mean", "sd",
                              "least", "most", "missing"),
                  account.features, [&](std::size_t i) {
                    const FeatureSummary& feature = account.features[i];
                    return fmt::format("{:<28} {:12.6g} {:12.6g} {:12.6g} {:12.6g} {:8}",
                                       in_quotes(table.columns[feature.place]), feature.mean,
                                       std::sqrt(feature.variance), feature.least, feature.most,
                                       table.rows - feature.present);
                  });
  text += section(fmt::format("{:<28} {:>12}", "Class", "rows"), sizes, [&](std::size_t i) {
    return fmt::format("{:<28} {:12}", in_quotes(table.labels.names[i]), sizes[i]);
  });
  text +=
      section(fmt::format("{:<28} {}", "Left out", "why"), account.left_out, [&](std::size_t i) {
        return fmt::format("{:<28} {}", in_quotes(account.left_out[i].name),
                           account.left_out[i].reason);
      });
  if (!account.warnings.empty()) text += '\n';
  for (const std::string& warning : account.warnings)
    text += Remark{warning, Remark::Kind::warning}.sentence() + '\n';
  return text;
}

}  // namespace

std::string inspect(const OptionMap& given) {
  OptionMap options = given;
  const auto reading = options.as<ReadSettings>();
  const auto run = options.as<RunSettings>();
  Input input =
      read_input(reading, {.takes_sparse = true},
                 {.check_size = reading_check(memory_budget(run.memory)), .keep_missing = true});
  for (const StudyKind& kind : study_kinds()) {
    if (kind.adapt != nullptr) kind.adapt(options, input, false);
  }
  Account account = account_of(input, reading);
  // They stay among the features, since a noise study uses them.
  if (reading.columns.empty() && !input.table.sparse) {
    for (const auto& [name, reason] : clocks_in(input.table))
      account.left_out.push_back({name, in_quotes(name), "by width alone, as " + reason});
  }
  StudyNeeds needs;
  Doubts of_studies;
  for (const StudyKind& kind : study_kinds()) {
    if (kind.preview != nullptr) kind.preview(options, input, account);
    needs.normalizes = needs.normalizes || needs_of(kind, options).normalizes;
    const auto doubt = kind.doubt != nullptr ? kind.doubt(options, input.table) : std::nullopt;
    if (doubt && !reading.accepts(doubt->check)) of_studies.push_back(*doubt);
  }
  Doubts doubts = doubts_about(input, reading, needs);
  engine::extend(doubts, of_studies);
  for (const Doubt& doubt : doubts) {
    account.warnings.push_back(fmt::format("the check {} would stop a study: {} {}",
                                           name_of(doubt.check), doubt.fault, choices_for(doubt)));
  }
  if (input.missing_cells > 0 && reading.missing == ReadSettings::Missing::error) {
    account.warnings.push_back(fmt::format("a sweep refuses {} without --missing drop or model.",
                                           counted(input.missing_cells, "missing cell")));
  }
  return run.json ? as_json(input, account, doubts) : as_text(input, account);
}

}  // namespace latentsweep::host
