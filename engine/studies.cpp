#include "engine/core/study.hpp"
#include "engine/noise/noise_study.hpp"
#include "engine/width/width_study.hpp"

namespace latentsweep::engine {

std::vector<StudyKind> study_kinds() {
  return {width_kind(), noise_kind()};
}

}  // namespace latentsweep::engine
