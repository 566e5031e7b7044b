#include "host/cli/submit_command.hpp"

#include <csignal>

#include "host/cli/console.hpp"

namespace latentsweep::host {

int submit_command(const SubmitRequest& request) {
  // A closed stream must not come between the array and its report job.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const engine::Options& options = request.sweep.options;
  const bool quiet = options.is_set("quiet");
  const SubmitListener listener{
      [quiet](const std::string& line) {
        if (!quiet) print(stderr, line + '\n');
      },
      [](const std::string& line) { print(stderr, "warning: " + line + '\n'); },
      [](const std::string& text) { print(stdout, text); }};
  const bool trials_failed =
      submit(request, std::filesystem::read_symlink("/proc/self/exe"), listener);
  return trials_failed ? kFailedTrials : kDone;
}

}  // namespace latentsweep::host
