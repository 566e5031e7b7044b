// Device memory. Each allocation ends at a page that can never be touched, and the host can touch
// none of it outside kernels and copies: both faults stop the program where they happen.
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <map>
#include <mutex>

#include "tests/emulator/machine.hpp"

namespace latentsweep::emulator {
namespace {

const std::size_t page_bytes = sysconf(_SC_PAGESIZE);

std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

struct Allocation {
  int card;
  std::size_t bytes;
  std::byte* pages;
  std::size_t mapped;  // without the last page

  void set_access(bool open) const {
    mprotect(pages, mapped, open ? PROT_READ | PROT_WRITE : PROT_NONE);
  }
};

std::mutex mutex;
std::map<std::uintptr_t, Allocation> allocations;
int accessors = 0;

// The card that holds the whole range in one allocation, or −1.
int owner(std::uintptr_t first, std::size_t bytes) {
  const std::scoped_lock lock(mutex);
  auto found = allocations.upper_bound(first);
  if (found == allocations.begin()) return -1;
  --found;
  return first + bytes <= found->first + found->second.bytes ? found->second.card : -1;
}

}  // namespace

void* map_memory(int card, std::size_t bytes, std::uint8_t fill) {
  // Longer arrays are there to test offsets, and cost only the pages that are touched.
  constexpr std::size_t kLongestFilled = std::size_t{1} << 31;
  const std::size_t mapped = round_up(bytes, page_bytes);
  void* pages = mmap(nullptr, mapped + page_bytes, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  const Allocation allocation{card, bytes, static_cast<std::byte*>(pages), mapped};
  allocation.set_access(true);
  if (bytes <= kLongestFilled) std::memset(pages, fill, mapped);
  std::byte* end = allocation.pages + mapped;
  std::byte* first = end - round_up(bytes, alignof(float4));
  ASAN_POISON_MEMORY_REGION(pages, first - allocation.pages);
  ASAN_POISON_MEMORY_REGION(first + bytes, end - first - bytes);
  const std::scoped_lock lock(mutex);
  allocation.set_access(accessors > 0);
  start_tracking(pages, mapped);
  allocations.emplace(reinterpret_cast<std::uintptr_t>(first), allocation);
  return first;
}

void unmap_memory(void* memory) {
  const std::scoped_lock lock(mutex);
  const Allocation allocation =
      allocations.extract(reinterpret_cast<std::uintptr_t>(memory)).mapped();
  ASAN_UNPOISON_MEMORY_REGION(allocation.pages, page_bytes);
  ASAN_UNPOISON_MEMORY_REGION(allocation.pages + allocation.mapped - page_bytes, page_bytes);
  stop_tracking(allocation.pages, allocation.mapped);
  munmap(allocation.pages, allocation.mapped + page_bytes);
}

bool on_device(const void* first, std::size_t bytes) {
  return owner(reinterpret_cast<std::uintptr_t>(first), bytes) == current_card;
}

bool on_host(const void* first) {
  return owner(reinterpret_cast<std::uintptr_t>(first), 1) < 0;
}

bool holds_foreign_address(std::span<const std::byte> argument) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  // Their shadow memory fills the space below, where any two small integers would point.
  constexpr std::uintptr_t kLowestAddress = std::uintptr_t{1} << 46;
#else
  constexpr std::uintptr_t kLowestAddress = std::uintptr_t{1} << 32;
#endif
  std::uintptr_t word = 0;
  for (std::size_t at = 0; at + sizeof word <= argument.size(); at += sizeof word) {
    std::memcpy(&word, &argument[at], sizeof word);
    if (word < kLowestAddress || owner(word, 0) == current_card) continue;
    // mincore succeeds only on a page that is mapped.
    auto* page = reinterpret_cast<void*>(word - word % page_bytes);  // NOLINT(*-no-int-to-ptr)
    unsigned char resident = 0;
    if (mincore(page, 1, &resident) == 0) return true;
  }
  return false;
}

DeviceAccess::DeviceAccess() {
  const std::scoped_lock lock(mutex);
  if (accessors++ > 0) return;
  for (const auto& entry : allocations) entry.second.set_access(true);
}

DeviceAccess::~DeviceAccess() {
  const std::scoped_lock lock(mutex);
  if (--accessors > 0) return;
  for (const auto& entry : allocations) entry.second.set_access(false);
}

}  // namespace latentsweep::emulator
