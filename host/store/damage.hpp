// How a store's file that is not what was written is reported.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

#include "engine/core/errors.hpp"

namespace latentsweep::host {

// Thrown by code that does not know which file it reads.
struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// `otherwise` completes "Restore it from a copy, or ".
inline engine::InputError damaged(const std::filesystem::path& path, const std::string& cause,
                                  const std::string& otherwise) {
  return {"the store is damaged: " + path.string() + ": " + cause + '.',
          "Nothing was changed. Restore it from a copy, or " + otherwise + '.'};
}

}  // namespace latentsweep::host
