// A file's text, as UTF-8.
#include <fmt/format.h>
#include <iconv.h>

#include <cerrno>
#include <numeric>
#include <vector>

#include "host/input/formats/bytes.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kTextBlockBytes = std::size_t{1} << 16;
constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::pair<std::string_view, const char*> kMarks[] = {{kUtf8Mark, "UTF-8"},
                                                               {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                               {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                               {"\xFF\xFE", "UTF-16LE"},
                                                               {"\xFE\xFF", "UTF-16BE"}};

using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

Converter to_utf8(const std::string& encoding) {
  const iconv_t converter = ::iconv_open("UTF-8", encoding.c_str());
  return {reinterpret_cast<std::intptr_t>(converter) == -1 ? nullptr : converter, ::iconv_close};
}

class Text final : public Bytes {
 public:
  Text(std::unique_ptr<Bytes> encoded, std::string source, std::string encoding, const char* remedy)
      : encoded_(std::move(encoded)),
        source_(std::move(source)),
        encoding_(std::move(encoding)),
        remedy_(remedy) {
    const std::string_view head(raw_.data(), encoded_->read({raw_.data(), 4}));
    encoded_->rewind();
    for (const auto& [mark, marked] : kMarks) {
      if (!head.starts_with(mark)) continue;
      encoding_ = marked;
      remedy_ = "Save it again as text in UTF-8.";
      break;
    }
    converter_ = to_utf8(encoding_);
    if (!converter_)
      throw InputError(fmt::format("this system cannot decode {}.", encoding_), remedy_);
  }

  std::size_t read(std::span<char> into) override {
    std::size_t done = 0;
    while (done < into.size()) {
      if (pass_.ready.empty() && !decode_block()) {
        if (pass_.faulty) throw refusal();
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
    ::iconv(converter_.get(), nullptr, nullptr, nullptr, nullptr);
    pass_ = {};
  }

  double fraction_read() const override {
    if (pass_.decoded == 0) return pass_.ended ? 1 : 0;
    const double waiting = static_cast<double>(pass_.ready.size()) / pass_.decoded;
    return encoded_->fraction_read() * (1 - waiting);
  }

  std::string description() const override {
    std::string packing = encoded_->description();
    if (encoding_ == "UTF-8") return packing;
    return fmt::format("{}{}{}", packing, packing.empty() ? "" : ", ", encoding_);
  }

 private:
  struct Pass {
    std::string_view undecoded;  // the end of the last block
    std::string_view ready;
    Index decoded = 0;
    bool ended = false;
    bool faulty = false;  // in what follows `ready`
  };

  // False at the end, and at a fault.
  bool decode_block() {
    if (pass_.ended || pass_.faulty) return false;
    const std::size_t kept = pass_.undecoded.copy(raw_.data(), raw_.size());
    const std::size_t size = kept + encoded_->read(std::span(raw_).subspan(kept));
    pass_.ended = size < raw_.size();
    std::string_view& ready = pass_.ready = convert(size);
    pass_.faulty = pass_.faulty || ready.find('\0') != std::string_view::npos;
    ready = ready.substr(0, ready.find('\0'));
    while (pass_.decoded == 0 && ready.starts_with(kUtf8Mark))
      ready.remove_prefix(kUtf8Mark.size());
    while (pass_.ended && ready.ends_with('\x1A')) ready.remove_suffix(1);
    pass_.decoded += static_cast<Index>(ready.size());
    return true;
  }

  std::string_view convert(std::size_t size) {
    // The last bytes wait, so that the last block is never empty, and its end can be told.
    const std::size_t waiting = pass_.ended ? 0 : 4;
    size -= waiting;
    // ASCII is UTF-8 already, and iconv would take as long as all the rest of the reading.
    if (encoding_ == "UTF-8" &&
        (std::accumulate(raw_.data(), raw_.data() + size, '\0', std::bit_or<char>()) & 0x80) == 0) {
      pass_.undecoded = {raw_.data() + size, waiting};
      return {raw_.data(), size};
    }
    char* in = raw_.data();
    char* out = converted_.data();
    std::size_t room = converted_.size();
    if (::iconv(converter_.get(), &in, &size, &out, &room) == static_cast<std::size_t>(-1)) {
      pass_.faulty = errno != EINVAL || pass_.ended;
    }
    if (pass_.ended) ::iconv(converter_.get(), nullptr, nullptr, &out, &room);
    pass_.undecoded = {in, size + waiting};
    return {converted_.data(), out};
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
    return {fmt::format("{}, line {}: this is not text in {}.", source_, line, encoding_), remedy_};
  }

  std::unique_ptr<Bytes> encoded_;
  std::string source_;
  std::string encoding_;
  const char* remedy_;
  std::vector<char> raw_ = std::vector<char>(kTextBlockBytes);
  std::vector<char> converted_ = std::vector<char>(4 * kTextBlockBytes);
  Converter converter_{nullptr, ::iconv_close};
  Pass pass_;
};

}  // namespace

// After a slash, iconv takes orders to drop or replace what it cannot read.
bool is_encoding(const std::string& name) {
  return !name.empty() && name.find('/') == std::string::npos && to_utf8(name);
}

std::unique_ptr<Bytes> decode_text(std::unique_ptr<Bytes> encoded, const std::string& source,
                                   const std::string& encoding) {
  return std::make_unique<Text>(std::move(encoded), source, encoding.empty() ? "UTF-8" : encoding,
                                "Name its encoding, as in --encoding windows-1252, windows-1251 or "
                                "utf-16le, or save it again as CSV in UTF-8.");
}

std::string read_text_file(const std::string& path) {
  Text text(open_file(path, path), path, "UTF-8", "Save it again in UTF-8.");
  std::string contents;
  std::vector<char> block(kTextBlockBytes);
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
