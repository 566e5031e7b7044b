#include "host/cli/slurm/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

// A nameless file for a child's stream. Unlike a pipe it never fills, and reading it does not wait
// for a grandchild that keeps it open.
class Capture {
 public:
  Capture() : file_(std::tmpfile()) {
    if (file_ != nullptr) return;
    throw std::system_error(errno, std::generic_category(), "cannot create a temporary file");
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { static_cast<void>(std::fclose(file_)); }

  int descriptor() const { return ::fileno(file_); }

  std::string text() const {
    std::rewind(file_);
    std::string text;
    for (int c = std::fgetc(file_); c != EOF; c = std::fgetc(file_)) text += static_cast<char>(c);
    return text;
  }

 private:
  std::FILE* file_;
};

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1, nullptr);
  for (std::size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

}  // namespace

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != text.npos) environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

std::optional<std::filesystem::path> find_program(const std::string& name,
                                                  const Environment& environment) {
  if (!environment.contains("PATH")) return std::nullopt;
  for (const std::string& folder : split(environment.at("PATH"), ':')) {
    std::filesystem::path path = std::filesystem::path(folder) / name;
    std::error_code absent;
    if (std::filesystem::is_regular_file(path, absent) && ::access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  return std::nullopt;
}

ProcessResult run_process(std::vector<std::string> command, const Environment& environment) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) variables.emplace_back(name + '=').append(value);
  const std::vector<char*> argv = null_terminated(command);
  const std::vector<char*> envp = null_terminated(variables);
  const Capture output;
  const Capture errors;

  posix_spawn_file_actions_t streams;
  ::posix_spawn_file_actions_init(&streams);
  ::posix_spawn_file_actions_adddup2(&streams, output.descriptor(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&streams, errors.descriptor(), STDERR_FILENO);
  ::posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int cause = ::posix_spawn(&child, argv[0], &streams, nullptr, argv.data(), envp.data());
  ::posix_spawn_file_actions_destroy(&streams);
  if (cause != 0) {
    throw std::system_error(cause, std::generic_category(), "cannot start " + command[0]);
  }

  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno == EINTR) continue;
    throw std::system_error(errno, std::generic_category(), "cannot wait for " + command[0]);
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), output.text(),
          errors.text()};
}

}  // namespace latentsweep::host
