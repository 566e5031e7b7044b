// Single models: fitting one, taking one from a sweep, and placing new rows with one. The caller
// sets the threads, and stops these with `run_until`. All throw InputError.
#pragma once

#include <filesystem>
#include <string>

#include "host/options/request.hpp"
#include "host/store/model.hpp"
#include "host/sweep/listener.hpp"

namespace latentsweep::host {

// Trains it as a sweep would its first trial, and writes nothing. The request has one study, and is
// not yet completed. Throws DeviceError, and Error where the trial fails.
FittedModel fit_model(SweepRequest request, Listener& listener);

// `sweep` is an ID, or empty for the sweeps whose tables lie in the folder.
FittedModel stored_model(const std::filesystem::path& folder, const TransformSettings& choice,
                         const std::string& sweep = "");

// Gives a row for each of `file`'s, with its name, and with NaN where --missing drops it. `given`
// overrides how the model's own table was read. `tables` may hold the file.
Table transform(const FittedModel& model, const std::string& file, const MemoryTables& tables,
                const OptionMap& given, Listener& listener);

}  // namespace latentsweep::host
