// A sweep goes on as it began. One of format 1 had other defaults, used columns that are left out
// now, and met none of the checks, so a request that repeats it must be told from a new one.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "host/options/request.hpp"

namespace latentsweep::host {

// Of the sweeps of format 1 in the folders that a request may go to.
struct Beginnings {
  std::set<std::string> data_hashes;
  std::set<std::string> point_keys;
};

Beginnings beginnings_for(const std::optional<std::string>& out);

// The option `checksum` is the data's hash, and from format 2 on a checksum of the options that
// read it: a spec whose reading was edited expects another table.
std::string checksum_for(const StudyRequest& study, const std::string& data_hash);
std::optional<std::string> format_1_checksum(const StudyRequest& study);
std::optional<Doubt> doubt_checksum(const StudyRequest& study, const std::string& source,
                                    const std::string& data_hash);

}  // namespace latentsweep::host
