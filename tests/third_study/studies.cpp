// host/report/studies.cpp, with one more line.
#include "host/report/noise/kind.hpp"
#include "host/report/width/kind.hpp"
#include "tests/third_study/ridge_presenter.hpp"

namespace latentsweep::host {

const std::vector<StudyKind>& study_kinds() {
  static const std::vector<StudyKind> kinds = {
      width_kind(),
      noise_kind(),
      ridge_kind(),
  };
  return kinds;
}

}  // namespace latentsweep::host
