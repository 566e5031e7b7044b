// What calls of a kernel or a metric share: threads, cancellation, the device, and their arrays.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <span>

#include <latentsweep/kernels.hpp>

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

using Lengths = std::vector<std::size_t>;
enum class Allowed { finite, not_negative, positive };

// x − x has no bit set unless x is infinite or NaN, and compilers vectorise this form.
template <class Number>
bool all_finite(std::span<const Number> values) {
  using Bits = std::conditional_t<sizeof(Number) == 4, std::uint32_t, std::uint64_t>;
  Bits bits = 0;
#pragma GCC unroll 4
  for (const Number value : values)
    bits |= std::bit_cast<Bits>(value - value);  // NOLINT(misc-redundant-expression)
  return bits == 0;
}

// Throws InputError, naming the first value that is out of range by its place in `shape`.
template <class Number>
void check_values(const std::string& name, std::span<const Number> values, const Lengths& shape,
                  Allowed range = Allowed::finite);

}  // namespace latentsweep::api
