// What a benchmark needs of a device beyond its batches: its clock, and work that runs at its peak.
#pragma once

#include <functional>

#include "kernels/backend.hpp"

namespace latentsweep::kernels {

// Of a training step, and of an evaluation of the bound. Only a card marks `elbo`, which is the
// three before it without the download of their results.
enum class Part { none, forward, loss, backward, psi, algebra, psi_gradient, elbo };

// One thread at a time may use it.
class Timer {
 public:
  virtual ~Timer() = default;

  // By the device's own clock. `work` calls this timer, or batches of its back end.
  virtual double seconds(const std::function<void()>& work) = 0;

  // Only the time that the batches which `work` calls spend in one part. On a CPU it is that of the
  // busiest thread, and nothing else may use the kernels meanwhile.
  virtual double seconds_in(Part part, const std::function<void()>& work) = 0;

  // Keeps the whole card, or each thread of the caller's oneTBB arena, busy with `rounds` of
  // independent multiply-adds in registers. Returns the operations done, two for each.
  virtual double multiply_adds(Arithmetic arithmetic, Index rounds) = 0;

  // A function that copies `bytes` within the device's memory as often as it is told, with the
  // whole card or every thread. The timer must outlive it.
  virtual std::function<void(Index)> copier(Index bytes) = 0;
};

}  // namespace latentsweep::kernels
