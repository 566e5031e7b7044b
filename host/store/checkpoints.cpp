#include "host/store/running.hpp"

#include <fmt/format.h>

#include <chrono>
#include <fstream>

#include "host/text/files.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCheckpointMagic = "latentsweep-checkpoint-1";

// On a slow disk saves grow rarer, so that they take at most a fifth of the time.
constexpr int kWorkPerSave = 4;

std::string state_checksum(Index stage, std::span<const std::byte> state) {
  Checksum sum;
  sum.add(fmt::to_string(stage));
  sum.add(bytes_of(state));
  return sum.text();
}

// A file is the line "MAGIC STAGE CHECKSUM", and then the state. Returns the stage of a sound one,
// and without `state` reads only that line.
std::optional<Index> read_checkpoint(const fs::path& path, std::vector<std::byte>* state) {
  std::ifstream file(path, std::ios::binary);
  std::string magic;
  Index stage = 0;
  std::string sum;
  if (!(file >> magic >> stage >> sum) || magic != kCheckpointMagic || file.get() != '\n')
    return {};
  if (state == nullptr) return stage;
  const std::streamoff start = file.tellg();
  state->resize(std::max<std::streamoff>(file.seekg(0, std::ios::end).tellg() - start, 0));
  file.seekg(start).read(reinterpret_cast<char*>(state->data()), std::ssize(*state));
  return file && state_checksum(stage, *state) == sum ? std::optional(stage) : std::nullopt;
}

}  // namespace

class Checkpoints::Batch final : public engine::Snapshots {
 public:
  Batch(Checkpoints& all, std::string key, std::span<const engine::TrialId> trials,
        std::string device)
      : all_(all), key_(std::move(key)), trials_(trials), device_(std::move(device)) {
    // Read at once, since another process that finishes these trials removes the files.
    std::optional<Index> stage = all.stage(key_, trials.front().trial);
    for (Index k = 0; stage && k < std::ssize(trials); ++k) {
      const auto saved = read_checkpoint(all.folder_ / file_name(k), &states_.emplace_back());
      stage = k == 0 || saved == stage ? saved : std::nullopt;  // this device's, and one for all
    }
    resuming_ = stage.has_value();
    if (!resuming_) states_.clear();
  }

  bool due() override {
    const std::chrono::duration<double> worked = Clock::now() - last_save_;
    if (worked.count() < all_.seconds_ || worked < kWorkPerSave * saving_) return false;
    saving_ = {};
    return true;
  }

  void save(Index k, Index stage, std::span<const std::byte> state) override {
    const Clock::time_point start = Clock::now();
    const std::string name = file_name(k);
    states_.clear();  // the batch is past them
    write_file(all_.folder_ / name, [&](const ByteSink& sink) {
      sink(fmt::format("{} {} {}\n", kCheckpointMagic, stage, state_checksum(stage, state)));
      sink(bytes_of(state));
    });
    last_save_ = Clock::now();
    saving_ += last_save_ - start;
    const std::lock_guard lock(all_.mutex_);
    all_.files_[{key_, trials_[k].trial}].insert(name);
  }

  bool resuming() const override { return resuming_; }
  std::vector<std::byte> load(Index k) override { return states_.at(k); }

 private:
  using Clock = std::chrono::steady_clock;

  std::string file_name(Index k) const {
    return fmt::format("{}-{}-{}-{}", key_, trials_[k].trial, all_.owner_, checksum(device_));
  }

  Checkpoints& all_;
  std::string key_;
  std::span<const engine::TrialId> trials_;
  std::string device_;
  std::vector<std::vector<std::byte>> states_;
  bool resuming_ = false;
  Clock::time_point last_save_ = Clock::now();
  Clock::duration saving_{};
};

Checkpoints::Checkpoints(const fs::path& folder, std::string owner, double seconds)
    : folder_(folder / "store" / "checkpoints"), owner_(std::move(owner)), seconds_(seconds) {
  for (const std::string& name : names_in(folder_)) {
    const std::vector<std::string> parts = split(name, '-');
    if (parts.size() != 4) continue;
    files_[{parts[0], to_index(parts[1]).value_or(-1)}].insert(name);
  }
}

std::optional<Index> Checkpoints::stage(const std::string& key, Index trial) const {
  const std::lock_guard lock(mutex_);
  const auto found = files_.find({key, trial});
  if (found == files_.end()) return std::nullopt;
  for (const std::string& name : found->second) {
    if (split(name, '-')[2] == owner_) return read_checkpoint(folder_ / name, nullptr);
  }
  return std::nullopt;
}

std::unique_ptr<engine::Snapshots> Checkpoints::snapshots(const std::string& key,
                                                          std::span<const engine::TrialId> trials,
                                                          const std::string& device) {
  return std::make_unique<Batch>(*this, key, trials, device);
}

void Checkpoints::remove_if(const std::function<bool(const std::string&, Index)>& outdated) {
  const std::lock_guard lock(mutex_);
  std::erase_if(files_, [&](const auto& entry) {
    if (!outdated(entry.first.first, entry.first.second)) return false;
    std::error_code ignored;  // one left behind only takes room
    for (const std::string& name : entry.second) fs::remove(folder_ / name, ignored);
    return true;
  });
}

}  // namespace latentsweep::host
