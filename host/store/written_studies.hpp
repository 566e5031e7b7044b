// What lies in a study's folder.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <latentsweep/sweep.hpp>

#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

// The store has no `kind` and `axes` here, since the plan has them.
struct WrittenStudy : StudyResult {
  Index attempt = 0;
  Index trials = 0;
  bool compared = false;
  std::vector<std::string> figures = {};              // those that may lie in figures/
  std::map<std::string, std::string> checksums = {};  // of its stored tables; 0.1.0 stored none
};

std::vector<WrittenStudy> read_written_studies(const std::filesystem::path& folder);
void write_written_study(const std::filesystem::path& folder, const WrittenStudy& study);

inline constexpr const char* kAnswerFile = "answer.json";
std::string answer_text(const Answer& answer);

}  // namespace latentsweep::host
