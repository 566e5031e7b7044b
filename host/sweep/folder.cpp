#include "host/sweep/folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "engine/errors.hpp"
#include "host/text/files.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

bool holds_only(const fs::path& folder, const std::set<std::string>& ours) {
  return std::ranges::all_of(names_in(folder),
                             [&](const std::string& name) { return ours.contains(name); });
}

// Or it holds only what a sweep writes before its manifest.
bool is_free(const fs::path& folder) {
  std::error_code error;
  const auto is_file = [&](const fs::path& path) {
    return fs::exists(path, error) && !fs::is_directory(path, error);
  };
  return !is_file(folder) && !is_file(folder / "store") && holds_only(folder, {"store"}) &&
         holds_only(folder / "store", {"data", "sweeps"}) &&
         std::ranges::all_of(names_in(folder / "store" / "data"), is_hashed_name) &&
         std::ranges::all_of(names_in(folder / "store" / "sweeps"), is_hashed_name);
}

bool shares_a_point(const fs::path& folder, const Plan& plan) {
  std::set<std::string> keys;
  for (const PlannedStudy& study : plan.studies) {
    for (const PlannedPoint& point : study.points) keys.insert(point.key);
  }
  if (!has_store(folder)) return false;
  for (const PlannedStudy& study : read_plan(folder).studies) {
    for (const PlannedPoint& point : study.points) {
      if (keys.contains(point.key)) return true;
    }
  }
  return false;
}

}  // namespace

// The listing comes before the look for a store, since another shard may be filling the folder.
fs::path choose_folder(const engine::Options& options, const Plan& plan) {
  if (!options.has("out")) {
    fs::path folder = "results";
    for (int number = 2; !is_free(folder) && !shares_a_point(folder, plan); ++number) {
      folder = fmt::format("results-{}", number);
    }
    return folder;
  }
  fs::path folder = options.get<std::string>("out");
  if (is_free(folder) || has_store(folder)) return folder;
  throw engine::InputError(fmt::format("{} {}.", folder.string(),
                                       fs::is_directory(folder) ? "holds files that no sweep wrote"
                                                                : "is a file, not a folder"),
                           "Nothing was changed. Give --out a new or empty folder.");
}

void remove_old_drafts(const fs::path& folder, const Plan& plan) {
  std::vector<fs::path> places = {folder, folder / "store"};
  for (const std::string& name : names_in(folder / "store")) {
    places.push_back(folder / "store" / name);
  }
  for (const PlannedStudy& study : plan.studies) {
    places.insert(places.end(), {folder / study.name, folder / study.name / "figures"});
  }

  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
  std::error_code error;  // one left behind only takes room
  for (const fs::path& place : places) {
    for (fs::directory_iterator entry(place, error); entry != fs::directory_iterator();
         entry.increment(error)) {
      if (is_draft(entry->path()) && entry->last_write_time(error) < long_ago && !error) {
        fs::remove(entry->path(), error);
      }
    }
  }
}

}  // namespace latentsweep::host
