// The bytes of a file as they are stored.
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <optional>
#include <system_error>

#include "host/input/formats/bytes.hpp"
#include "host/text/files.hpp"
#include "kernels/shared/cancellation.hpp"

namespace latentsweep::host {
namespace {

// Waits for a slow writer in short turns, so that the wait can be cancelled. 0 at the end.
std::size_t read_stream(const FileAtRandom& file, std::span<char> into) {
  constexpr int kTurnMilliseconds = 100;
  for (;;) {
    kernels::stop_if_cancelled();
    pollfd waiting{.fd = file.descriptor(), .events = POLLIN, .revents = 0};
    const int ready = ::poll(&waiting, 1, kTurnMilliseconds);
    if (ready == 0) continue;
    const ssize_t count = ready < 0 ? -1 : ::read(waiting.fd, into.data(), into.size());
    if (count >= 0) return count;
    if (errno != EINTR && errno != EAGAIN) file.refuse(errno);
  }
}

// Without O_NONBLOCK, opening a named pipe waits for its writer and cannot be cancelled.
constexpr int kOpening = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;

class StoredFile final : public Bytes {
 public:
  StoredFile(int opened, const std::string& source) : file_(opened, source), source_(source) {
    struct stat status = {};
    if (::fstat(opened, &status) != 0) file_.refuse(errno);
    if (S_ISDIR(status.st_mode)) file_.refuse(EISDIR);

    constexpr const char* kGiveAFile = "Pipe a table into the command, or give the path of a file.";
    if (::isatty(opened) != 0) throw InputError(source_ + " is a terminal.", kGiveAFile);
    if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) {
      // /dev/null is an empty file, and /dev/zero would fill the disk.
      char first = 0;
      if (read_stream(file_, {&first, 1}) == 0) return;
      throw InputError(source_ + " is a device.", kGiveAFile);
    }

    // A shell may have read the start of standard input, and some file systems state no sizes.
    if (S_ISREG(status.st_mode) && status.st_size > 0 && ::lseek(opened, 0, SEEK_CUR) == 0) {
      size_ = status.st_size;
    } else {
      spool();
    }
  }

  std::size_t read(std::span<char> into) override {
    kernels::stop_if_cancelled();
    // A file that grows meanwhile still gives the same bytes in each pass.
    into = into.first(std::min<std::size_t>(into.size(), size_ - offset_));
    if (!(copy_ ? *copy_ : file_).read(offset_, std::as_writable_bytes(into))) {
      throw InputError(source_ + " became shorter while it was read.",
                       "Wait until it is written, and run the command again.");
    }
    offset_ += std::ssize(into);
    return into.size();
  }

  void rewind() override { offset_ = 0; }
  double fraction_read() const override { return size_ == 0 ? 1 : 1.0 * offset_ / size_; }
  int descriptor() const override { return (copy_ ? *copy_ : file_).descriptor(); }

 private:
  void spool() {
    const char* const chosen = std::getenv("TMPDIR");
    const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
    const auto no_copy = [&](int cause) {
      return InputError(fmt::format("cannot keep a copy of {} in {}: {}.", source_, folder,
                                    std::generic_category().message(cause)),
                        "Set TMPDIR to a folder with room for it, or give the path of a file.");
    };

    std::vector<char> block(std::size_t{1} << 16);
    while (const std::size_t count = read_stream(file_, block)) {
      if (!copy_) {
        std::string name = folder + "/latentsweep-XXXXXX";
        const int copy = ::mkostemp(name.data(), O_CLOEXEC);
        if (copy < 0) throw no_copy(errno);
        ::unlink(name.c_str());
        copy_.emplace(copy, source_);
      }
      for (std::size_t done = 0; done < count;) {
        const ssize_t written = ::write(copy_->descriptor(), block.data() + done, count - done);
        if (written < 0 && errno != EINTR) throw no_copy(errno);
        done += std::max<ssize_t>(written, 0);
      }
      size_ += static_cast<Index>(count);
    }
  }

  FileAtRandom file_;
  std::optional<FileAtRandom> copy_;
  std::string source_;
  Index size_ = 0;
  Index offset_ = 0;
};

}  // namespace

std::unique_ptr<Bytes> open_file(const std::string& path, const std::string& source) {
  const int opened =
      path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), kOpening);
  return std::make_unique<StoredFile>(opened, source);
}

}  // namespace latentsweep::host
