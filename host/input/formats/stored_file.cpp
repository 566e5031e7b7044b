#include "host/input/formats/stored_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>
#include <vector>

#include "engine/core/errors.hpp"
#include "kernels/shared/cancellation.hpp"

namespace latentsweep::host {
namespace {

using engine::InputError;

InputError unreadable(const std::string& source, int cause) {
  return {fmt::format("cannot read {}: {}.", source, std::generic_category().message(cause)),
          "Give the path of a file that you may read."};
}

// Waits for a slow writer in short turns, so that the wait can be cancelled. 0 at the end.
std::size_t read_stream(int descriptor, std::span<char> into, const std::string& source) {
  constexpr int kTurnMilliseconds = 100;
  for (;;) {
    kernels::stop_if_cancelled();
    pollfd waiting{.fd = descriptor, .events = POLLIN, .revents = 0};
    const int ready = ::poll(&waiting, 1, kTurnMilliseconds);
    if (ready == 0) continue;
    const ssize_t count = ready < 0 ? -1 : ::read(descriptor, into.data(), into.size());
    if (count >= 0) return count;
    if (errno != EINTR && errno != EAGAIN) throw unreadable(source, errno);
  }
}

}  // namespace

StoredFile::Descriptor::~Descriptor() {
  if (number >= 0) ::close(number);
}

StoredFile::StoredFile(const std::string& path, std::string source) : source_(std::move(source)) {
  // Without O_NONBLOCK, opening a named pipe waits for its writer and cannot be cancelled.
  file_.number = path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                             : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  struct stat status = {};
  if (file_.number < 0 || ::fstat(file_.number, &status) != 0) throw unreadable(source_, errno);
  if (S_ISDIR(status.st_mode)) throw unreadable(source_, EISDIR);

  constexpr const char* kGiveAFile = "Pipe a table into the command, or give the path of a file.";
  if (::isatty(file_.number) != 0) throw InputError(source_ + " is a terminal.", kGiveAFile);
  if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) {
    // /dev/null is an empty file, and /dev/zero would fill the disk.
    char first = 0;
    if (read_stream(file_.number, {&first, 1}, source_) == 0) return;
    throw InputError(source_ + " is a device.", kGiveAFile);
  }

  // A shell may have read the start of standard input, and some file systems state no sizes.
  if (S_ISREG(status.st_mode) && status.st_size > 0 && ::lseek(file_.number, 0, SEEK_CUR) == 0) {
    size_ = status.st_size;
  } else {
    spool();
  }
}

void StoredFile::spool() {
  const char* const chosen = std::getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  const auto no_copy = [&](int cause) {
    return InputError(fmt::format("cannot keep a copy of {} in {}: {}.", source_, folder,
                                  std::generic_category().message(cause)),
                      "Set TMPDIR to a folder with room for it, or give the path of a file.");
  };

  Descriptor copy;
  std::vector<char> block(std::size_t{1} << 16);
  while (const std::size_t count = read_stream(file_.number, block, source_)) {
    if (copy.number < 0) {
      std::string name = folder + "/latentsweep-XXXXXX";
      copy.number = ::mkostemp(name.data(), O_CLOEXEC);
      if (copy.number < 0) throw no_copy(errno);
      ::unlink(name.c_str());
    }
    for (std::size_t done = 0; done < count;) {
      const ssize_t written = ::write(copy.number, block.data() + done, count - done);
      if (written < 0 && errno != EINTR) throw no_copy(errno);
      done += std::max<ssize_t>(written, 0);
    }
    size_ += static_cast<Index>(count);
  }
  std::swap(file_.number, copy.number);
}

std::size_t StoredFile::read(std::span<char> into) {
  kernels::stop_if_cancelled();
  // A file that grows meanwhile still gives the same bytes in each pass.
  const std::size_t wanted = std::min<std::size_t>(into.size(), size_ - offset_);
  for (std::size_t done = 0; done < wanted;) {
    const ssize_t count = ::pread(file_.number, into.data() + done, wanted - done, offset_);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw unreadable(source_, errno);
    if (count == 0) {
      throw InputError(source_ + " became shorter while it was read.",
                       "Wait until it is written, and run the command again.");
    }
    done += count;
    offset_ += count;
  }
  return wanted;
}

double StoredFile::fraction_read() const {
  return size_ == 0 ? 1 : static_cast<double>(offset_) / static_cast<double>(size_);
}

}  // namespace latentsweep::host
