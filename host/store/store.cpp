#include "host/store/store.hpp"

#include <algorithm>

#include "engine/numerics/parallel.hpp"
#include "host/text/files.hpp"

namespace latentsweep::host {

namespace fs = std::filesystem;

fs::path segments_path(const fs::path& folder) {
  return folder / "store" / "segments";
}

Trial StoredTrial::load() const {
  const Origin& origin = segment->origin(*row);
  const engine::TrialId id{origin.seed, row->trial};
  return {id,
          {row->status,
           row->message,
           segment->scores(*row),
           {},
           id,
           [trial = *this] { return trial.segment->arrays(*trial.row); }},
          origin.device,
          row->seconds};
}

Store::Store(fs::path folder, Segment::Check check) : folder_(std::move(folder)), check_(check) {
  refresh();
}

void Store::refresh() {
  for (const std::string& name : names_in(withdrawals_path(folder_))) {
    if (!is_hashed_name(name) || !files_.insert(name).second) continue;
    add(read_withdrawal(withdrawals_path(folder_) / name));
  }
  std::vector<std::string> names = names_in(segments_path(folder_));
  std::erase_if(names, [this](const std::string& name) {
    return !name.ends_with(".zip") || name[0] == '.' || files_.contains(name);
  });
  std::vector<std::shared_ptr<const Segment>> segments(names.size());
  engine::for_each_index(std::ssize(names), [&](Index i) {
    segments[i] = Segment::read(segments_path(folder_) / names[i], check_);
  });
  for (const auto& segment : segments) add(segment);
}

void Store::add(const std::shared_ptr<const Segment>& segment) {
  files_.insert(segment->name());
  newest_attempt_ = std::max(newest_attempt_, segment->provenance().attempt);
  // Two processes may finish the same trial. Every reader takes the same one of them.
  const auto rank = [](const StoredTrial& trial) {
    return std::tuple(trial.segment->provenance().attempt, !trial.failed(), trial.segment->name());
  };
  for (const Segment::Row& row : segment->rows()) {
    const StoredTrial trial{segment, &row};
    const auto [place, added] = points_[segment->origin(row).key].emplace(row.trial, trial);
    if (!added && rank(trial) > rank(place->second)) place->second = trial;
  }
}

void Store::add(const Withdrawal& withdrawal) {
  newest_attempt_ = std::max(newest_attempt_, withdrawal.attempt);
  for (const auto& [key, trials] : withdrawal.trials) {
    std::map<Index, Index>& oldest = oldest_valid_attempts_[key];
    for (const Index trial : trials) oldest[trial] = std::max(oldest[trial], withdrawal.attempt);
  }
}

const StoredTrial* Store::find(const std::string& key, Index trial, Among among) const {
  const auto point = points_.find(key);
  if (point == points_.end()) return nullptr;
  const auto found = point->second.find(trial);
  if (found == point->second.end()) return nullptr;
  const auto oldest = oldest_valid_attempts_.find(key);
  const bool withdrawn = oldest != oldest_valid_attempts_.end() && oldest->second.contains(trial) &&
                         found->second.segment->provenance().attempt < oldest->second.at(trial);
  return withdrawn && among == Among::valid ? nullptr : &found->second;
}

}  // namespace latentsweep::host
