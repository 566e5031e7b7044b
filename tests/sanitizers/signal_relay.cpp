// ThreadSanitizer holds a signal back until its thread calls the C library, which one that sleeps
// inside oneTBB never does. So the handlers of the stopping signals run on a thread of their own.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace latentsweep::testing {

using Action = struct sigaction;

int real_sigaction(int, const Action*, Action*) asm("__real_sigaction");
int unwatched_sigaction(int, const Action*, Action*) asm("__sigaction");
int relayed_sigaction(int, const Action*, Action*) asm("__wrap_sigaction");

namespace {

int pipe_ends[NSIG][2];

[[gnu::no_sanitize_thread]] void pass_on(int number) {
  ::syscall(SYS_write, pipe_ends[number][1], "", 1);
}

}  // namespace

int relayed_sigaction(int number, const Action* action, Action* old) {
  if ((number != SIGINT && number != SIGTERM && number != SIGUSR1) || action == nullptr ||
      action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN) {
    return real_sigaction(number, action, old);
  }
  if (::pipe2(pipe_ends[number], O_CLOEXEC) != 0) return -1;
  std::thread([number, from = pipe_ends[number][0], handler = action->sa_handler] {
    for (char byte = 0; ::read(from, &byte, 1) == 1;) handler(number);
  }).detach();
  Action passing = *action;
  passing.sa_handler = pass_on;
  return unwatched_sigaction(number, &passing, old);
}

}  // namespace latentsweep::testing
