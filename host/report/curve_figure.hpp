// Makes a curve's figure from a study's trials and summary.
#pragma once

#include "host/report/statistics.hpp"

namespace latentsweep::host {

// The means, their 95% intervals and the single trials, beside the curve's references. Its size is
// bounded whatever the grid, and its caption says what that leaves out.
Figure curve_figure(const Summary& summary, const ReportCurve& curve);

}  // namespace latentsweep::host
