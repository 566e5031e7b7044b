// Which widths an adaptive sweep trains next; see docs/usage.md.
#pragma once

#include "engine/core/rounds.hpp"
#include "engine/width/width_study.hpp"

namespace latentsweep::engine {

// A width gains where its held-out loss is below every narrower one's by this share of what the
// best gains on guessing.
inline constexpr double kMaterialWidthGain = 0.01;

// The grid goes on past the `widest` that was asked for. No point gets more than `trials`.
Round next_widths(const WidthStudy& study, Results results, Index widest, Index trials);

}  // namespace latentsweep::engine
