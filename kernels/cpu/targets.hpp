// The instruction sets that the CPU kernels are compiled for. Include this before Highway.
//
// Highway compiles a source file, and each *-inl.hpp in it, once for each of them; the unusual
// include guards of those headers let it.
#pragma once

// Fixed-length vectors only, since register tiles are arrays of vectors. Highway's other x86
// targets add nothing that these kernels use.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))

#include <hwy/targets.h>

#include <cstddef>
#include <cstdint>
#include <vector>

// For a lambda that handles vectors inside a register tile.
#define LATENTSWEEP_INLINED HWY_ATTR __attribute__((always_inline))

namespace latentsweep::kernels::cpu {

// The best first. Asked once, since that takes tens of microseconds in a virtual machine.
inline const std::vector<std::int64_t>& usable_targets() {
  static const auto targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

// One target's entry in a table made by HWY_EXPORT. Highway's own dispatch reads a global choice,
// which would allow a process only one instruction set at a time.
template <class Function, std::size_t kSize>
Function for_target(Function const (&table)[kSize], std::int64_t target) {
  hwy::ChosenTarget chosen;
  chosen.Update(target);
  return table[kSize == 1 ? 0 : chosen.GetIndex()];
}

}  // namespace latentsweep::kernels::cpu
