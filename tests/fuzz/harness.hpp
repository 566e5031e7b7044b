// What the fuzzers share. An input is two bytes that choose how its file is made, four that choose
// how it is read, and then what the file is made from.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace latentsweep::testing {

class Choices {
 public:
  explicit Choices(std::uint32_t bits) : bits_(bits) {}

  // From 0 to `count` - 1. An input that begins with zeros gets 0 each time.
  unsigned one_of(unsigned count) {
    const unsigned choice = bits_ % count;
    bits_ /= count;
    return choice;
  }

 private:
  std::uint32_t bits_;
};

// Each fuzzer defines this.
std::string make_file(std::string_view material, Choices& choices);

// In rare cases, repeats a line of `text` until its end lies past the readers' first blocks.
std::string at_times_lengthened(std::string text, Choices& choices);

std::string deflated(std::string_view plain, bool as_gzip);
std::string little_endian(std::uint64_t value, int bytes);

}  // namespace latentsweep::testing
