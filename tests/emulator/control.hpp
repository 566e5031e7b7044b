// Lets a test choose the emulated cards, make them fail, and count what they were asked to do. Link
// latentsweep_emulator, which the plug-in shares.
#pragma once

#include <cstdint>
#include <vector>

namespace latentsweep::emulator {

enum class Architecture { t4, a100, rtx4090, h100 };
enum class Driver { current, old, absent };

struct CardSetup {
  Architecture architecture = Architecture::h100;
  std::int64_t memory_bytes = std::int64_t{4} << 30;
  int multiprocessors = 2;
  bool memory_pools = true;
  bool has_code = true;  // whether the build holds code that the card can run
  // A display's watchdog stops a block that passes more barriers than this. 0 means no display.
  std::int64_t watchdog_barriers = 0;
  const char* name = "emulated";  // --device auto and bench pass over a card of this name
};

struct Setup {
  std::vector<CardSetup> cards = {CardSetup{}};
  std::uint8_t fill = 0xFF;  // each byte of fresh memory: NaN as a number, −1 as an integer
  unsigned seed = 0;         // orders streams, blocks, warps and lanes
  Driver driver = Driver::current;
  bool allow_unwritten_reads = false;  // of device memory, which otherwise are faults
};

// What a program starts with: the defaults above, changed by a variable such as
// LATENTSWEEP_EMULATOR=t4,fill=64,seed=3.
Setup initial_setup();

// Replaces the machine while it exists. At both ends, counts and failures are forgotten.
class ScopedSetup {
 public:
  explicit ScopedSetup(const Setup& setup = initial_setup());
  ~ScopedSetup();
  ScopedSetup(const ScopedSetup&) = delete;
  ScopedSetup& operator=(const ScopedSetup&) = delete;
};

// `nth` counts from now, and 1 is the next. Each call adds one failure.
void fail_allocation(int card, std::int64_t nth);
// The launch is refused, and the card still works.
void fail_launch(int card, std::int64_t nth);
// From that launch on, queued work is dropped and every call on the card fails.
void lose_card(int card, std::int64_t nth_launch);

struct Counts {
  std::int64_t launches = 0;  // of kernels, library routines and graphs, each as one
  // Calls in which the host waits for queued work, among them copies to its pageable memory.
  std::int64_t synchronisations = 0;
  std::int64_t card_wide_synchronisations = 0;  // those that wait for every stream
  std::int64_t spinning_synchronisations = 0;   // those that keep a host core busy
  std::int64_t allocations = 0;
  std::int64_t blocks = 0;         // that have run
  std::int64_t matrices = 0;       // given to Cholesky factorisations and triangular solves
  std::int64_t longest_block = 0;  // the most barriers that one block has passed
};
Counts counts(int card = 0);
void reset_counts();

}  // namespace latentsweep::emulator
