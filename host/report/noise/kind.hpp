// The presenter of the noise study.
#pragma once

#include "host/options/study_kind.hpp"

namespace latentsweep::host {

StudyKind noise_kind();

}  // namespace latentsweep::host
