// The program's streams, exit statuses and display of progress.
#pragma once

#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>

#include <latentsweep/study.hpp>

#include "host/text/words.hpp"

namespace latentsweep::host {

enum ExitStatus { kDone = 0, kCouldNotRun = 1, kBadInput = 2, kFailedTrials = 3, kSignalled = 128 };

// With its control characters, and so never a user's text. False where some of it was lost.
inline bool print_raw(std::FILE* stream, const std::string& text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

// A closed stream costs its text, and never the sweep.
inline void print(std::FILE* stream, const std::string& text) {
  print_raw(stream, printable(text));
}

// Here the output is the result, so losing some of it is an error.
inline void print_result(const std::string& text) {
  if (!print_raw(stdout, printable(text))) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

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
