// The width study's answer, for people.
#pragma once

#include <string>
#include <vector>

#include "engine/width/width_study.hpp"
#include "host/report/results.hpp"

namespace latentsweep::host {

struct WidthReport {
  const engine::WidthStudy& study;
  const Grid& grid;
  engine::Results results;
  engine::WidthAnswer answer;
  const kernels::Backend& backend;
  std::optional<Index> adaptive_from = {};  // the widest that an adaptive sweep was asked for
  bool has_more_rounds = false;
  bool has_test_loss = !study.data().recorded || engine::has_held_out_loss(*study.data().recorded);

  Index width_at(Index point) const { return study.grid()[point].width; }
};

Findings width_findings(const WidthReport& report, const std::vector<std::string>& row_names);

// Its parts: the conclusion with the answer's fields, and the curves, figures and headline scores.
void add_advice(const WidthReport& report, Findings& findings);
void add_width_figures(const WidthReport& report, Findings& findings);

}  // namespace latentsweep::host
