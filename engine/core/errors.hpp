#pragma once

#include <stdexcept>
#include <string>

namespace latentsweep::engine {

// A bad file, cell, option or key. The first line names the place and the value; a second line,
// indented by two spaces, gives the remedy.
class InputError : public std::runtime_error {
 public:
  InputError(const std::string& fault, const std::string& remedy)
      : std::runtime_error(fault + "\n  " + remedy) {}
};

}  // namespace latentsweep::engine
