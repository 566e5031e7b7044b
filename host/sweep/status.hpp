// How far a sweep is, from its folder alone. It writes nothing, and may run beside the sweep.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <latentsweep/sweep.hpp>

#include "host/store/heartbeat.hpp"
#include "host/store/store.hpp"

namespace latentsweep::host {

// It counts as running only what `pulses` say.
Status status_of(const Plan& plan, const Store& store, const std::vector<Pulse>& pulses = {});

// An empty `id` means the latest sweep. Throws InputError.
Status sweep_status(const std::filesystem::path& folder, const std::string& id);

}  // namespace latentsweep::host
