#include "host/cli/arguments.hpp"

int main(int argc, char** argv) {
  return latentsweep::host::run_program({argv + 1, argv + argc});
}
