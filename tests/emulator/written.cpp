// Each byte of device memory has a mark that says whether it was written. Kernels are compiled to
// call the hooks below at every load and store.
#include "tests/emulator/written.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <new>
#include <sstream>
#include <utility>

namespace latentsweep::emulator {
namespace {

#ifdef LATENTSWEEP_TRACKS_WRITES
constexpr bool kTracking = true;
#else
constexpr bool kTracking = false;
#endif

// A table of two levels leads from a page to its marks. Most accesses are to the host's memory, and
// end at an empty entry.
constexpr int kPageBits = 12;
constexpr int kRegionBits = 30;
constexpr int kAddressBits = 48;
constexpr std::size_t kPageBytes = std::size_t{1} << kPageBits;
using Region = std::array<std::atomic<std::uint8_t*>, 1 << (kRegionBits - kPageBits)>;
std::array<std::atomic<Region*>, 1 << (kAddressBits - kRegionBits)> regions;

std::atomic<Region*>& region_of(const void* address) {
  return regions[(reinterpret_cast<std::uintptr_t>(address) >> kRegionBits) % regions.size()];
}

std::atomic<std::uint8_t*>& entry_of(Region& region, const void* address) {
  return region[(reinterpret_cast<std::uintptr_t>(address) >> kPageBits) % region.size()];
}

std::uint8_t* marks_of(const void* address) {
  Region* region = region_of(address).load(std::memory_order_acquire);
  if (region == nullptr) return nullptr;
  std::uint8_t* page = entry_of(*region, address).load(std::memory_order_relaxed);
  return page == nullptr ? nullptr : page + reinterpret_cast<std::uintptr_t>(address) % kPageBytes;
}

void set_marks(const void* pages, std::size_t bytes, std::uint8_t* marks) {
  for (std::size_t offset = 0; offset < bytes; offset += kPageBytes) {
    const void* page = static_cast<const std::byte*>(pages) + offset;
    std::atomic<Region*>& region = region_of(page);
    if (region == nullptr) region = new Region();
    entry_of(*region, page) = marks == nullptr ? nullptr : marks + offset;
  }
}

thread_local std::string unwritten_read;

// `code` is where a kernel read, for addr2line.
[[gnu::noinline]] void report(const char* reader, std::size_t byte, std::size_t bytes,
                              const void* code) {
  if (!unwritten_read.empty()) return;
  std::ostringstream text;
  text << reader << " reads " << bytes << " bytes, of which byte " << byte << " was never written";
  if (Dl_info binary; code != nullptr && dladdr(code, &binary) != 0) {
    text << ", at " << binary.dli_fname << "+0x" << std::hex
         << static_cast<const char*>(code) - static_cast<const char*>(binary.dli_fbase);
  }
  unwritten_read = text.str();
}

[[gnu::always_inline]] inline void check_read(const void* first, std::size_t bytes,
                                              const char* reader, const void* code) {
  const std::uint8_t* marks = marks_of(first);
  if (marks == nullptr) return;
  for (std::size_t byte = 0; byte < bytes; ++byte) {
    if (marks[byte] == 0) return report(reader, byte, bytes, code);
  }
}

[[gnu::always_inline]] inline void mark(const void* first, std::size_t bytes) {
  if (std::uint8_t* marks = marks_of(first)) std::memset(marks, 1, bytes);
}

}  // namespace

// The marks have a page to spare, so that an overrun ends at the array's own guard.
void start_tracking(const void* pages, std::size_t bytes) {
  if (!kTracking || bytes == 0) return;
  void* marks = mmap(nullptr, bytes + kPageBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (marks == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)
  set_marks(pages, bytes, static_cast<std::uint8_t*>(marks));
}

void stop_tracking(const void* pages, std::size_t bytes) {
  if (!kTracking || bytes == 0) return;
  munmap(marks_of(pages), bytes + kPageBytes);
  set_marks(pages, bytes, nullptr);
}

void note_write(const void* first, std::size_t bytes) {
  mark(first, bytes);
}

void note_read(const void* first, std::size_t bytes, const char* reader) {
  check_read(first, bytes, reader, nullptr);
}

std::string take_unwritten_read() {
  return std::exchange(unwritten_read, {});
}

#ifdef LATENTSWEEP_TRACKS_WRITES
#define LATENTSWEEP_HOOKS(size)                                       \
  void __asan_load##size##_noabort(const void* first) {               \
    check_read(first, size, "a kernel", __builtin_return_address(0)); \
  }                                                                   \
  void __asan_store##size##_noabort(const void* first) {              \
    mark(first, size);                                                \
  }

extern "C" {
LATENTSWEEP_HOOKS(1)
LATENTSWEEP_HOOKS(2)
LATENTSWEEP_HOOKS(4)
LATENTSWEEP_HOOKS(8)
LATENTSWEEP_HOOKS(16)

void __asan_loadN_noabort(const void* first, std::size_t bytes) {
  check_read(first, bytes, "a kernel", __builtin_return_address(0));
}

// A whole struct. It marks nothing, since nvcc may leave out padding that g++ writes.
void __asan_storeN_noabort(const void* /*first*/, std::size_t /*bytes*/) {}

void __asan_handle_no_return() {}
void __asan_before_dynamic_init(const char* /*file*/) {}
void __asan_after_dynamic_init() {}
}
#endif

}  // namespace latentsweep::emulator
