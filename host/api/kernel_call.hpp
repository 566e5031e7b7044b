// What calls of a kernel or a metric share: threads, cancellation, the device and its memory.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <latentsweep/study.hpp>

#include "kernels/backend.hpp"

namespace latentsweep::api {

// Runs `work` on the cores that the process may use. Throws only public errors, among them
// Cancelled, and whatever the monitor throws.
void run_call(const Monitor& monitor, const std::function<void()>& work);

std::shared_ptr<kernels::Backend> open_device(const std::string& device, kernels::Arithmetic work);

// How many problems to give the back end at a time, where each takes `work_bytes` there and leaves
// `result_bytes`. Throws InputError where the results, or one problem, cannot fit.
Index problems_at_once(const kernels::Backend& backend, Index problems, Index work_bytes,
                       Index result_bytes);

// Calls `body` with consecutive parts of `problems`. Parts shrink if a GPU runs out of memory.
void for_each_group(std::span<const Index> problems, Index at_once,
                    const std::function<void(std::span<const Index>)>& body);

// Warns that `value` came out as NaN for the `failed` problems, if there are any.
void warn_of_failures(const Monitor& monitor, const std::string& value, std::vector<Index> failed,
                      bool batched, const std::string& explanation);

}  // namespace latentsweep::api
