#include "host/input/formats/text.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "engine/errors.hpp"
#include "host/input/formats/limits.hpp"
#include "host/input/formats/stored_file.hpp"
#include "host/text/numbers.hpp"

namespace latentsweep::host {
namespace {

using namespace std::string_view_literals;
using engine::InputError;

constexpr std::size_t kBlockBytes = std::size_t{1} << 16;
constexpr std::size_t kLongestCharacter = 4;
constexpr const char* kSaveAsUtf8 = "Save it again as text in UTF-8.";

struct Encoding {
  std::string_view name;
  const char* for_iconv;
};
constexpr Encoding kWindows1252 = {"Windows-1252", "CP1252"};

// UTF-16 and UTF-32, which the first bytes give away.
std::optional<Encoding> wide_encoding(std::string_view head) {
  constexpr Encoding kLittle = {"UTF-16", "UTF-16LE"};
  constexpr Encoding kBig = {"UTF-16", "UTF-16BE"};
  if (head.starts_with("\xFF\xFE\0\0"sv)) return Encoding{"UTF-32", "UTF-32LE"};
  if (head.starts_with("\0\0\xFE\xFF"sv)) return Encoding{"UTF-32", "UTF-32BE"};
  if (head.starts_with("\xFF\xFE")) return kLittle;
  if (head.starts_with("\xFE\xFF")) return kBig;

  // Digits, separators and line endings have a zero byte, always on the same side.
  std::array<std::size_t, 2> zeros = {};
  for (std::size_t i = 0; i < head.size(); ++i) zeros[i % 2] += head[i] == '\0' ? 1 : 0;
  const auto [fewer, more] = std::minmax(zeros[0], zeros[1]);
  if (more < 2 || more < head.size() / 4 || fewer > more / 8) return std::nullopt;
  return zeros[1] > zeros[0] ? kLittle : kBig;
}

// How many bytes at the start are from 1 to 127.
std::size_t ascii_length(std::string_view text) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  const auto marks = [text](std::size_t at) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data() + at, sizeof word);
    return word | (word - kOnes);
  };
  std::size_t at = 0;
  while (at + 16 <= text.size() && ((marks(at) | marks(at + 8)) & (kOnes << 7U)) == 0) at += 16;
  while (at < text.size() && static_cast<signed char>(text[at]) > 0) ++at;
  return at;
}

// Of the UTF-8 character beyond ASCII that `text` starts with, as in RFC 3629; 0 if there is none.
std::size_t character_length(std::string_view text) {
  const auto byte = [text](std::size_t at) { return static_cast<unsigned char>(text[at]); };
  const unsigned lead = byte(0);
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || length > text.size()) return 0;
  const unsigned least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const unsigned most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < least || byte(1) > most) return 0;
  for (std::size_t at = 2; at < length; ++at) {
    if ((byte(at) & 0xC0U) != 0x80U) return 0;
  }
  return length;
}

struct CloseConverter {
  void operator()(void* converter) const { ::iconv_close(converter); }
};

class Text final : public Bytes {
 public:
  Text(std::unique_ptr<Bytes> encoded, std::string source)
      : encoded_(std::move(encoded)), source_(std::move(source)) {
    constexpr std::size_t kTellingBytes = 4096;
    const std::size_t count = encoded_->read({raw_.data(), kTellingBytes});
    encoded_->rewind();
    if (const auto wide = wide_encoding({raw_.data(), count})) use(*wide);
  }

  std::size_t read(std::span<char> into) override {
    std::size_t done = 0;
    while (done < into.size()) {
      if (pass_.ready.empty() && !decode_block()) {
        if (pass_.fault != Fault::none) throw refusal();
        break;
      }
      const std::size_t count = pass_.ready.copy(into.data() + done, into.size() - done);
      pass_.ready.remove_prefix(count);
      done += count;
    }
    return done;
  }

  void rewind() override {
    encoded_->rewind();
    pass_ = {};
  }

  double fraction_read() const override {
    if (pass_.decoded == 0) return pass_.ended ? 1 : 0;
    const double waiting = static_cast<double>(pass_.ready.size()) / pass_.decoded;
    return encoded_->fraction_read() * (1 - waiting);
  }

  std::string description() const override {
    std::string packing = encoded_->description();
    if (!converter_) return packing;
    return fmt::format("{}{}{}", packing, packing.empty() ? "" : ", ", encoding_);
  }

 private:
  enum class Fault { none, zero_byte, invalid };

  struct Pass {
    std::string_view undecoded;
    std::string_view ready;
    Index decoded = 0;
    bool ended = false;
    Fault fault = Fault::none;  // of what follows `ready`
  };

  void use(const Encoding& encoding) {
    const iconv_t converter = ::iconv_open("UTF-8", encoding.for_iconv);
    if (reinterpret_cast<std::intptr_t>(converter) == -1) {
      throw InputError(
          fmt::format("{} is in {}, which this system cannot decode.", source_, encoding.name),
          kSaveAsUtf8);
    }
    converter_.reset(converter);
    encoding_ = encoding.name;
    converted_.resize(3 * raw_.size());  // a byte of Windows-1252 makes at most three
  }

  // False at the end, and at a fault.
  bool decode_block() {
    if (pass_.ended || pass_.fault != Fault::none) return false;
    const std::size_t kept = pass_.undecoded.size();
    std::copy(pass_.undecoded.begin(), pass_.undecoded.end(), raw_.begin());
    const std::size_t size = kept + encoded_->read(std::span(raw_).subspan(kept));
    pass_.undecoded = {raw_.data(), size};
    pass_.ended = size < raw_.size();
    // Holding some back leaves the last character to the last block.
    const std::size_t usable = pass_.ended ? size : size - 2 * kLongestCharacter;

    if (!converter_) {
      take_utf8(usable);
      if (pass_.fault == Fault::invalid && !is_utf8_) {
        use(kWindows1252);
        pass_.undecoded = {raw_.data(), size};
        pass_.fault = Fault::none;
      }
    }
    if (converter_) convert(usable);

    constexpr std::string_view kMark = "\xEF\xBB\xBF";
    constexpr char kControlZ = '\x1A';
    std::string_view& ready = pass_.ready;
    while (pass_.decoded == 0 && ready.starts_with(kMark)) ready.remove_prefix(kMark.size());
    while (pass_.ended && ready.ends_with(kControlZ)) ready.remove_suffix(1);
    pass_.decoded += static_cast<Index>(ready.size());
    return true;
  }

  void take(std::size_t count) {
    pass_.ready = pass_.undecoded.substr(0, count);
    pass_.undecoded.remove_prefix(count);
  }

  void take_utf8(std::size_t usable) {
    const std::string_view text = pass_.undecoded;
    std::size_t at = 0;
    while (at < usable) {
      at += ascii_length(text.substr(at, usable - at));
      if (at == usable) break;
      const std::size_t length = character_length(text.substr(at));
      if (length == 0) {
        pass_.fault = text[at] == '\0' ? Fault::zero_byte : Fault::invalid;
        break;
      }
      is_utf8_ = true;
      at += length;
    }
    take(at);
  }

  void convert(std::size_t usable) {
    if (encoding_ == kWindows1252.name && ascii_length({raw_.data(), usable}) == usable) {
      take(usable);
      return;
    }
    char* in = raw_.data();
    char* out = converted_.data();
    std::size_t room = converted_.size();
    if (::iconv(converter_.get(), &in, &usable, &out, &room) == static_cast<std::size_t>(-1)) {
      const bool continues_in_next_block = errno == EINVAL && !pass_.ended;
      if (!continues_in_next_block) pass_.fault = Fault::invalid;
    }
    pass_.undecoded.remove_prefix(in - raw_.data());
    pass_.ready = {converted_.data(), out};
    if (const std::size_t zero = pass_.ready.find('\0'); zero != std::string_view::npos) {
      pass_.ready = pass_.ready.substr(0, zero);
      pass_.fault = Fault::zero_byte;
    }
  }

  // Reads up to the fault once more, so that sound files need not have their lines counted.
  InputError refusal() {
    rewind();
    Index line = 1;
    for (char previous = 0; decode_block(); pass_.ready = {}) {
      for (const char c : pass_.ready) {
        if (c == '\r' || (c == '\n' && previous != '\r')) ++line;
        previous = c;
      }
    }
    if (pass_.fault == Fault::zero_byte) {
      return {
          fmt::format("{} is not text: it holds zero bytes, the first in line {}.", source_, line),
          "If it is a table, save it again as CSV."};
    }
    const std::string fault =
        encoding_ == kWindows1252.name
            ? "the text is in neither UTF-8 nor Windows-1252"
            : fmt::format("the text begins in {}, but this is not", encoding_);
    return {fmt::format("{}, line {}: {}.", source_, line, fault), kSaveAsUtf8};
  }

  std::unique_ptr<Bytes> encoded_;
  std::string source_;
  std::vector<char> raw_ = std::vector<char>(kBlockBytes);
  std::vector<char> converted_;
  std::unique_ptr<void, CloseConverter> converter_;  // none for UTF-8
  std::string_view encoding_ = "UTF-8";
  bool is_utf8_ = false;  // by a character beyond ASCII
  Pass pass_;
};

}  // namespace

std::unique_ptr<Bytes> decode_text(std::unique_ptr<Bytes> encoded, const std::string& source) {
  return std::make_unique<Text>(std::move(encoded), source);
}

std::string read_text_file(const std::string& path) {
  Text text(std::make_unique<StoredFile>(path, path), path);
  std::string contents;
  std::vector<char> block(kBlockBytes);
  while (const std::size_t count = text.read(block)) {
    contents.append(block.data(), count);
    if (std::ssize(contents) > kLargestSpecBytes) {
      throw InputError(fmt::format("{} is larger than {}.", path, size_text(kLargestSpecBytes)),
                       "Check that it is the file that you meant.");
    }
  }
  return contents;
}

}  // namespace latentsweep::host
