#include "host/report/noise/kind.hpp"
#include "host/report/width/kind.hpp"

namespace latentsweep::host {

// The one list of studies. A new one is a line here.
const std::vector<StudyKind>& study_kinds() {
  static const std::vector<StudyKind> kinds = {
      width_kind(),
      noise_kind(),
  };
  return kinds;
}

}  // namespace latentsweep::host
