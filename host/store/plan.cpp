#include "host/store/plan.hpp"

#include <fmt/format.h>

#include <system_error>

#include "host/store/recipe_json.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

fs::path manifest_path(const fs::path& folder) {
  return folder / "store" / "manifest.json";
}

fs::path plans_path(const fs::path& folder) {
  return folder / "store" / "sweeps";
}

Json study_json(const PlannedStudy& study) {
  Json json = {{"name", study.name},
               {"remarks", Json::array()},
               {"remark_parts", Json::array()},
               {"data", study.data.empty() ? Json() : Json(study.data)},
               {"data_hash", study.data_hash},
               {"seed", study.seed},
               {"trials", study.trials},
               {"axes", study.axis_names},
               {"points", Json::array()}};
  json.update(recipe_json(study.recipe));
  for (const Remark& remark : study.remarks) {
    json["remarks"].push_back(text_json(remark.sentence()));
    json["remark_parts"].push_back({{"text", text_json(remark.text)},
                                    {"warning", remark.kind == Remark::Kind::warning},
                                    {"remedy", text_json(remark.remedy)}});
  }
  for (const PlannedPoint& point : study.points) {
    json["points"].push_back(
        {{"axes", values_json(point.axes)}, {"key", point.key}, {"cost", point.cost}});
  }
  return json;
}

std::vector<Remark> json_remarks(const Json& study) {
  const auto kind = [](bool warning) {
    return warning ? Remark::Kind::warning : Remark::Kind::note;
  };
  std::vector<Remark> remarks;
  for (const Json& parts : study.value("remark_parts", Json::array())) {
    remarks.push_back(
        {json_text(parts.at("text")), kind(parts.at("warning")), json_text(parts.at("remedy"))});
  }
  if (!remarks.empty()) return remarks;
  // 0.1.0 stored only the sentences.
  const std::string mark = Remark{"", Remark::Kind::warning}.sentence();
  for (const std::string& text : json_texts(study.at("remarks"))) {
    remarks.push_back(
        {text.substr(text.starts_with(mark) ? mark.size() : 0), kind(text.starts_with(mark))});
  }
  return remarks;
}

PlannedStudy json_study(const Json& json) {
  PlannedStudy study;
  study.name = json_file_name(json.at("name"));
  study.recipe = json_recipe(json);
  study.remarks = json_remarks(json);
  if (!json.at("data").is_null()) study.data = json_file_name(json.at("data"));
  study.data_hash = json.at("data_hash").get<std::string>();
  study.seed = json.at("seed").get<std::uint64_t>();
  study.trials = json.at("trials").get<Index>();
  study.axis_names = json_texts(json.at("axes"));
  for (const Json& point : json.at("points")) {
    study.points.push_back({json_values(point.at("axes")), json_file_name(point.at("key")),
                            point.at("cost").get<double>()});
  }
  return study;
}

Plan json_plan(const Json& json) {
  Plan plan{json_file_name(json.at("sweep")),
            {},
            json_text(json.at("spec")),
            json_text(json.at("device")),
            json.value("spec_format", 1)};
  for (const Json& study : json.at("studies")) plan.studies.push_back(json_study(study));
  return plan;
}

}  // namespace

Index Plan::trials() const {
  Index count = 0;
  for (const PlannedStudy& study : studies) count += study.trials * std::ssize(study.points);
  return count;
}

std::string trial_id(const PlannedStudy& study, Index point, Index trial) {
  return trial_id(study.name, study.points.at(point).axes, trial);
}

bool is_hashed_name(const std::string& name) {
  const std::size_t digits = name.find_first_not_of("0123456789abcdef");
  return digits >= 12 && digits < name.size() && name[digits] == '.';
}

bool has_store(const fs::path& folder) {
  // Segments are listed first: another process may be starting, and it writes them last.
  std::error_code error;
  return std::ranges::any_of(names_in(folder / "store" / "segments"), is_hashed_name) ||
         (fs::exists(manifest_path(folder), error) && fs::is_directory(plans_path(folder), error));
}

std::vector<std::string> plan_ids(const fs::path& folder) {
  return json_stems(plans_path(folder));
}

Plan read_plan(const fs::path& folder, const std::string& id) {
  if (!has_store(folder)) {
    throw InputError(fmt::format("{} holds no sweep.", folder.string()),
                     "Give the folder that a sweep wrote, as named by its --out.");
  }
  const auto read = [](const fs::path& path, const std::string& otherwise) {
    return blaming(path, otherwise, [&] { return json_plan(read_sealed(path)); });
  };
  // Always, since its format is the store's.
  Plan latest = read(manifest_path(folder), fmt::format("copy the newest file of {} over it",
                                                        plans_path(folder).string()));
  if (id.empty() || id == latest.id) return latest;
  if (const std::vector<std::string> ids = plan_ids(folder); std::ranges::count(ids, id) == 0) {
    throw InputError(
        fmt::format("{} holds no sweep {}.", folder.string(), in_quotes(id)),
        fmt::format("Give --sweep one of {}, or leave it out for the latest.", listed(ids)));
  }
  return read(plans_path(folder) / (id + ".json"), "remove it and run that sweep's command again");
}

void write_plan(const fs::path& folder, const Plan& plan) {
  Json json = {{"sweep", plan.id},
               {"spec", text_json(plan.spec)},
               {"device", plan.device},
               {"spec_format", plan.spec_format},
               {"studies", Json::array()}};
  for (const PlannedStudy& study : plan.studies) json["studies"].push_back(study_json(study));
  const std::string text = sealed(std::move(json), 1);
  write_file(plans_path(folder) / (plan.id + ".json"), text);
  write_file(manifest_path(folder), text);
}

}  // namespace latentsweep::host
