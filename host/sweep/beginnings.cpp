#include "host/sweep/prepare.hpp"

#include <fmt/format.h>

#include "host/sweep/folder.hpp"

namespace latentsweep::host {

Beginnings beginnings_for(const std::optional<std::string>& out) {
  Beginnings beginnings;
  for (const std::filesystem::path& folder : folders_with_stores(out)) {
    for (const std::string& id : plan_ids(folder)) {
      const Plan plan = read_plan(folder, id);
      if (plan.spec_format != 1) continue;
      for (const PlannedStudy& study : plan.studies) {
        beginnings.data_hashes.insert(study.data_hash);
        for (const PlannedPoint& point : study.points) beginnings.point_keys.insert(point.key);
      }
    }
  }
  return beginnings;
}

std::string checksum_for(const StudyRequest& study, const std::string& data_hash) {
  Checksum reading;
  for (const Option& option : study_options(*study.kind)) {
    if (option.scope != Scope::input || option.key == option_of(&StudySettings::checksum).key ||
        !study.options.has(option))
      continue;
    reading.add('\n' + option.key);
    if (option.path) continue;  // a file may move
    for (const OptionValue& value : study.options.at(option.key)) {
      reading.add(' ' + option_text(value));
    }
  }
  return data_hash + '/' + reading.text().substr(0, 8);
}

std::optional<std::string> format_1_checksum(const StudyRequest& study) {
  const auto text = study.options.get(&StudySettings::checksum);
  return text && text->find('/') == std::string::npos ? text : std::nullopt;
}

std::optional<Doubt> doubt_checksum(const StudyRequest& study, const std::string& source,
                                    const std::string& data_hash) {
  const std::string recorded = study.options.get(&StudySettings::checksum).value_or(data_hash);
  const std::string earlier = recorded.substr(0, recorded.find('/'));
  if (earlier == data_hash) return std::nullopt;
  if (!format_1_checksum(study) && recorded != checksum_for(study, earlier)) return std::nullopt;
  return Doubt{
      Check::changed_data,
      fmt::format("the data in {} has changed since the spec was written{}: its checksum was {}, "
                  "and is {}.",
                  source, format_1_checksum(study) ? ", or is read more rightly than then" : "",
                  earlier, data_hash),
      "Put the earlier data back, or give latentsweep run the sweep's folder, which has a copy."};
}

}  // namespace latentsweep::host
