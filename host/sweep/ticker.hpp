// Work that goes on beside a sweep: a thread that ticks, and a call that can be cut short.
#pragma once

#include <functional>
#include <thread>

namespace latentsweep::host {

// Calls `tick`, which must not throw, every few milliseconds until the thread is destroyed.
std::jthread start_ticker(std::function<void()> tick);

// Asked from several threads. Once true, it stays true.
using StopRequest = std::function<bool()>;

// Runs `work` in a oneTBB task group, which is cancelled soon after `stop` says so. Returns false
// if it was: then what `work` made or threw since `stop` turned true means nothing.
bool run_until(const StopRequest& stop, const std::function<void()>& work);

}  // namespace latentsweep::host
