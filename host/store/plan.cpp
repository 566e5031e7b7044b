#include "host/store/plan.hpp"

#include <fmt/format.h>

#include <system_error>

#include "host/store/json.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

fs::path manifest_path(const fs::path& folder) {
  return folder / "store" / "manifest.json";
}

fs::path plans_path(const fs::path& folder) {
  return folder / "store" / "sweeps";
}

}  // namespace

void fields(auto field, PlannedPoint& point) {
  field("axes", point.axes);
  field("key", point.key);
  field("cost", point.cost);
  field("trials", point.trials);
}

void fields(auto field, Remark& remark) {
  field("text", remark.text);
  field("kind", remark.kind);
  field("remedy", remark.remedy);
}

void fields(auto field, PlannedStudy& study) {
  fields(field, study.recipe);
  field("name", study.name);
  field("remark_parts", study.remarks);
  field("data", study.data);
  field("data_hash", study.data_hash);
  field("seed", study.seed);
  field("trials", study.trials);
  field("adaptive", study.adaptive);
  field("axes", study.axis_names);
  field("points", study.points);
}

void fields(auto field, Plan& plan) {
  field("sweep", plan.id);
  field("spec", plan.spec);
  field("spec_format", plan.spec_format);
  field("device", plan.device);
  field("studies", plan.studies);
}

static Plan checked_plan(const Json& json) {
  auto plan = decoded<Plan>(json);
  check_file_name(plan.id);
  const std::string mark = Remark{"", Remark::Kind::warning}.sentence();
  for (std::size_t i = 0; i < plan.studies.size(); ++i) {
    PlannedStudy& study = plan.studies[i];
    check_file_name(study.name);
    if (!study.data.empty()) check_file_name(study.data);
    for (const PlannedPoint& point : study.points) check_file_name(point.key);
    if (!study.remarks.empty()) continue;
    // 0.1.0 stored only the sentences.
    for (const std::string& text :
         decoded<std::vector<std::string>>(json["studies"][i].at("remarks"))) {
      study.remarks.push_back(text.starts_with(mark)
                                  ? Remark{text.substr(mark.size()), Remark::Kind::warning}
                                  : Remark{text});
    }
  }
  return plan;
}

Index Plan::trials() const {
  Index count = 0;
  for (const PlannedStudy& study : studies) {
    for (Index point = 0; point < std::ssize(study.points); ++point)
      count += study.trials_at(point);
  }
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
    return blaming(path, otherwise, [&] { return checked_plan(read_sealed(path)); });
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
  Json json = encoded(plan);
  for (std::size_t i = 0; i < plan.studies.size(); ++i) {
    Json& study = json["studies"][i];
    if (plan.studies[i].data.empty()) study["data"] = nullptr;
    study["remarks"] = Json::array();
    for (const Remark& remark : plan.studies[i].remarks)
      study["remarks"].push_back(encoded(remark.sentence()));
  }
  const std::string text = sealed(std::move(json), 1);
  // Every shard comes here, and on NFS a file that is replaced goes stale for those who read it.
  for (const fs::path& file : {plans_path(folder) / (plan.id + ".json"), manifest_path(folder)}) {
    if (std::error_code absent;
        fs::file_size(file, absent) != text.size() || read_file(file) != text)
      write_file(file, text);
  }
}

}  // namespace latentsweep::host
