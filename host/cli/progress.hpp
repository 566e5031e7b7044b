#pragma once

#include <string>

#include <latentsweep/study.hpp>

namespace latentsweep::host {

// What to print as a sweep advances: on a terminal a bar that redraws itself, and elsewhere plain
// lines that grow rarer, so that a long run leaves a short log.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(bool terminal) : terminal_(terminal) {}

  // At `seconds` since the start. Mostly empty.
  std::string update(const latentsweep::Progress& progress, double seconds);

  // Takes the bar away.
  std::string finish() const { return terminal_ ? "\r\x1b[K" : ""; }

 private:
  bool terminal_;
  double next_seconds_ = 0;
};

// "40 s", "3 min 20 s", "2 h 5 min"
std::string duration_text(double seconds);

}  // namespace latentsweep::host
