#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "host/cli/slurm/slurm.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host::slurm {
namespace {

// A nameless file for a child's stream. Unlike a pipe it never fills, and reading it does not wait
// for a grandchild that keeps it open.
using Capture = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

std::string captured_text(const Capture& file) {
  std::rewind(file.get());
  std::string text;
  for (int c = 0; (c = std::fgetc(file.get())) != EOF;) text += static_cast<char>(c);
  return text;
}

void check_errno(int cause, const std::string& what) {
  if (cause != 0) throw std::system_error(cause, std::generic_category(), what);
}

int exit_status_of(Words& command, const Capture& output, const Capture& errors) {
  std::vector<char*> argv(command.size() + 1, nullptr);
  for (std::size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
  posix_spawn_file_actions_t streams;
  ::posix_spawn_file_actions_init(&streams);
  ::posix_spawn_file_actions_adddup2(&streams, ::fileno(output.get()), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&streams, ::fileno(errors.get()), STDERR_FILENO);
  ::posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int cause = ::posix_spawnp(&child, argv[0], &streams, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&streams);
  check_errno(cause, "cannot start " + command[0]);

  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) check_errno(errno, "cannot wait for " + command[0]);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

bool on_path(const std::string& program) {
  const char* const path = std::getenv("PATH");
  return path != nullptr && std::ranges::any_of(split(path, ':'), [&](const std::string& folder) {
           const auto file = std::filesystem::path(folder) / program;
           return ::access(file.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(file);
         });
}

Reply send(Words command) {
  const Capture output(std::tmpfile(), std::fclose);
  const Capture errors(std::tmpfile(), std::fclose);
  if (!output || !errors) check_errno(errno, "cannot create a temporary file");
  Reply reply{exit_status_of(command, output, errors)};
  // --parsable gives NUMBER or NUMBER;CLUSTER, to which sites' wrappers add lines of their own.
  const std::string& printed = reply.output = captured_text(output);
  for (const std::string& line : split(printed, '\n')) {
    const std::string number = line.substr(0, line.find(';'));
    if (number.empty() || number.find_first_not_of("0123456789") != std::string::npos) continue;
    reply.id = {number, number == line ? "" : line.substr(number.size() + 1)};
  }
  for (const std::string& line : split(captured_text(errors) + (reply.id ? "" : printed), '\n')) {
    if (!line.empty()) reply.text += "\n  " + line;
  }
  return reply;
}

}  // namespace latentsweep::host::slurm
