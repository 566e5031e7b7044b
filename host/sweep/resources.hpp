// The memory and the cores that Linux leaves this process.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "kernels/shared/portable.hpp"

namespace latentsweep::host {

Index free_memory();
Index usable_cores();
// Those that so many threads can have to themselves, where two hyperthreads make one.
Index physical_cores(Index threads);

// The next two go by the process's control group and those above it, in version 2 or 1, and are
// absent where none has a limit. `membership` is the text of /proc/self/cgroup, and `mount` is
// /sys/fs/cgroup.

// How much more the process may take: the least that any limit leaves beside what is in use.
std::optional<Index> cgroup_memory_limit(const std::string& membership,
                                         const std::filesystem::path& mount);

// The tightest quota of CPU time, in cores, rounded up.
std::optional<Index> cgroup_cores(const std::string& membership,
                                  const std::filesystem::path& mount);

}  // namespace latentsweep::host
