#include "host/store/written_studies.hpp"

#include <array>

#include "host/store/recipe_json.hpp"
#include "host/text/printable.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

// Every study has them, so the record does not list them.
constexpr std::array kCommonTables = {"trials", "summary"};

constexpr std::pair<const char*, std::vector<std::string> StudyResult::*> kSentences[] = {
    {"notes", &StudyResult::notes},
    {"conclusion", &StudyResult::conclusion},
    {"failed", &StudyResult::failed},
    {"not_converged", &StudyResult::not_converged}};

fs::path written_path(const fs::path& folder) {
  return folder / "store" / "written";
}

Json curves_json(const std::vector<Curve>& curves) {
  Json json = Json::array();
  for (const Curve& curve : curves) {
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

Curve json_curve(const Json& json) {
  Curve curve{json_text(json.at("axis")),        json_text(json.at("score")),
              json_text(json.at("title")),       json_text(json.at("axis_label")),
              json_text(json.at("score_label")), json.at("logarithmic_axis").get<bool>()};
  for (const Json& pair : json.at("references"))
    curve.references.emplace_back(json_text(pair.at(0)), json_text(pair.at(1)));
  return curve;
}

Json answer_json(const Answer& answer) {
  Json json = Json::object();
  for (const auto& [name, field] : answer) json[name] = std::visit(ValueJson(), field);
  return json;
}

WrittenStudy json_written(const std::string& name, const Json& json) {
  const auto optional = [&json](const char* key) { return json.value(key, Json::array()); };
  WrittenStudy study{{}, json.at("attempt"), json.at("trials"), json.at("compared")};
  study.name = name;
  study.sweep = json_file_name(json.at("sweep"));
  if (!json.at("recommended").is_null()) study.recommended = json_text(json.at("recommended"));
  study.tables = {kCommonTables.begin(), kCommonTables.end()};
  for (const Json& table : json.at("tables")) study.tables.push_back(json_file_name(table));
  study.summary = json_text(optional("summary"));
  for (const auto& [key, member] : kSentences) study.*member = printable(json_texts(optional(key)));
  for (const Json& curve : optional("curves")) study.curves.push_back(json_curve(curve));
  for (const Json& figure : optional("figures")) study.figures.push_back(json_file_name(figure));
  study.checksums = json.value("table_checksums", study.checksums);
  const Json answer = json.value(
      "answer",
      Json{{"trial", json.at("recommended")},
           {"reason",
            "These results were written without an answer, which latentsweep report adds."}});
  for (const auto& field : answer.items())
    study.answer[field.key()] = json_value<AnswerField>(field.value());
  return study;
}

}  // namespace

std::vector<WrittenStudy> read_written_studies(const fs::path& folder) {
  std::vector<WrittenStudy> studies;
  for (const std::string& name : json_stems(written_path(folder))) {
    const fs::path path = written_path(folder) / (name + ".json");
    studies.push_back(blaming(path, "remove it and run latentsweep report",
                              [&] { return json_written(name, read_sealed(path)); }));
  }
  return studies;
}

void write_written_study(const fs::path& folder, const WrittenStudy& study) {
  Json json = {
      {"sweep", study.sweep},
      {"attempt", study.attempt},
      {"trials", study.trials},
      {"compared", study.compared},
      {"recommended", study.recommended.empty() ? Json() : Json(study.recommended)},
      {"tables", texts_json({study.tables.begin() + kCommonTables.size(), study.tables.end()})},
      {"table_checksums", study.checksums},
      {"summary", text_json(study.summary)},
      {"answer", answer_json(study.answer)},
      {"curves", curves_json(study.curves)},
      {"figures", study.figures}};
  for (const auto& [key, member] : kSentences) json[key] = texts_json(study.*member);
  write_file(written_path(folder) / (study.name + ".json"), sealed(std::move(json), 1));
}

std::string answer_text(const Answer& answer) {
  return answer_json(answer).dump(2) + '\n';
}

}  // namespace latentsweep::host
