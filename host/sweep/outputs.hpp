// The files that a sweep leaves beside its store: spec.toml, the report, the tables and the
// figures. Each leaves its checksum in the store first, so any other contents are the user's, and
// stay.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "host/text/files.hpp"

namespace latentsweep::host {

// Every path starts with the folder's. Writing throws OutputError.
class Outputs {
 public:
  // Writes nothing. An edit that comes to `spec`, the sweep's own, loses nothing by being replaced.
  Outputs(std::filesystem::path folder, const std::string& spec);

  // Whether a file lies there that no sweep wrote, or that was changed since.
  bool is_the_users(const std::filesystem::path& path) const;

  // Both leave a user's file as it is. `write` then returns false.
  bool write(const std::filesystem::path& path,
             const std::function<void(const ByteSink&)>& produce);
  void remove(const std::filesystem::path& path) const;

  // Stores what was worked out of a folder that had no checksums, while its plans still show it,
  // and a copy of the files that may have been edited unseen.
  void record_earlier();

  // The report, and the files that this study has had or is sure to have.
  std::vector<std::filesystem::path> files_of(const std::string& study) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path checksums_ = folder_ / "store" / "outputs";
  std::string spec_checksum_;
  std::set<std::string> earlier_;
  std::set<std::filesystem::path> unproven_;
};

}  // namespace latentsweep::host
