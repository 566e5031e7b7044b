// The noise study's answer, for people.
#pragma once

#include <string>
#include <vector>

#include "engine/noise/noise_study.hpp"
#include "host/report/results.hpp"

namespace latentsweep::host {

struct NoiseReport {
  const engine::NoiseStudy& study;
  const Grid& grid;
  engine::Results results;
  engine::NoiseAnswer answer;
  const std::vector<std::string>& features;  // of a file
  bool of_cells = false;                     // its rows are taken for single cells
  bool adaptive = false;

  const engine::NoiseSettings& at(Index point) const { return study.grid()[point]; }
  bool thins() const { return at(0).thins(); }
  // An adaptive sweep need not run the levels that calibrate it.
  bool has_bound() const { return at(0).fits_gplvm() && !thins() && !adaptive; }
  const char* axis() const { return thins() ? "depth" : "sigma"; }
  // "sigma 0.3", "depth 0.1"
  std::string level_of(Index point) const;
  // The median, at a depth.
  double counts_per_row(double depth) const { return depth * study.data().counts_per_row; }
  bool labelled() const { return study.data().example.labelled(); }
  engine::Method method() const { return answer.chosen().method; }
  std::string rate_of(engine::Method one) const { return study.columns().rate_of(at(0), one); }
  // To follow "with": "rayleigh noise, latents 5".
  std::string name_of(const engine::NoiseCurve& curve) const;
};

Findings noise_findings(const NoiseReport& report, const std::vector<std::string>& row_names);

// Its parts. The first two add a conclusion for each curve, and columns to the summary.
void add_answer(const NoiseReport& report, Findings& findings);
void add_bounds(const NoiseReport& report, Findings& findings);
void add_noise_figures(const NoiseReport& report, Findings& findings);

// The answer's sentences, and why a method's curve gives no budget, which is empty where it does.
std::vector<std::string> noise_conclusion(const NoiseReport& report);
std::string reason_against(const NoiseReport& report, const engine::MethodCurve& curve);

// The grid points whose first fit is drawn with its clusters.
std::vector<Index> pictured_points(const engine::NoiseStudy& study, engine::Results results);

}  // namespace latentsweep::host
