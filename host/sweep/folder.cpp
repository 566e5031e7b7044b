#include "host/sweep/folder.hpp"

#include <fmt/format.h>

#include <chrono>
#include <iterator>
#include <system_error>

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

bool holds_only(const fs::path& folder, const std::set<std::string>& ours) {
  return std::ranges::all_of(names_in(folder),
                             [&](const std::string& name) { return ours.contains(name); });
}

fs::path numbered_folder(int number) {
  return number == 1 ? "results" : fmt::format("results-{}", number);
}

// Or it holds only what a new volume does, and what a sweep writes before its manifest.
bool is_free(const fs::path& folder) {
  std::error_code error;
  const auto is_file = [&](const fs::path& path) {
    return fs::exists(path, error) && !fs::is_directory(path, error);
  };
  return !is_file(folder) && !is_file(folder / "store") &&
         holds_only(folder, {"store", "lost+found", ".snapshot", ".zfs"}) &&
         holds_only(folder / "store", {"claim", "data", "sweeps"}) &&
         std::ranges::all_of(names_in(folder / "store" / "data"), is_hashed_name) &&
         std::ranges::all_of(names_in(folder / "store" / "sweeps"), is_hashed_name);
}

bool is_open_to(const fs::path& folder, const Plan& plan) {
  return holds_only(folder / "store" / "claim", {plan.id}) && is_free(folder);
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
fs::path choose_folder(const std::optional<std::string>& out, const Plan& plan) {
  if (!out) {
    for (int number = 1;; ++number) {
      fs::path folder = numbered_folder(number);
      if (is_open_to(folder, plan) || shares_a_point(folder, plan)) return folder;
    }
  }
  fs::path folder = *out;
  if (is_free(folder) || has_store(folder)) return folder;
  throw InputError(fmt::format("{} {}.", folder.string(),
                               fs::is_directory(folder) ? "holds files that no sweep wrote"
                                                        : "is a file, not a folder"),
                   "Nothing was changed. Give --out a new or empty folder.");
}

std::vector<fs::path> folders_with_stores(const std::optional<std::string>& out) {
  std::vector<fs::path> folders;
  if (out) folders.emplace_back(*out);
  for (int number = 1; !out && !is_free(numbered_folder(number)); ++number) {
    folders.push_back(numbered_folder(number));
  }
  std::erase_if(folders, [](const fs::path& folder) { return !has_store(folder); });
  return folders;
}

// The shards of one sweep all find their own claim.
fs::path claim_folder(fs::path folder, const Plan& plan) {
  for (int number = 1;; folder = numbered_folder(number++)) {
    const fs::path claim = folder / "store" / "claim";
    if (is_open_to(folder, plan)) create_folder_with(claim, {plan.id});
    if (names_in(claim) == std::vector{plan.id}) return folder;
  }
}

void check_inputs_stay(const SweepRequest& request, const Outputs& outputs) {
  std::vector<fs::path> replaced;
  for (const StudyRequest& study : request.studies) {
    std::ranges::move(outputs.files_of(study.name()), std::back_inserter(replaced));
  }
  for (const StudyRequest& study : request.studies) {
    for (const Option& option : study_options(*study.kind)) {
      if (!option.path || !study.options.has(option)) continue;
      for (const std::string& input : option_texts(study.options.at(option.key))) {
        for (const fs::path& file : replaced) {
          std::error_code absent;
          if (!fs::equivalent(input == "-" ? "/dev/stdin" : input, file, absent)) continue;
          throw InputError(
              fmt::format("{} is an input of this sweep, whose results would replace it.",
                          file.string()),
              "Nothing was changed. Give another --out or --name, or read a copy of the file.");
        }
      }
    }
  }
}

void check_users_files_stay(const Plan& plan, const Outputs& outputs) {
  for (const PlannedStudy& study : plan.studies) {
    for (const fs::path& file : outputs.files_of(study.name)) {
      if (outputs.is_the_users(file)) throw in_the_way(file);
    }
  }
}

InputError in_the_way(const fs::path& file) {
  return {fmt::format("{} is not as a sweep wrote it, and the results would replace it.",
                      file.string()),
          "It was left as it is. Move or rename it, and run the command again."};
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
