#include "host/store/written_studies.hpp"

#include "host/store/json.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

fs::path written_path(const fs::path& folder) {
  return folder / "store" / "written";
}

Json curves_json(const std::vector<engine::Curve>& curves) {
  Json json = Json::array();
  for (const engine::Curve& curve : curves) {
    Json references = Json::array();
    for (const auto& [name, label] : curve.references)
      references.push_back(texts_json({name, label}));
    json.push_back({{"axis", curve.axis},
                    {"score", curve.score},
                    {"title", text_json(curve.title)},
                    {"axis_label", text_json(curve.axis_label)},
                    {"score_label", text_json(curve.score_label)},
                    {"logarithmic_axis", curve.logarithmic_axis},
                    {"references", references}});
  }
  return json;
}

engine::Curve json_curve(const Json& json) {
  engine::Curve curve{json_text(json.at("axis")),        json_text(json.at("score")),
                      json_text(json.at("title")),       json_text(json.at("axis_label")),
                      json_text(json.at("score_label")), json.at("logarithmic_axis").get<bool>()};
  for (const Json& pair : json.at("references"))
    curve.references.emplace_back(json_text(pair.at(0)), json_text(pair.at(1)));
  return curve;
}

}  // namespace

std::vector<WrittenStudy> read_written_studies(const fs::path& folder) {
  std::vector<WrittenStudy> studies;
  for (const std::string& name : json_stems(written_path(folder))) {
    const fs::path path = written_path(folder) / (name + ".json");
    studies.push_back(blaming(path, "remove it and run latentsweep report", [&] {
      const Json json = read_sealed(path);
      WrittenStudy study{name,
                         json_file_name(json.at("sweep")),
                         json.at("attempt").get<Index>(),
                         json.at("trials").get<Index>(),
                         json.at("compared").get<bool>(),
                         json.at("recommended").is_null() ? "" : json_text(json.at("recommended")),
                         {}};
      for (const Json& table : json.at("tables")) study.tables.push_back(json_file_name(table));
      const auto optional = [&json](const char* key) { return json.value(key, Json::array()); };
      study.summary = json_text(optional("summary"));
      study.notes = json_texts(optional("notes"));
      study.conclusion = json_texts(optional("conclusion"));
      study.failed = json_texts(optional("failed"));
      study.not_converged = json_texts(optional("not_converged"));
      for (const Json& curve : optional("curves")) study.curves.push_back(json_curve(curve));
      for (const Json& figure : optional("figures"))
        study.figures.push_back(json_file_name(figure));
      return study;
    }));
  }
  return studies;
}

void write_written_study(const fs::path& folder, const WrittenStudy& study) {
  write_file(written_path(folder) / (study.name + ".json"),
             sealed({{"sweep", study.sweep},
                     {"attempt", study.attempt},
                     {"trials", study.trials},
                     {"compared", study.compared},
                     {"recommended", study.recommended.empty() ? Json() : Json(study.recommended)},
                     {"tables", study.tables},
                     {"summary", text_json(study.summary)},
                     {"notes", texts_json(study.notes)},
                     {"conclusion", texts_json(study.conclusion)},
                     {"failed", texts_json(study.failed)},
                     {"not_converged", texts_json(study.not_converged)},
                     {"curves", curves_json(study.curves)},
                     {"figures", study.figures}},
                    1));
}

}  // namespace latentsweep::host
