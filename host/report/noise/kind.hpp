// The presenter of the noise study.
#pragma once


namespace latentsweep::host {

StudyKind noise_kind();

}  // namespace latentsweep::host
