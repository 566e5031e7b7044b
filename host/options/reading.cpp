#include "host/options/reading.hpp"

#include "host/input/screening/screening.hpp"

namespace latentsweep::host {
namespace {

Check check_named(const std::string& name) {
  return static_cast<Check>(std::ranges::find(kCheckNames, name) - kCheckNames.begin());
}

}  // namespace

ReadSettings read_settings(const engine::Options& options) {
  const auto list = [&](const char* key) {
    return options.has(key) ? options.list<std::string>(key) : std::vector<std::string>();
  };
  const auto text = [&](const char* key) {
    return options.has(key) ? std::optional(options.get<std::string>(key)) : std::nullopt;
  };
  ReadSettings settings{.data = list("data"),
                        .label = text("label"),
                        .labels = text("labels"),
                        .columns = list("columns"),
                        .drop = list("drop"),
                        .transpose = options.is_set("transpose"),
                        .na = list("na"),
                        .encoding = text("encoding"),
                        .undetected = text("undetected"),
                        .delimiter = text("delimiter"),
                        .decimal = text("decimal"),
                        .sheet = text("sheet")};
  if (text("missing") == "drop") settings.missing = ReadSettings::Missing::drop;
  if (text("missing") == "model") settings.missing = ReadSettings::Missing::model;
  if (text("header") == "yes") settings.header = ReadSettings::Header::yes;
  if (text("header") == "no") settings.header = ReadSettings::Header::no;
  if (options.has("skip")) settings.skip = options.get<Index>("skip");
  for (const std::string& name : list("accept")) settings.accept.push_back(check_named(name));
  return settings;
}

StudyNeeds study_needs(const engine::Options& options, const engine::StudyKind& kind) {
  StudyNeeds needs{.learns_from_order = kind.learns_from_order,
                   .models_missing_cells = kind.models_missing_cells,
                   .normalizes = options.has("normalize")};
  for (const engine::OptionSpec& option : kind.options) {
    if (!options.has(option.key)) continue;
    if (option.role == engine::OptionRole::columns)
      needs.side_columns[option.key] = options.list<std::string>(option.key);
    if (option.role == engine::OptionRole::file)
      needs.second_files[option.key] = options.get<std::string>(option.key);
  }
  return needs;
}

Doubt typed(const engine::Doubt& doubt) {
  return {check_named(doubt.check), doubt.fault, doubt.remedy};
}

std::vector<Doubt> doubts_about(const Input& input, const engine::Options& options,
                                const std::vector<engine::StudyKind>& kinds) {
  std::vector<Doubt> doubts = doubts_about(input, read_settings(options), study_needs(options, {}));
  for (const engine::StudyKind& kind : kinds) {
    const auto doubt = kind.doubt ? kind.doubt(options, input.table) : std::nullopt;
    if (doubt && !engine::accepts(options, doubt->check)) doubts.push_back(typed(*doubt));
  }
  return doubts;
}

}  // namespace latentsweep::host
