// The command line, turned into what it asks for. This folder has the only code that prints, or
// that handles signals.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "host/cli/bench_command.hpp"
#include "host/cli/selftest_command.hpp"
#include "host/cli/submit_command.hpp"
#include "host/options/binding.hpp"
#include "host/sweep/sweep.hpp"

namespace latentsweep::host {

struct InspectRequest {
  OptionMap options;  // `data`, the input options, and `json`
};

// The text for standard output. Throws InputError, but not for missing cells.
std::string inspect(const InspectRequest& request);

struct PrintText {  // the help, the version or a completion script
  std::string text;
};

struct ListDevices {};

struct StatusRequest {
  StoredSweep sweep;
};

struct ReportRequest {
  StoredSweep sweep;
};

struct TransformRequest {
  std::string folder;
  std::string file;
  OptionMap options;
};

using Command = std::variant<PrintText, ListDevices, SweepRequest, StoredSweep, StatusRequest,
                             ReportRequest, SubmitRequest, InspectRequest, TransformRequest,
                             BenchSettings, BenchComparison, SelftestSettings>;

// `line` follows the program's name. Reads the spec that it names. Throws InputError.
Command parse_arguments(const std::vector<std::string>& line);

int sweep_command(const SweepRequest& request);
int resume_command(const StoredSweep& stored);
int report_command(const StoredSweep& stored);
int status_command(const StoredSweep& stored);

// Returns the exit status. `arguments` follow the program's name.
int run_program(const std::vector<std::string>& arguments);

}  // namespace latentsweep::host
