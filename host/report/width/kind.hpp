// The presenter of the width study.
#pragma once


namespace latentsweep::host {

StudyKind width_kind();

}  // namespace latentsweep::host
