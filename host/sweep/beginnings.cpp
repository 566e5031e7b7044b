#include "host/sweep/beginnings.hpp"

#include <fmt/format.h>

#include "engine/core/cells.hpp"
#include "host/options/spec.hpp"
#include "host/store/plan.hpp"
#include "host/sweep/folder.hpp"
#include "host/text/files.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {

Beginnings beginnings_for(const engine::Options& sweep_options) {
  Beginnings beginnings;
  for (const std::filesystem::path& folder : folders_with_stores(sweep_options)) {
    for (const std::string& id : plan_ids(folder)) {
      const Plan plan = read_plan(folder, id);
      if (!has_format_1(plan.spec)) continue;
      for (const PlannedStudy& study : plan.studies) {
        if (!study.data.empty()) beginnings.data_hashes.insert(study.data_hash);
        for (const PlannedPoint& point : study.points) beginnings.point_keys.insert(point.key);
      }
    }
  }
  return beginnings;
}

std::string checksum_for(const StudyRequest& study, const std::string& data_hash) {
  Checksum reading;
  for (const Option& option : study_options(study.kind)) {
    if (option.scope != Scope::input || option.key == "checksum" || !study.options.has(option.key))
      continue;
    reading.add('\n' + option.key);
    if (option.path) continue;  // a file may move
    for (const engine::OptionValue& value : study.options.values(option.key)) {
      reading.add(' ' + engine::option_text(value));
    }
  }
  return data_hash + '/' + reading.text().substr(0, 8);
}

std::optional<std::string> format_1_checksum(const StudyRequest& study) {
  if (!study.options.has("checksum")) return std::nullopt;
  const auto text = study.options.get<std::string>("checksum");
  return text.find('/') == std::string::npos ? std::optional(text) : std::nullopt;
}

std::optional<engine::Doubt> doubt_checksum(const StudyRequest& study, const std::string& source,
                                            const std::string& data_hash) {
  if (!study.options.has("checksum")) return std::nullopt;
  const auto recorded = study.options.get<std::string>("checksum");
  const std::string earlier = recorded.substr(0, recorded.find('/'));
  if (earlier == data_hash) return std::nullopt;
  if (!format_1_checksum(study) && recorded != checksum_for(study, earlier)) return std::nullopt;
  return engine::Doubt{
      "changed-data",
      fmt::format("the data in {} has changed since the spec was written{}: its checksum was {}, "
                  "and is {}.",
                  source, format_1_checksum(study) ? ", or is read more rightly than then" : "",
                  earlier, data_hash),
      "Put the earlier data back, or give latentsweep run the sweep's folder, which has a copy."};
}

}  // namespace latentsweep::host
