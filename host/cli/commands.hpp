// The one table of commands, behind the parser, the help, completion and the options page.
#pragma once

#include <string>
#include <vector>

#include "host/options/table.hpp"

namespace latentsweep::host {

struct CommandForm {
  std::string operands;  // as in "DIR FILE"
  std::string summary;
};

struct OptionGroup {
  std::string heading;
  OptionTable options;
};

struct CommandSpec {
  std::string name;
  std::vector<CommandForm> forms;
  std::string description;
  std::vector<OptionGroup> groups;
  std::vector<std::string> examples;  // what follows the command
  // What a shell offers for the operands: the choices, or paths for the placeholders FILE and DIR.
  Option operand = {};

  OptionTable options() const;  // of all its groups
};

// The studies' commands come first.
std::vector<CommandSpec> command_specs();

// What follows the flag: "N", "gas|electric", or "gas|electric,..." for a list of choices.
std::string value_form(const Option& option);

// Completes a command line in `shell`, which is bash, zsh or fish.
std::string completion_script(const std::string& shell, const std::vector<CommandSpec>& commands);

std::string program_help(const std::vector<CommandSpec>& commands);
std::string command_help(const CommandSpec& command);

// `text` in lines that fit a terminal. The first starts with `lead`, and the others with as many
// spaces.
std::string wrapped(const std::string& lead, const std::string& text);

}  // namespace latentsweep::host
