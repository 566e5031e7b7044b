// What the emulator's own parts share.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>

#include "tests/emulator/control.hpp"
#include "tests/emulator/emulator.hpp"
#include "tests/emulator/written.hpp"

namespace latentsweep::emulator {

inline constexpr unsigned kLanes = 32;
inline constexpr int kMostThreads = 1024;
inline constexpr std::size_t kSharedWithoutAsking = std::size_t{48} * 1024;
inline constexpr std::size_t kMostShared = std::size_t{227} * 1024;  // of any architecture

// Thrown by queued work. It is printed, and as on a card, every later call on that card fails.
class Fault : public std::runtime_error {
 public:
  explicit Fault(const std::string& what, cudaError_t kind = cudaErrorLaunchFailure)
      : std::runtime_error(what), status(kind) {}
  cudaError_t status;
};

// Calls that are to fail, by their number.
struct Failures {
  std::int64_t calls = 0;
  std::set<std::int64_t> planned;

  bool next_fails() { return planned.erase(++calls) > 0; }
};

struct CardState {
  CardSetup setup;
  Counts counts;
  cudaError_t status = cudaSuccess;
  Failures allocations, launches, losses;
  bool sleeps_while_waiting = false;
  std::int64_t bytes_in_use = 0;
  std::int64_t bytes_in_pool = 0;                    // those of them that came from the pool
  std::map<const void*, std::size_t> shared_limits;  // of the kernels that asked for more

  std::size_t shared_limit(const void* entry) const;
};

// Hold `mutex` to touch the rest.
struct Machine {
  std::recursive_mutex mutex;
  Setup setup;
  std::map<int, CardState> cards;
};
Machine& machine();

// The calling thread's card. While queued work runs, it is the card of its stream.
extern __thread int current_card;
// The major compute capability of that card.
int current_major();

// `pooled` says whether the memory comes from the card's pool.
cudaError_t allocate(void** memory, std::size_t bytes, bool pooled);
// Takes the memory off the card's books. It stays mapped until `unmap_memory`.
cudaError_t release(void* memory);

// Whether the calling thread is recording a graph of this stream.
bool recording(cudaStream_t stream);
// Fails, and spoils the graph, if the calling thread is recording one.
cudaError_t refuse_during_capture();
// Runs all work on the current card. That spoils the graphs that any thread is recording there.
cudaError_t synchronise_card();

struct Conditions {
  std::uint8_t fill;
  unsigned seed;
  std::int64_t watchdog_barriers;
};
// Returns the most barriers that a block has passed.
std::int64_t run_grid(const Launch& launch, const Conditions& conditions,
                      const std::function<void()>& thread);

// Null where the host has no room.
void* map_memory(int card, std::size_t bytes, std::uint8_t fill);
void unmap_memory(void* memory);
// Whether the whole range lies in one allocation of the current card.
bool on_device(const void* first, std::size_t bytes);
bool on_host(const void* first);

// Device memory can be touched only while one of these exists, on any thread.
class DeviceAccess {
 public:
  DeviceAccess();
  ~DeviceAccess();
  DeviceAccess(const DeviceAccess&) = delete;
  DeviceAccess& operator=(const DeviceAccess&) = delete;
};

}  // namespace latentsweep::emulator
