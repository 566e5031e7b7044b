// Scripts that complete a command line, written from the table of commands.
#pragma once

#include <string>
#include <vector>

#include "host/cli/commands.hpp"

namespace latentsweep::host {

// `shell` is bash, zsh or fish.
std::string completion_script(const std::string& shell, const std::vector<CommandSpec>& commands);

}  // namespace latentsweep::host
