// Draws a table of shares as shades.
#pragma once

#include "engine/core/figure.hpp"
#include "host/report/svg.hpp"

namespace latentsweep::host {

// Darker is more, and each cell also gives its share in per cent.
Drawing draw_shades(const engine::Figure& figure, const engine::Panel& panel);

}  // namespace latentsweep::host
