// The presenter of the width study.
#pragma once

#include "host/options/study_kind.hpp"

namespace latentsweep::host {

StudyKind width_kind();

}  // namespace latentsweep::host
