// The program's streams and exit statuses.
#pragma once

#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>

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

}  // namespace latentsweep::host
