// A header's line and values, to which the harness mostly fits the sizes.
#include <algorithm>
#include <cmath>

#include <latentsweep/errors.hpp>
#include "host/input/formats/readers.hpp"
#include "tests/fuzz/harness.hpp"

namespace latentsweep::testing {
namespace {

class BytesInMemory final : public host::Bytes {
 public:
  explicit BytesInMemory(std::string_view bytes) : bytes_(bytes) {}

  std::size_t read(std::span<char> into) override {
    const std::size_t count = bytes_.copy(into.data(), into.size(), at_);
    at_ += count;
    return count;
  }
  void rewind() override { at_ = 0; }
  double fraction_read() const override { return static_cast<double>(at_) / bytes_.size(); }

 private:
  std::string_view bytes_;
  std::size_t at_ = 0;
};

// Infinite where the header is refused.
double promised_bytes(std::string_view start) {
  try {
    BytesInMemory bytes(start);
    const host::NpyHeader header = host::read_npy_header(bytes, "header");
    double size = header.item_bytes;
    for (const Index length : header.shape) size *= length;
    return size;
  } catch (const InputError&) {
    return INFINITY;
  }
}

}  // namespace

std::string make_file(std::string_view material, Choices& choices) {
  std::string file = "\x93NUMPY";
  const unsigned form = choices.one_of(4);
  if (form == 3) return file += material;

  const std::size_t length = std::min(material.find('\n'), material.size());
  const unsigned version = form + 1;
  file += {static_cast<char>(version), '\0'};
  file += little_endian(length, version == 1 ? 2 : 4);
  file += material.substr(0, length);

  const std::string_view values = material.substr(std::min(length + 1, material.size()));
  const double promised = promised_bytes(file);
  const double most = choices.one_of(64) == 1 ? 600'000 : 4000;
  if (values.empty() || !(promised <= most)) return file += values;
  const std::size_t size = file.size() + static_cast<std::size_t>(promised);
  while (file.size() < size) file += values.substr(0, size - file.size());
  return choices.one_of(8) == 1 ? deflated(file, true) : file;
}

}  // namespace latentsweep::testing
