// Adam (Kingma and Ba, 2015), with its usual constants. At step t, from 1:
//   m ← β₁m + (1−β₁)g,   v ← β₂v + (1−β₂)g²,   w ← w − rate · m/(1−β₁ᵗ) / (√(v/(1−β₂ᵗ)) + ε).
#pragma once

namespace latentsweep::kernels {

inline constexpr double kAdamBeta1 = 0.9;
inline constexpr double kAdamBeta2 = 0.999;
inline constexpr double kAdamEpsilon = 1e-8;

}  // namespace latentsweep::kernels
