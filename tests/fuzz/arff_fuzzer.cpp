// What follows an ARFF file's first line.
#include "tests/fuzz/harness.hpp"

namespace latentsweep::testing {

std::string make_file(std::string_view material, Choices& choices) {
  return "@relation r\n@" + at_times_lengthened(std::string(material), choices);
}

}  // namespace latentsweep::testing
