#include "host/sweep/recorder.hpp"

namespace latentsweep::host {

Recorder::Recorder(std::filesystem::path folder, const Plan& plan, Provenance provenance,
                   Store& store, Checkpoints& checkpoints, double seconds)
    : folder_(std::move(folder)),
      plan_(plan),
      provenance_(std::move(provenance)),
      interval_(seconds),
      checkpoints_(checkpoints),
      store_(store),
      heartbeat_(folder_) {
  beat();  // which also shows that the folder can be written
  ticker_ = start_ticker([this] { tick(); });
}

void Recorder::add(std::size_t study, Index point, const engine::Trial& trial) {
  const PlannedStudy& planned = plan_.studies[study];
  std::unique_lock lock(mutex_);
  draft_.add({planned.points[point].key, planned.data_hash, planned.seed, trial.device}, trial);
  // On this thread, so that a slow disk slows the sweep and does not fill the memory.
  if (draft_.full()) commit(std::move(lock));
}

std::exception_ptr Recorder::finish() {
  ticker_ = {};
  commit(std::unique_lock(mutex_));
  const std::lock_guard lock(mutex_);
  return error_;
}

void Recorder::tick() {
  using std::chrono_literals::operator""s;
  if (std::unique_lock lock(mutex_);
      Clock::now() - last_commit_ >= commit_interval(interval_, Clock::now() - start_))
    commit(std::move(lock));
  const auto silence = Clock::now() - last_beat_;
  const bool news = running_ != told_running_ && (told_running_ == 0 || silence >= 1s);
  if (news || silence >= 10s) attempt([this] { beat(); });
}

void Recorder::beat() {
  last_beat_ = Clock::now();
  told_running_ = running_;
  heartbeat_.beat({provenance_.sweep, provenance_.shard, provenance_.shards, told_running_});
}

void Recorder::commit(std::unique_lock<std::mutex> lock) {
  if (draft_.empty()) return;
  SegmentDraft draft = std::exchange(draft_, {});
  last_commit_ = Clock::now();
  lock.unlock();
  attempt([&] {
    const auto segment = std::move(draft).write(segments_path(folder_), provenance_);
    committed_ += std::ssize(segment->rows());
    const std::lock_guard relock(mutex_);
    store_.add(segment);
    checkpoints_.remove_if(
        [this](const std::string& key, Index trial) { return store_.find(key, trial) != nullptr; });
  });
}

void Recorder::attempt(const std::function<void()>& write) {
  try {
    write();
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!error_) error_ = std::current_exception();
    failed_ = true;
  }
}

}  // namespace latentsweep::host
