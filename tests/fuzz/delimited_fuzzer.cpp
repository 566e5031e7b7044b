// Any bytes at all, which are delimited text unless they begin as another format does.
#include "tests/fuzz/harness.hpp"

namespace latentsweep::testing {

std::string make_file(std::string_view material, Choices& choices) {
  const std::string text = at_times_lengthened(std::string(material), choices);
  return choices.one_of(16) == 1 ? deflated(text, true) : text;
}

}  // namespace latentsweep::testing
