// The command line, turned into what it asks for. This folder has the only code that prints, or
// that handles signals.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "host/cli/bench_command.hpp"
#include "host/cli/selftest_command.hpp"
#include "host/cli/submit_command.hpp"
#include "host/sweep/sweep.hpp"

namespace latentsweep::host {

// The text for standard output. The options are `data` and the command's. Throws InputError, but
// not for missing cells.
std::string inspect(const OptionMap& options);

struct PrintText {  // such as the help or the version
  std::string text;
};

using Action = std::function<int()>;  // returns the exit status
using Command = std::variant<PrintText, SweepRequest, BenchSettings, SelftestSettings, Action>;

// `line` follows the program's name. Reads the spec that it names. Throws InputError.
Command parse_arguments(const std::vector<std::string>& line);

// These are clients of the public API, and each returns the exit status.
int transform_command(const std::string& folder, const std::string& file, const OptionMap& options);
// The conclusions, the main scores and where the report is.
void print_results(const Result& result);

int sweep_command(const SweepRequest& request);
int resume_command(const StoredSweep& stored);
int report_command(const StoredSweep& stored);
int status_command(const StoredSweep& stored);

// Returns the exit status. `arguments` follow the program's name.
int run_program(const std::vector<std::string>& arguments);

}  // namespace latentsweep::host
