// Running another program, with no shell between.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace latentsweep::host {

using Environment = std::map<std::string, std::string>;

Environment own_environment();

// The first executable file of that name in a folder of PATH.
std::optional<std::filesystem::path> find_program(const std::string& name,
                                                  const Environment& environment);

struct ProcessResult {
  int status = 0;  // after a signal, 128 and its number
  std::string output;
  std::string errors;
};

// `command` starts with the program's path. Waits for its end. Throws std::system_error.
ProcessResult run_process(std::vector<std::string> command, const Environment& environment);

}  // namespace latentsweep::host
