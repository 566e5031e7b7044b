// Which bytes of device memory have been written, as compute-sanitizer's initcheck tracks it.
#pragma once

#include <cstddef>
#include <string>

namespace latentsweep::emulator {

// Whole pages, none of whose bytes is written yet.
void start_tracking(const void* pages, std::size_t bytes);
void stop_tracking(const void* pages, std::size_t bytes);

// For copies and libraries: kernels report by themselves. Both pass over the host's memory.
void note_write(const void* first, std::size_t bytes);
void note_read(const void* first, std::size_t bytes, const char* reader);

// Describes this thread's first read of unwritten bytes since the last call, or is empty.
std::string take_unwritten_read();

}  // namespace latentsweep::emulator
