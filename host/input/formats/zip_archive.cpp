// The files of a user's zip archive.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "host/input/formats/archive.hpp"
#include "host/text/words.hpp"
#include "kernels/shared/cancellation.hpp"

namespace latentsweep::host {

class ZipArchive::Entry final : public Bytes {
 public:
  Entry(std::shared_ptr<ZipArchive> owner, Index index, std::string name)
      : owner_(std::move(owner)), index_(index), name_(std::move(name)) {
    zip_stat_t stat;
    if (zip_stat_index(archive(), index_, 0, &stat) != 0) refuse(zip_get_error(archive()));
    declared_ = static_cast<Index>(std::min<zip_uint64_t>(stat.size, INT64_MAX));
    owner_->limit_expansion(declared_);
    rewind();
  }

  std::size_t read(std::span<char> into) override {
    std::size_t filled = 0;
    while (filled < into.size()) {
      kernels::stop_if_cancelled();
      const zip_int64_t count = zip_fread(file_.get(), into.data() + filled, into.size() - filled);
      if (count < 0) refuse(zip_file_get_error(file_.get()));
      if (count == 0) break;
      filled += count;
    }
    position_ += static_cast<Index>(filled);
    owner_->unpacked_bytes_ += std::max<Index>(0, position_ - furthest_);
    furthest_ = std::max(furthest_, position_);
    owner_->limit_expansion(owner_->unpacked_bytes_);
    return filled;
  }

  void rewind() override {
    file_.reset(zip_fopen_index(archive(), index_, 0));
    if (!file_) refuse(zip_get_error(archive()));
    position_ = 0;
  }

  double fraction_read() const override {
    return position_ >= declared_ ? 1 : static_cast<double>(position_) / declared_;
  }

 private:
  zip_t* archive() const { return owner_->archive_.get(); }

  [[noreturn]] void refuse(zip_error_t* error) const {
    const int code = zip_error_code_zip(error);
    const std::string fault =
        fmt::format("{} cannot be unpacked ({})", in_quotes(name_), zip_error_strerror(error));
    if (code == ZIP_ER_NOPASSWD || code == ZIP_ER_ENCRNOTSUPP || code == ZIP_ER_COMPNOTSUPP) {
      throw InputError(fmt::format("{}: {}.", owner_->source_, fault),
                       "Save it again without a password, and with the usual compression.");
    }
    owner_->refuse_as_damaged(fault);
  }

  std::shared_ptr<ZipArchive> owner_;
  Index index_;
  std::string name_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_{nullptr, zip_fclose};
  Index declared_ = 0;
  Index position_ = 0;
  Index furthest_ = 0;
};

ZipArchive::ZipArchive(int descriptor, std::string source)
    : source_(std::move(source)), archive_(nullptr, zip_discard) {
  struct stat status {};
  const int own = ::fstat(descriptor, &status) == 0 ? ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0) : -1;
  if (own < 0) throw std::system_error(errno, std::generic_category(), "cannot read " + source_);
  stored_bytes_ = status.st_size;
  archive_.reset(zip_fdopen(own, 0, nullptr));
  if (!archive_) {
    ::close(own);
    refuse_as_damaged("it starts as a zip archive, and its list of files is cut off or unreadable");
  }

  for (Index index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
    const char* const stored = zip_get_name(archive_.get(), index, 0);
    if (stored == nullptr) refuse_as_damaged("one of its files has no name");
    std::string name = stored;
    std::ranges::replace(name, '\\', '/');  // as some programs on Windows write them
    name.erase(0, name.find_first_not_of('/'));
    if (name.empty() || name.ends_with('/') || name.starts_with("__MACOSX/")) continue;
    if (!by_name_.emplace(name, index).second) {
      refuse_as_damaged(fmt::format("it holds {} twice", in_quotes(name)));
    }
    by_lower_case_.emplace(lower_case(name), index);
    files_.push_back(std::move(name));
  }
}

Index ZipArchive::index_of(const std::string& file) const {
  if (const auto exact = by_name_.find(file); exact != by_name_.end()) return exact->second;
  const auto loose = by_lower_case_.find(lower_case(file));
  return loose == by_lower_case_.end() ? -1 : loose->second;
}

std::unique_ptr<Bytes> ZipArchive::open(const std::string& file) {
  const Index index = index_of(file);
  if (index < 0) refuse_as_damaged("it lacks " + in_quotes(file));
  return std::make_unique<Entry>(shared_from_this(), index, file);
}

void ZipArchive::limit_expansion(Index bytes) const {
  if (!expands_hugely(bytes, stored_bytes_)) return;
  throw InputError(fmt::format("{} has {}, and expands to more than {} times that.", source_,
                               size_text(stored_bytes_), kMostExpansion),
                   "If that is right, save its table uncompressed, as CSV or with numpy.save.");
}

void ZipArchive::refuse_as_damaged(std::string_view fault) const {
  throw InputError(fmt::format("{} is damaged: {}.", source_, fault),
                   "Copy it again, or save it again from the program that made it.");
}

}  // namespace latentsweep::host
