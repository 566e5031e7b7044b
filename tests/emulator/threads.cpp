// Runs a grid, one block at a time, with a fiber for each thread.
//
// Each warp runs until it reaches a barrier, and the warps take turns in a seeded order. So where a
// barrier is missing, one warp gets a whole phase ahead of another and the results show it. Taking
// turns thread by thread would hide that.
//
// ThreadSanitizer sees each fiber as a thread, and no order between them but that of barriers.
#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <array>
#include <boost/context/detail/fcontext.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <deque>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "tests/emulator/machine.hpp"

#ifdef LATENTSWEEP_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#define WITH_TSAN(statement) statement
#else
#define WITH_TSAN(statement)
#endif
#ifdef __SANITIZE_ADDRESS__
#define WITH_ASAN(statement) statement
#else
#define WITH_ASAN(statement)
#endif

__thread uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace latentsweep::emulator {
namespace {

// Boost's lower layer, because its fibers unwind when they end, behind the sanitizers' backs.
namespace context = boost::context::detail;

// All that a thread did before it arrives comes before all that another does after it leaves.
struct Meeting {
  void arrive() { WITH_TSAN(__tsan_release(this)); }
  void leave() { WITH_TSAN(__tsan_acquire(this)); }
};

// Where execution can go on: a fiber, or the host thread.
struct Context {
  context::fcontext_t registers = nullptr;
  const void* stack = nullptr;
  std::size_t stack_bytes = 0;
  void* sanitizer = nullptr;

  // The first thing to do after a switch.
  static void land(context::transfer_t transfer) {
    auto* from = static_cast<Context*>(transfer.data);
    WITH_ASAN(__sanitizer_finish_switch_fiber(nullptr, &from->stack, &from->stack_bytes));
    from->registers = transfer.fctx;
  }

  void switch_to(const Context& next) {
    WITH_ASAN(void* fake_stack = nullptr);
    WITH_ASAN(__sanitizer_start_switch_fiber(&fake_stack, next.stack, next.stack_bytes));
    WITH_TSAN(__tsan_switch_to_fiber(next.sanitizer, __tsan_switch_to_fiber_no_sync));
    land(context::jump_fcontext(next.registers, this));
  }
};

enum class Stop { barrier, warp, trapped, exit };

class Thread : public Context {
 public:
  explicit Thread(void (*start)(context::transfer_t)) : memory_(Stacks(kStackBytes).allocate()) {
    stack = static_cast<char*>(memory_.sp) - memory_.size;
    stack_bytes = memory_.size;
    registers = context::make_fcontext(memory_.sp, memory_.size, start);
    WITH_TSAN(sanitizer = __tsan_create_fiber(0));
  }
  ~Thread() {
    // A fault strands the thread short of any barrier. This orders its work before the host's.
    WITH_TSAN(void* host = __tsan_get_current_fiber());
    WITH_TSAN(__tsan_switch_to_fiber(sanitizer, 0));
    WITH_TSAN(__tsan_switch_to_fiber(host, 0));
    WITH_TSAN(__tsan_destroy_fiber(sanitizer));
    ASAN_UNPOISON_MEMORY_REGION(stack, stack_bytes);
    Stacks(kStackBytes).deallocate(memory_);
  }
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  Stop stop = Stop::exit;
  int line = 0;
  std::uint64_t word = 0;

 private:
  using Stacks = boost::context::protected_fixedsize_stack;
  static constexpr std::size_t kStackBytes = std::size_t{256} * 1024;  // with room for a report
  boost::context::stack_context memory_;
};

class Multiprocessor;
[[gnu::tls_model("initial-exec")]] __thread Multiprocessor* active = nullptr;

// The fibers are kept from launch to launch.
class Multiprocessor {
 public:
  void begin(const Launch& launch, const Conditions& conditions,
             const std::function<void()>& body) {
    launch_ = &launch;
    conditions_ = &conditions;
    body_ = &body;
    WITH_TSAN(host_.sanitizer = __tsan_get_current_fiber());
    launched_.arrive();
  }

  // Returns the number of barriers passed.
  std::int64_t run_block(std::minstd_rand& random) {
    active = this;
    while (std::ssize(threads_) < launch_->threads) threads_.emplace_back(run_thread);
    prepare_shared();
    std::vector<unsigned> warps(blockDim.x / kLanes);
    std::iota(warps.begin(), warps.end(), 0);
    for (std::int64_t barriers = 0;; ++barriers) {
      if (conditions_->watchdog_barriers > 0 && barriers > conditions_->watchdog_barriers) {
        fail("the display's watchdog stops the launch", cudaErrorLaunchTimeout);
      }
      std::shuffle(warps.begin(), warps.end(), random);
      for (const unsigned warp : warps) run_warp(warp * kLanes, random() % kLanes);
      if (!stopped_alike(0, blockDim.x)) fail("deadlock: not every thread reaches the barrier");
      ++phase_;
      if (threads_[0].stop == Stop::barrier) continue;
      check_fence();
      return barriers;
    }
  }

  void end() {
    for (Meeting& meeting : barriers_) meeting.leave();
  }

  void* shared() { return shared_->data(); }

  void wait_at_barrier(Stop reason, int line) {
    Meeting& meeting = barriers_[phase_ % 2];
    meeting.arrive();
    stop(reason, line);
    meeting.leave();
  }

  void wait_for_warp(unsigned mask, int line) {
    Meeting& meeting = warp_barriers_[threadIdx.x / kLanes][warp_phase_ % 2];
    meeting.arrive();
    exchange(mask, 0, line);
    meeting.leave();
  }

  const std::uint64_t* exchange(unsigned mask, std::uint64_t word, int line) {
    running_->word = word;
    if (mask != 0xFFFFFFFF) trap("only masks of a whole warp are emulated");
    stop(Stop::warp, line);
    return words_.data();
  }

  void trap(const char* cause) {
    cause_ = cause;
    stop(Stop::trapped, 0);
  }

 private:
  static constexpr std::size_t kFenceBytes = 4096;
  static constexpr std::uint8_t kFence = 0xA5;

  [[noreturn]] static void run_thread(context::transfer_t transfer) {
    Context::land(transfer);
    Multiprocessor& self = *active;
    for (;;) {
      self.launched_.leave();
      (*self.body_)();
      self.wait_at_barrier(Stop::exit, 0);  // the next block takes over the shared memory
    }
  }

  void stop(Stop reason, int line) {
    running_->stop = reason;
    running_->line = line;
    running_->switch_to(host_);
  }

  [[noreturn]] static void fail(const std::string& what,
                                cudaError_t status = cudaErrorLaunchFailure) {
    throw Fault("block (" + std::to_string(blockIdx.x) + ", " + std::to_string(blockIdx.y) + ", " +
                    std::to_string(blockIdx.z) + "): " + what,
                status);
  }

  // By words, since ThreadSanitizer would take a memset for a write that races with the threads.
  void prepare_shared() {
    constexpr std::uint64_t kEveryByte = 0x0101010101010101;
    const std::size_t bytes = launch_->shared_bytes;
    auto* first = static_cast<std::uint8_t*>(shared());
    ASAN_UNPOISON_MEMORY_REGION(first, bytes + kFenceBytes + 8);
    volatile std::uint64_t* words = shared_->data();
    for (std::size_t i = 0; i <= (bytes + kFenceBytes) / 8; ++i) {
      words[i] = kEveryByte * (i < bytes / 8 ? conditions_->fill : kFence);
    }
    for (std::size_t i = bytes / 8 * 8; i < bytes; ++i) {
      static_cast<volatile std::uint8_t*>(first)[i] = conditions_->fill;
    }
    ASAN_POISON_MEMORY_REGION(first + bytes, kMostShared + kFenceBytes - bytes);
  }

  void check_fence() {
    const auto* fence = static_cast<std::uint8_t*>(shared()) + launch_->shared_bytes;
    ASAN_UNPOISON_MEMORY_REGION(fence, kFenceBytes);
    std::uint8_t changed = 0;
    for (std::size_t i = 0; i < kFenceBytes; ++i) changed |= fence[i] ^ kFence;
    if (changed != 0) fail("a write past the end of shared memory");
  }

  bool stopped_alike(unsigned first, unsigned count) const {
    const Thread& leader = threads_[first];
    return std::all_of(threads_.begin() + first, threads_.begin() + first + count,
                       [&](const Thread& other) {
                         return other.stop == leader.stop && other.line == leader.line;
                       });
  }

  // Lanes run in a seeded order too, since a card does not keep them in step.
  void run_warp(unsigned first, unsigned scramble) {
    for (;; ++warp_phase_) {
      for (unsigned lane = 0; lane < kLanes; ++lane) {
        threadIdx = {first + (lane ^ scramble), 0, 0};
        running_ = &threads_[threadIdx.x];
        host_.switch_to(*running_);
        if (running_->stop == Stop::trapped) fail(cause_);
      }
      if (!stopped_alike(first, kLanes)) {
        fail("deadlock: the lanes of a warp wait at different shuffles or barriers");
      }
      if (threads_[first].stop != Stop::warp) return;
      for (unsigned lane = 0; lane < kLanes; ++lane) words_[lane] = threads_[first + lane].word;
    }
  }

  Context host_;
  Thread* running_ = nullptr;
  const char* cause_ = "";
  const Launch* launch_ = nullptr;
  const Conditions* conditions_ = nullptr;
  const std::function<void()>* body_ = nullptr;
  std::array<std::uint64_t, kLanes> words_{};
  struct alignas(32) Words : std::array<std::uint64_t, (kMostShared + kFenceBytes) / 8 + 1> {};
  std::unique_ptr<Words> shared_ = std::make_unique<Words>();

  // Meetings alternate, since a thread may arrive at one before another has left the last.
  Meeting launched_;
  std::array<Meeting, 2> barriers_;
  std::array<std::array<Meeting, 2>, kMostThreads / kLanes> warp_barriers_;
  unsigned phase_ = 0;
  unsigned warp_phase_ = 0;

  std::deque<Thread> threads_;  // last, to end before the memory that they use
};

// Nothing orders the blocks of one multiprocessor against those of the other, so ThreadSanitizer
// also sees races between blocks.
#ifdef LATENTSWEEP_THREAD_SANITIZER
using Multiprocessors = std::array<Multiprocessor, 2>;
#else
using Multiprocessors = std::array<Multiprocessor, 1>;
#endif
thread_local std::unique_ptr<Multiprocessors> multiprocessors;

}  // namespace

std::int64_t run_grid(const Launch& launch, const Conditions& conditions,
                      const std::function<void()>& thread) {
  // A fault leaves threads stuck in the kernel, and they go with this pointer.
  auto units = multiprocessors ? std::move(multiprocessors) : std::make_unique<Multiprocessors>();
  blockDim = {static_cast<unsigned>(launch.threads), 1, 1};
  gridDim = launch.grid;
  std::vector<std::size_t> blocks(std::size_t{gridDim.x} * gridDim.y * gridDim.z);
  std::iota(blocks.begin(), blocks.end(), 0);
  std::minstd_rand random(blocks.size() + launch.threads + conditions.seed * std::size_t{1000003});
  std::shuffle(blocks.begin(), blocks.end(), random);
  for (Multiprocessor& unit : *units) unit.begin(launch, conditions, thread);
  std::int64_t longest = 0;
  std::size_t turn = 0;
  for (const std::size_t block : blocks) {
    blockIdx = {static_cast<unsigned>(block % gridDim.x),
                static_cast<unsigned>(block / gridDim.x % gridDim.y),
                static_cast<unsigned>(block / gridDim.x / gridDim.y)};
    longest = std::max(longest, (*units)[turn++ % units->size()].run_block(random));
  }
  for (Multiprocessor& unit : *units) unit.end();
  multiprocessors = std::move(units);
  return longest;
}

void* shared_memory() {
  return active->shared();
}

void trap(const char* cause) {
  active->trap(cause);
}

void wait_at_barrier(int line) {
  active->wait_at_barrier(Stop::barrier, line);
}

void wait_for_warp(unsigned mask, int line) {
  active->wait_for_warp(mask, line);
}

const std::uint64_t* exchange_in_warp(unsigned mask, std::uint64_t word, int line) {
  return active->exchange(mask, word, line);
}

}  // namespace latentsweep::emulator
