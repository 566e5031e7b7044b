// The emulated cards: a test's control over them, and stand-ins for the runtime's calls that find
// and describe them, against its real header.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "tests/emulator/machine.hpp"

using namespace latentsweep::emulator;

namespace {

// From the table of compute capabilities in the CUDA programming guide.
struct Limits {
  const char* name;
  int major;
  int minor;
  int shared_kib;  // the most for one block
  int threads_per_multiprocessor;
  int blocks_per_multiprocessor;
  int float64_slowdown;
  int megahertz;  // the boost clock of the data sheet
};
constexpr std::array<Limits, 4> kLimits{{{"t4", 7, 5, 64, 1024, 16, 32, 1590},
                                         {"a100", 8, 0, 163, 2048, 32, 2, 1410},
                                         {"rtx4090", 8, 9, 99, 1536, 24, 64, 2520},
                                         {"h100", 9, 0, 227, 2048, 32, 2, 1980}}};

const Limits& limits(const CardState& card) {
  return kLimits.at(static_cast<int>(card.setup.architecture));
}

void install(Machine& target, const Setup& setup) {
  const std::scoped_lock lock(target.mutex);
  target.setup = setup;
  for (int ordinal = 0; ordinal < std::ssize(setup.cards); ++ordinal) {
    CardState fresh;
    fresh.setup = setup.cards[ordinal];
    fresh.bytes_in_use = target.cards[ordinal].bytes_in_use;
    fresh.bytes_in_pool = target.cards[ordinal].bytes_in_pool;
    target.cards[ordinal] = fresh;
  }
  current_card = 0;
}

// Runs use(card) under the lock, if there is such a card.
template <class Use>
cudaError_t with_card(int ordinal, Use use) {
  const std::scoped_lock lock(machine().mutex);
  if (ordinal < 0 || ordinal >= std::ssize(machine().setup.cards)) return cudaErrorInvalidDevice;
  return use(machine().cards[ordinal]);
}

void plan(int card, Failures CardState::*kind, std::int64_t nth) {
  const std::scoped_lock lock(machine().mutex);
  Failures& failures = machine().cards.at(card).*kind;
  failures.planned.insert(failures.calls + nth);
}

// A pool takes memory from the driver in large pieces.
std::int64_t reserved_by_pool(const CardState& card) {
  constexpr std::int64_t kPiece = std::int64_t{32} << 20;
  const std::int64_t room = card.setup.memory_bytes - card.bytes_in_use + card.bytes_in_pool;
  return std::min(room, (card.bytes_in_pool + kPiece - 1) / kPiece * kPiece);
}

struct Booking {
  std::int64_t bytes;
  bool pooled;
};
std::map<void*, Booking> bookings;  // under the machine's lock

}  // namespace

struct CUmemPoolHandle_st {
  int card;
};

namespace latentsweep::emulator {

__thread int current_card = 0;

Machine& machine() {
  static Machine* const only = [] {  // never destroyed: a static back end may end after it
    auto* created = new Machine;
    install(*created, initial_setup());
    return created;
  }();
  return *only;
}

int current_major() {
  const std::scoped_lock lock(machine().mutex);
  return limits(machine().cards.at(current_card)).major;
}

std::size_t CardState::shared_limit(const void* entry) const {
  return shared_limits.contains(entry) ? shared_limits.at(entry) : kSharedWithoutAsking;
}

Setup initial_setup() {
  const char* variable = std::getenv("LATENTSWEEP_EMULATOR");
  std::istringstream words(variable != nullptr ? variable : "");
  Setup setup;
  for (std::string word; std::getline(words, word, ',');) {
    const auto known = std::ranges::find(kLimits, word, &Limits::name);
    unsigned number = 0;
    char rest = 0;
    if (known != kLimits.end()) {
      setup.cards[0].architecture = static_cast<Architecture>(known - kLimits.begin());
    } else if (std::sscanf(word.c_str(), "fill=%u%c", &number, &rest) == 1 && number <= 0xFF) {
      setup.fill = number;
    } else if (std::sscanf(word.c_str(), "seed=%u%c", &number, &rest) == 1) {
      setup.seed = number;
    } else {
      throw std::invalid_argument("LATENTSWEEP_EMULATOR holds \"" + word +
                                  "\". Use t4, a100, rtx4090, h100, fill=0..255 or seed=N.");
    }
  }
  return setup;
}

ScopedSetup::ScopedSetup(const Setup& setup) {
  install(machine(), setup);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has read the same setting already
ScopedSetup::~ScopedSetup() {
  install(machine(), initial_setup());
}

void fail_allocation(int card, std::int64_t nth) {
  plan(card, &CardState::allocations, nth);
}

void fail_launch(int card, std::int64_t nth) {
  plan(card, &CardState::launches, nth);
}

void lose_card(int card, std::int64_t nth_launch) {
  plan(card, &CardState::losses, nth_launch);
}

Counts counts(int card) {
  const std::scoped_lock lock(machine().mutex);
  return machine().cards.at(card).counts;
}

void reset_counts() {
  const std::scoped_lock lock(machine().mutex);
  for (auto& entry : machine().cards) entry.second.counts = {};
}

cudaError_t allocate(void** memory, std::size_t bytes, bool pooled) {
  return with_card(current_card, [&](CardState& card) {
    if (card.status != cudaSuccess) return card.status;
    if (pooled && !card.setup.memory_pools) return cudaErrorNotSupported;
    ++card.counts.allocations;
    const std::size_t room = std::max<std::int64_t>(0, card.setup.memory_bytes - card.bytes_in_use);
    if (card.allocations.next_fails() || bytes > room) return cudaErrorMemoryAllocation;
    *memory = map_memory(current_card, bytes, machine().setup.fill);
    if (*memory == nullptr) return cudaErrorMemoryAllocation;
    const Booking booking = bookings[*memory] = {static_cast<std::int64_t>(bytes), pooled};
    card.bytes_in_use += booking.bytes;
    card.bytes_in_pool += pooled ? booking.bytes : 0;
    return cudaSuccess;
  });
}

cudaError_t release(void* memory) {
  return with_card(current_card, [&](CardState& card) {
    if (!bookings.contains(memory) || !on_device(memory, 0)) return cudaErrorInvalidValue;
    const Booking booking = bookings.extract(memory).mapped();
    card.bytes_in_use -= booking.bytes;
    card.bytes_in_pool -= booking.pooled ? booking.bytes : 0;
    return cudaSuccess;
  });
}

}  // namespace latentsweep::emulator

// It leaves the count unwritten where it fails.
cudaError_t cudaGetDeviceCount(int* count) {
  const std::scoped_lock lock(machine().mutex);
  const Setup& setup = machine().setup;
  if (setup.driver != Driver::current) return cudaErrorInsufficientDriver;
  if (setup.cards.empty()) return cudaErrorNoDevice;
  *count = static_cast<int>(setup.cards.size());
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) {
  const std::scoped_lock lock(machine().mutex);
  const Driver driver = machine().setup.driver;
  *version = driver == Driver::absent ? 0 : driver == Driver::old ? 11040 : CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  return with_card(device, [&](const CardState&) {
    current_card = device;
    return cudaSuccess;
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return with_card(current_card, [&](CardState& card) {
    card.sleeps_while_waiting = (flags & cudaDeviceScheduleMask) == cudaDeviceScheduleBlockingSync;
    return card.status;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return with_card(device, [&](const CardState& card) {
    *properties = {};
    std::snprintf(properties->name, sizeof properties->name, "%s", card.setup.name);
    properties->major = limits(card).major;
    properties->minor = limits(card).minor;
    properties->multiProcessorCount = card.setup.multiprocessors;
    properties->maxThreadsPerMultiProcessor = limits(card).threads_per_multiprocessor;
    properties->sharedMemPerBlockOptin = limits(card).shared_kib * std::size_t{1024};
    properties->totalGlobalMem = card.setup.memory_bytes;
    properties->memoryPoolsSupported = card.setup.memory_pools;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const bool clock = attribute == cudaDevAttrClockRate;
  if (!clock && attribute != cudaDevAttrSingleToDoublePrecisionPerfRatio) {
    return cudaErrorNotSupported;
  }
  return with_card(device, [&](const CardState& card) {
    *value = clock ? 1000 * limits(card).megahertz : limits(card).float64_slowdown;
    return cudaSuccess;
  });
}

// By threads and shared memory: registers are not known here.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* entry,
                                                          int threads, std::size_t shared_bytes) {
  return with_card(current_card, [&](const CardState& card) {
    const Limits& most = limits(card);
    const int reserved = most.major >= 8 ? 1024 : 0;  // by CUDA, for each block
    const int each = std::max(static_cast<int>(shared_bytes) + reserved, 1);
    *blocks = std::min({most.blocks_per_multiprocessor, most.threads_per_multiprocessor / threads,
                        (most.shared_kib * 1024 + reserved) / each});
    if (shared_bytes > card.shared_limit(entry)) *blocks = 0;
    return card.status;
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* entry) {
  return with_card(current_card, [&](const CardState& card) {
    if (!card.setup.has_code) return cudaErrorNoKernelImageForDevice;
    *attributes = {};
    attributes->ptxVersion = 10 * limits(card).major + limits(card).minor;
    attributes->maxDynamicSharedSizeBytes = static_cast<int>(card.shared_limit(entry));
    return card.status;
  });
}

cudaError_t cudaFuncSetAttribute(const void* entry, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaErrorNotSupported;
  return with_card(current_card, [&](CardState& card) {
    if (value < 0 || value > limits(card).shared_kib * 1024) return cudaErrorInvalidValue;
    card.shared_limits[entry] = value;
    return card.status;
  });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return with_card(current_card, [&](const CardState& card) {
    *total = card.setup.memory_bytes;
    *free = *total - (card.bytes_in_use - card.bytes_in_pool) - reserved_by_pool(card);
    return card.status;
  });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  static std::map<int, CUmemPoolHandle_st> pools;
  return with_card(device, [&](const CardState& card) {
    *pool = &(pools[device] = {device});
    return card.setup.memory_pools ? cudaSuccess : cudaErrorNotSupported;
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  const bool used = attribute == cudaMemPoolAttrUsedMemCurrent;
  if (!used && attribute != cudaMemPoolAttrReservedMemCurrent) return cudaErrorNotSupported;
  const std::scoped_lock lock(machine().mutex);
  const CardState& card = machine().cards.at(pool->card);
  *static_cast<std::uint64_t*>(value) = used ? card.bytes_in_pool : reserved_by_pool(card);
  return cudaSuccess;
}

// Every call here returns its own error, and none is kept for later.
cudaError_t cudaGetLastError() {
  return cudaSuccess;
}

const char* cudaGetErrorString(cudaError_t error) {
  static const std::map<cudaError_t, const char*> texts{
      {cudaErrorMemoryAllocation, "out of memory"},
      {cudaErrorInvalidConfiguration, "a grid or block is beyond the limits"},
      {cudaErrorLaunchOutOfResources, "too many resources requested for launch"},
      {cudaErrorIllegalAddress, "a kernel was given an address on the host or on another card"},
      {cudaErrorInvalidResourceHandle, "the stream or event is not of the current card"},
      {cudaErrorLaunchFailure, "unspecified launch failure"},
      {cudaErrorLaunchTimeout, "the launch timed out and was terminated"},
      {cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"},
      {cudaErrorStreamCaptureInvalidated,
       "operation failed due to a previous error during capture"},
      {cudaErrorInsufficientDriver, "CUDA driver version is insufficient for CUDA runtime version"},
      {cudaErrorNoDevice, "no CUDA-capable device is detected"},
      {cudaErrorNoKernelImageForDevice, "no kernel image is available for execution on the device"},
      {cudaErrorNotSupported, "not emulated"}};
  return texts.contains(error) ? texts.at(error) : "invalid argument";
}
