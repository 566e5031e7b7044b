#include "host/cli/inspect.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "engine/noise/preprocessing.hpp"
#include "host/input/screening/account.hpp"
#include "host/input/screening/screening.hpp"
#include "host/options/reading.hpp"
#include "host/sweep/limits.hpp"
#include "host/sweep/machine.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using Json = nlohmann::json;

// What a noise study would do next. Without any of these options, the summaries tell as much and no
// copy of the table is made.
void preview_preprocessing(Input& input, engine::Options options, Account& account) {
  const engine::Table& table = input.table;
  std::vector<FeatureSummary>& features = account.features;
  std::vector<std::string> remarks;
  std::vector<std::string> scaling;
  std::vector<double> variances(table.columns.size());
  for (const FeatureSummary& feature : features) variances[feature.place] = feature.variance;
  const bool plain =
      !options.has("normalize") && !options.has("top_variable") && !options.has("scale");
  if (!options.has("top_variable"))
    engine::resolve_scale(variances, table.columns, options, scaling);
  for (const std::string& remark : scaling) {
    input.notes.push_back("For noise: " + remark);
    account.description += ' ' + input.notes.back();
  }
  if (plain) {
    if (scaling.empty()) engine::warn_of_dominant_column(variances, table.columns, remarks);
  }
  std::vector<bool> used(table.columns.size(), plain);
  if (!plain) {
    for (const Index place : engine::preprocess(table, options, remarks).places) used[place] = true;
  }
  for (const std::string& remark : remarks) {
    if (remark.starts_with(kWarning)) account.warnings.push_back(remark.substr(kWarning.size()));
  }
  std::erase_if(features, [&](const FeatureSummary& feature) {
    const std::string& name = table.columns[feature.place];
    if (!used[feature.place]) account.left_out.push_back({name, in_quotes(name), "--top-variable"});
    return !used[feature.place];
  });
}

std::vector<Index> class_sizes(const engine::Labels& labels) {
  std::vector<Index> sizes(labels.names.size());
  for (const std::int32_t item : labels.classes) {
    if (item != kMissingClass) ++sizes[item];
  }
  return sizes;
}

using Doubts = std::vector<Doubt>;

std::string as_json(const Input& input, const Account& account, const Doubts& doubts) {
  const engine::Table& table = input.table;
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
  const engine::Table& table = input.table;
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
    text += fmt::format("{}{}\n", kWarning, warning);
  return text;
}

}  // namespace

std::string inspect(const InspectRequest& request) {
  const engine::Options& options = request.options;
  Input input =
      read_input(read_settings(options), {},
                 {.check_size = reading_check(memory_budget(options)), .keep_missing = true});
  Account account = account_of(input, read_settings(options));
  // They stay among the features, since a noise study uses them.
  if (!options.has("columns")) {
    for (const auto& [name, reason] : clocks_in(input.table)) {
      account.left_out.push_back({name, in_quotes(name), "by width alone, as " + reason});
    }
  }
  preview_preprocessing(input, options, account);
  const Doubts doubts = doubts_about(input, options, engine::study_kinds());
  for (const Doubt& doubt : doubts) {
    account.warnings.push_back(fmt::format("the check {} would stop a study: {} {}",
                                           name_of(doubt.check), doubt.fault, choices_for(doubt)));
  }
  if (input.missing_cells > 0 && options.get<std::string>("missing") == "error") {
    account.warnings.push_back(fmt::format("a sweep refuses {} without --missing drop or model.",
                                           counted(input.missing_cells, "missing cell")));
  }
  return options.is_set("json") ? as_json(input, account, doubts) : as_text(input, account);
}

}  // namespace latentsweep::host
