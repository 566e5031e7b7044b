#pragma once

#include "host/options/study_kind.hpp"

namespace latentsweep::host {

StudyKind ridge_kind();

}  // namespace latentsweep::host
