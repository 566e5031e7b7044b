// A back end against itself: what must not change a problem's results. Each check returns its
// largest error as a share of the tolerance, or throws Mismatch. None uses the trusted back end.
#pragma once

#include "host/selftest/kernel_checks.hpp"

namespace latentsweep::host {

// The same batch twice gives the same bits.
template <class Case>
double check_repeating(const BackendPair& backends, const Case& which);

// A problem gives the same bits among other neighbours of its size, broken ones too. So it does
// alone, except that a card may then choose other kernels, which round differently.
template <class Case>
double check_independence(const BackendPair& backends, const Case& which);

// A fit that is saved halfway, and restored in a new batch, gives the same bits as one that is not.
template <class Case>
double check_restoring(const BackendPair& backends, const Case& which);

}  // namespace latentsweep::host
