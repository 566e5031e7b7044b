// Every trial that a folder holds, by its grid point's key and its number.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>

#include "host/store/segment.hpp"

namespace latentsweep::host {

// Tells apart programs of one version that were compiled differently.
std::string this_build();

std::filesystem::path segments_path(const std::filesystem::path& folder);

// Each --recompute and --retry-failed starts a new attempt, and withdraws what earlier ones made of
// some trials. So nothing is removed, and a stopped attempt resumes like any sweep.
struct Withdrawal {
  Index attempt = 0;
  std::map<std::string, std::vector<Index>> trials;  // by key
};

void write_withdrawal(const std::filesystem::path& folder, const Withdrawal& withdrawal);

struct StoredTrial {
  std::shared_ptr<const Segment> segment;
  const Segment::Row* row = nullptr;
  Index oldest_valid_attempt = 0;

  bool failed() const { return row->status == engine::TrialStatus::failed; }
  engine::Trial load() const;  // without its arrays, which `Trial::stored` lists
};

class Store {
 public:
  // A folder without a store holds no trials. Throws InputError, as does `refresh`.
  Store(std::filesystem::path folder, Segment::Check check);

  // Takes in what other processes have committed since.
  void refresh();
  void add(const std::shared_ptr<const Segment>& segment);
  void add(const Withdrawal& withdrawal);

  // The newest attempt at a trial, or null.
  enum class Among { all, valid };
  const StoredTrial* find(const std::string& key, Index trial, Among among = Among::valid) const;

  Index newest_attempt() const { return newest_attempt_; }

 private:
  std::filesystem::path folder_;
  Segment::Check check_;
  std::set<std::string> files_;  // that were read
  std::unordered_map<std::string, std::map<Index, StoredTrial>> points_;
  Index newest_attempt_ = 0;
};

}  // namespace latentsweep::host
