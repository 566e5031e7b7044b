// Refuses a study that is past a stated limit or the memory at hand, before it allocates.
#pragma once

#include <vector>

#include "host/options/request.hpp"
#include "host/sweep/scheduler.hpp"

namespace latentsweep::host {

// These take a completed request and the memory budget, and throw InputError.
SizeCheck reading_check(Index memory);
SizeCheck reading_check(const StudyRequest& study, Index memory);
// `data` is null where it is generated.
void check_before_opening(const StudyRequest& study, const Data* data, Index memory);

// What the jobs' finished trials take while they are summarised.
Index result_bytes(const std::vector<Job>& jobs);
// Also against the limit on a sweep's trials.
void check_results_fit(const std::vector<Job>& jobs, Index memory);

}  // namespace latentsweep::host
