#include "host/cli/console.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace latentsweep::host {
namespace {

constexpr double kBarInterval = 0.2;
constexpr double kShortestLineInterval = 5;
constexpr double kLongestLineInterval = 600;
constexpr int kBarLength = 20;

}  // namespace

std::string ProgressDisplay::update(const latentsweep::Progress& progress, double seconds) {
  if (seconds < next_seconds_ || (!terminal_ && seconds < kShortestLineInterval)) return "";
  next_seconds_ =
      seconds + (terminal_ ? kBarInterval
                           : std::clamp(seconds / 2, kShortestLineInterval, kLongestLineInterval));

  std::string text = fmt::format("{:3.0f}%, {} of {}", std::floor(100 * progress.done),
                                 progress.finished_trials, counted(progress.trials, "trial"));
  // The first moments go to setting up, and predict nothing.
  if (seconds >= 1 && progress.done > 1e-6) {
    text += fmt::format(", about {} left", duration_text(seconds * (1 / progress.done - 1)));
  }
  if (!terminal_) return text + '\n';
  const std::string bar(static_cast<std::size_t>(kBarLength * progress.done), '#');
  return fmt::format("{}[{:<{}}] {}", finish(), bar, kBarLength, text);
}

std::string duration_text(double seconds) {
  const auto whole = static_cast<Index>(std::ceil(seconds));
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole % 3600 / 60);
}

}  // namespace latentsweep::host
