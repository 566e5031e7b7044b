// Finds and opens the back ends.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/backend.hpp"

namespace latentsweep::kernels {

// Plain serial float64: the definition of every kernel, and the tests' oracle.
std::shared_ptr<Backend> open_reference();

// The vector instruction sets that this build and this processor share, best first.
std::vector<std::string> cpu_instruction_sets();

// The best instruction set by default. Work spreads over the calling thread's oneTBB arena.
std::shared_ptr<Backend> open_cpu(const std::string& instruction_set = "");

struct CudaDevices {
  struct Card {
    int ordinal = 0;
    DeviceInfo info;
    int float64_slowdown = 0;  // float32 rate over float64 rate
  };
  std::vector<Card> usable;
  std::string problem;  // where none is usable: the cause and the remedy
};

// The CUDA back end is a plug-in beside the program, so that the program starts without CUDA's
// libraries. Finding never throws; opening throws DeviceError.
CudaDevices find_cuda_devices();
std::shared_ptr<Backend> open_cuda(int ordinal);

// The card, with all its float64 work passed on to `cpu`.
std::shared_ptr<Backend> with_float64_on(std::shared_ptr<Backend> cpu,
                                         std::shared_ptr<Backend> card);

}  // namespace latentsweep::kernels
