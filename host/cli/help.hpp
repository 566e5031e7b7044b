// The help texts, written from the table of commands.
#pragma once

#include <string>
#include <vector>

#include "host/cli/commands.hpp"

namespace latentsweep::host {

std::string program_help(const std::vector<CommandSpec>& commands);
std::string command_help(const CommandSpec& command);

// `text` in lines that fit a terminal. The first starts with `lead`, and the others with as many
// spaces.
std::string wrapped(const std::string& lead, const std::string& text);

}  // namespace latentsweep::host
