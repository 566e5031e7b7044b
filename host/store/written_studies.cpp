#include "host/store/results.hpp"

#include <array>

#include "host/store/json.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

// Every study has them, so the record does not list them.
constexpr std::array kCommonTables = {"trials", "summary"};

fs::path written_path(const fs::path& folder) {
  return folder / "store" / "written";
}

}  // namespace

void fields(auto field, Curve& curve) {
  field("axis", curve.axis);
  field("score", curve.score);
  field("title", curve.title);
  field("axis_label", curve.axis_label);
  field("score_label", curve.score_label);
  field("logarithmic_axis", curve.logarithmic_axis);
  field("references", curve.references);
}

void fields(auto field, WrittenStudy& study) {
  field("sweep", study.sweep);
  field("attempt", study.attempt);
  field("trials", study.trials);
  field("compared", study.compared);
  field("recommended", study.recommended);
  field("answer", study.answer);
  field("tables", study.tables);
  field("table_checksums", study.checksums);
  field("summary", study.summary);
  field("notes", study.notes);
  field("conclusion", study.conclusion);
  field("failed", study.failed);
  field("not_converged", study.not_converged);
  field("curves", study.curves);
  field("figures", study.figures);
}

static WrittenStudy checked_record(const std::string& name, const Json& json) {
  auto study = decoded<WrittenStudy>(json);
  study.name = name;
  study.tables.insert(study.tables.begin(), kCommonTables.begin(), kCommonTables.end());
  check_file_name(study.sweep);
  for (const auto* names : {&study.tables, &study.figures})
    std::ranges::for_each(*names, check_file_name);
  for (auto* texts : {&study.notes, &study.conclusion, &study.failed, &study.not_converged})
    *texts = printable(*texts);
  study.answer.try_emplace("trial", decoded<AnswerField>(json.at("recommended")));
  study.answer.try_emplace(
      "reason", "These results were written without an answer, which latentsweep report adds.");
  return study;
}

std::vector<WrittenStudy> read_written_studies(const fs::path& folder) {
  std::vector<WrittenStudy> studies;
  for (const std::string& name : json_stems(written_path(folder))) {
    const fs::path path = written_path(folder) / (name + ".json");
    studies.push_back(blaming(path, "remove it and run latentsweep report",
                              [&] { return checked_record(name, read_sealed(path)); }));
  }
  return studies;
}

void write_written_study(const fs::path& folder, const WrittenStudy& study) {
  Json json = encoded(study);
  if (study.recommended.empty()) json["recommended"] = nullptr;
  json["tables"] = std::vector(study.tables.begin() + kCommonTables.size(), study.tables.end());
  write_file(written_path(folder) / (study.name + ".json"), sealed(std::move(json), 1));
}

std::string answer_text(const Answer& answer) {
  return encoded(answer).dump(2) + '\n';
}

}  // namespace latentsweep::host
