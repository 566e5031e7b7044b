// What a sweep's tables say.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/core/study.hpp"

namespace latentsweep::host {

// What lies in a study's folder.
struct WrittenStudy {
  std::string name;
  std::string sweep;  // the plan's id
  Index attempt = 0;
  Index trials = 0;
  bool compared = false;
  std::string recommended;          // a trial's id, or empty
  std::vector<std::string> tables;  // beside trials.csv and summary.csv
  // What the terminal shows, and what to draw.
  std::string summary = {};
  std::vector<std::string> notes = {};
  std::vector<std::string> conclusion = {};
  std::vector<std::string> failed = {};
  std::vector<std::string> not_converged = {};
  std::vector<engine::Curve> curves = {};
  std::vector<std::string> figures = {};  // those that may lie in figures/
};

std::vector<WrittenStudy> read_written_studies(const std::filesystem::path& folder);
void write_written_study(const std::filesystem::path& folder, const WrittenStudy& study);

}  // namespace latentsweep::host
