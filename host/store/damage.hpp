// How a store's file that is not what was written is reported.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

#include <latentsweep/errors.hpp>

#include "engine/numerics/arrays.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {

// Thrown by code that does not know which file it reads.
struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// `otherwise` completes "Restore it from a copy, or ".
inline InputError damaged(const std::filesystem::path& path, const std::string& cause,
                          const std::string& otherwise) {
  return {"the store is damaged: " + path.string() + ": " + cause + '.',
          "Nothing was changed. Restore it from a copy, or " + otherwise + '.'};
}

inline InputError damaged_array(const engine::DamagedModel& fault) {
  return {
      "The stored model's array " + in_quotes(fault.what()) + " is absent or has the wrong shape.",
      "Run the sweep again, into a new folder."};
}

}  // namespace latentsweep::host
