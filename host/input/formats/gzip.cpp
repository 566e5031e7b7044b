// gzip, unpacked a piece at a time.
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "host/input/formats/bytes.hpp"
#include "kernels/shared/cancellation.hpp"

namespace latentsweep::host {
namespace {

class Gzip final : public Bytes {
 public:
  Gzip(std::unique_ptr<Bytes> packed, std::string source)
      : packed_(std::move(packed)), source_(std::move(source)) {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

  std::size_t read(std::span<char> into) override {
    std::size_t done = 0;
    while (done < into.size() && (in_member_ || open_member())) {
      done += inflate_into(into.subspan(done, std::min(into.size() - done, kLargestPiece)));
    }
    return done;
  }

  void rewind() override {
    packed_->rewind();
    stream_.avail_in = 0;
    fetched_ = unpacked_ = 0;
    in_member_ = owes_end_mark_ = false;
  }

  // A block that is fetched but not yet unpacked may stand for many megabytes.
  double fraction_read() const override {
    return fetched_ == 0 ? 0 : packed_->fraction_read() * used() / fetched_;
  }

  std::string description() const override { return "gzip"; }

 private:
  static constexpr std::size_t kLargestPiece = std::size_t{1} << 20;

  Index used() const { return fetched_ - stream_.avail_in; }

  InputError damaged(std::string_view fault) const {
    return {fmt::format("{} is a gzip file that is {}.", source_, fault),
            "Download, copy or compress it again."};
  }

  bool has_input() {
    if (stream_.avail_in == 0) {
      stream_.next_in = reinterpret_cast<Bytef*>(block_.data());
      stream_.avail_in = packed_->read(block_);
      fetched_ += stream_.avail_in;
    }
    return stream_.avail_in > 0;
  }

  // False at the end, which tapes and some tools pad with zeros.
  bool open_member() {
    for (; has_input() && *stream_.next_in == 0; ++stream_.next_in) --stream_.avail_in;
    if (stream_.avail_in == 0) {
      if (owes_end_mark_) throw damaged("cut short: it lacks bgzip's last block");
      return false;
    }
    inflateReset(&stream_);
    extra_ = {};
    header_.extra = extra_.data();
    header_.extra_max = extra_.size();
    inflateGetHeader(&stream_, &header_);
    in_member_ = true;
    return true;
  }

  std::size_t inflate_into(std::span<char> piece) {
    kernels::stop_if_cancelled();
    if (!has_input()) throw damaged("cut short");
    stream_.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream_.avail_out = piece.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_STREAM_END) {
      in_member_ = false;
      // bgzip writes whole members, so only its empty last one shows that none is lost.
      owes_end_mark_ = extra_[0] == 'B' && extra_[1] == 'C' && stream_.total_out > 0;
    } else if (status != Z_OK) {
      throw damaged(fmt::format("damaged: {}", stream_.msg != nullptr ? stream_.msg : "bad data"));
    }

    const std::size_t count = piece.size() - stream_.avail_out;
    unpacked_ += static_cast<Index>(count);
    if (expands_hugely(unpacked_, used())) {
      throw InputError(
          fmt::format("{} unpacks to more than {} times its size.", source_, kMostExpansion),
          "If you trust it, unpack it with gunzip and give that file.");
    }
    return count;
  }

  std::unique_ptr<Bytes> packed_;
  std::string source_;
  std::array<char, 1 << 16> block_ = {};
  z_stream stream_ = {};
  gz_header header_ = {};
  std::array<Bytef, 2> extra_ = {};  // the name of the header's first extra field
  Index fetched_ = 0;
  Index unpacked_ = 0;
  bool in_member_ = false;
  bool owes_end_mark_ = false;
};

}  // namespace

std::unique_ptr<Bytes> unpack_gzip(std::unique_ptr<Bytes> packed, const std::string& source) {
  return std::make_unique<Gzip>(std::move(packed), source);
}

}  // namespace latentsweep::host
