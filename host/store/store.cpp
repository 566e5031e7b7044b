#include "host/store/store.hpp"

#include "engine/numerics/parallel.hpp"
#include "host/store/json.hpp"

namespace latentsweep::host {

namespace fs = std::filesystem;

constexpr const char* kWithdrawalsFolder = "store/withdrawn";

fs::path segments_path(const fs::path& folder) {
  return folder / "store" / "segments";
}

void write_withdrawal(const fs::path& folder, const Withdrawal& withdrawal) {
  const std::string text =
      sealed({{"attempt", withdrawal.attempt}, {"trials", withdrawal.trials}}, -1);
  write_file(folder / kWithdrawalsFolder / (checksum(text) + ".json"), text);
}

engine::Trial StoredTrial::load() const {
  const Origin& origin = segment->origin(*row);
  return {.status = row->status,
          .scores = segment->scores(*row),
          .id = {origin.seed, row->trial},
          .message = row->message,
          .device = origin.device,
          .seconds = row->seconds,
          .stored = [trial = *this] { return trial.segment->arrays(*trial.row); }};
}

Store::Store(fs::path folder, Segment::Check check) : folder_(std::move(folder)), check_(check) {
  refresh();
}

void Store::refresh() {
  for (const std::string& name : names_in(folder_ / kWithdrawalsFolder)) {
    if (!is_hashed_name(name) || !files_.insert(name).second) continue;
    const fs::path path = folder_ / kWithdrawalsFolder / name;
    blaming(path, "remove it and give --recompute again", [&] {
      const Json json = read_sealed(path);
      add(Withdrawal{json.at("attempt"), json.at("trials")});
    });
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
    StoredTrial& kept = points_[segment->origin(row).key][row.trial];
    const StoredTrial trial{segment, &row, kept.oldest_valid_attempt};
    if (!kept.segment || rank(trial) > rank(kept)) kept = trial;
  }
}

void Store::add(const Withdrawal& withdrawal) {
  newest_attempt_ = std::max(newest_attempt_, withdrawal.attempt);
  for (const auto& [key, trials] : withdrawal.trials) {
    for (const Index trial : trials) {
      Index& oldest = points_[key][trial].oldest_valid_attempt;
      oldest = std::max(oldest, withdrawal.attempt);
    }
  }
}

const StoredTrial* Store::find(const std::string& key, Index trial, Among among) const {
  const auto point = points_.find(key);
  if (point == points_.end() || !point->second.contains(trial)) return nullptr;
  const StoredTrial& found = point->second.at(trial);
  const Index oldest = among == Among::valid ? found.oldest_valid_attempt : 0;
  return found.segment && found.segment->provenance().attempt >= oldest ? &found : nullptr;
}

}  // namespace latentsweep::host
