#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "kernels/shared/portable.hpp"

namespace latentsweep::engine {

// Calls `body` with 0 to count − 1, in any order, over the calling thread's oneTBB arena. While it
// waits, the calling thread takes up no unrelated task, such as another whole batch.
void for_each_index(Index count, const std::function<void(Index)>& body);

// Values that trials share. One is made outside the lock: two threads may do the same work, with
// the same result, but a cancelled thread never waits for another.
template <class Key, class Value>
class Shared {
 public:
  explicit Shared(std::size_t most) : most_(most) {}

  Value get(const Key& key, const std::function<Value()>& make) const {
    if (const std::scoped_lock lock(mutex_); known_.contains(key)) return known_.at(key);
    Value value = make();
    const std::scoped_lock lock(mutex_);
    if (known_.size() < most_) known_.emplace(key, value);
    return value;
  }

 private:
  std::size_t most_;
  mutable std::mutex mutex_;
  mutable std::map<Key, Value> known_;
};

}  // namespace latentsweep::engine
