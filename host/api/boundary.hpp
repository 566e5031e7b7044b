// What all of the public API shares: its options and tables coming in, and its errors going out.
#pragma once

#include <span>
#include <string>

#include "host/options/request.hpp"
#include "host/sweep/scheduler.hpp"

namespace latentsweep::host {

// Inside a `catch`: throws the public error for one of ours, and any other as it is.
[[noreturn]] void rethrow_in_public();

// Every public function does its work inside this.
template <class Work>
auto guarded(Work work) -> decltype(work()) {
  try {
    return work();
  } catch (...) {
    rethrow_in_public();
  }
}

// With the command line's checks and messages. `command` is what they call the owner of `table`.
OptionMap checked_options(const Options& given, const OptionTable& table,
                          const std::string& command);

// Those of `table`, or all where it is null. Without it, only several values are a list.
Options public_options(const OptionMap& options, const OptionTable* table = nullptr);

// Its options may include those of any sweep, which go to the request's top. Not yet completed. It
// refers to the studies' tables and generators, which must outlive it.
SweepRequest request_of(std::span<const Study> studies, const Options& options);
Sweep sweep_of(const SweepRequest& request);

}  // namespace latentsweep::host
