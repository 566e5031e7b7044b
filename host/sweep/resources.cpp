// The memory and the cores that Linux leaves this process.
#include <sys/resource.h>
#include <tbb/info.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "host/sweep/machine.hpp"

namespace latentsweep::host {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCgroupMount = "/sys/fs/cgroup";

// Absent where the file is, or starts with a word such as "max".
std::optional<Index> first_number(const fs::path& file) {
  Index number = 0;
  return std::ifstream(file) >> number ? std::optional(number) : std::nullopt;
}

std::optional<Index> number_after(const std::string& key, const fs::path& file) {
  std::ifstream words(file);
  for (std::string word; words >> word;) {
    if (Index number = 0; word == key && words >> number) return number;
  }
  return std::nullopt;
}

void tighten(std::optional<Index>& tightest, Index limit) {
  tightest = std::max<Index>(std::min(limit, tightest.value_or(limit)), 0);
}

// The folders of the process's groups for a controller, each up to the root, which in a container
// is its own group, whatever the path says.
std::vector<fs::path> control_groups(const std::string& membership, const fs::path& mount,
                                     const std::string& controller) {
  std::vector<fs::path> groups = {mount};
  for (const std::string& line : split(membership, '\n')) {  // ID:CONTROLLERS:PATH
    const std::vector<std::string> fields = split(line, ':');
    if (fields.size() < 3) continue;
    const bool version_2 = fields[1].empty();
    if (!version_2 && std::ranges::count(split(fields[1], ','), controller) == 0) continue;
    const fs::path path = line.substr(line.find(':', line.find(':') + 1) + 1);
    for (fs::path group = path.relative_path();; group = group.parent_path()) {
      groups.push_back((version_2 ? mount : mount / controller) / group);
      if (group.empty()) break;
    }
  }
  return groups;
}

// Without the cache of files, which the kernel gives up before it kills anything.
Index memory_in_use(const fs::path& group) {
  const std::optional<Index> version_2 = first_number(group / "memory.current");
  Index bytes = version_2.value_or(first_number(group / "memory.usage_in_bytes").value_or(0));
  for (const std::string cache : {"active_file", "inactive_file"}) {
    bytes -= number_after(version_2 ? cache : "total_" + cache, group / "memory.stat").value_or(0);
  }
  return std::max<Index>(bytes, 0);
}

std::string own_membership() {
  std::string text;
  std::getline(std::ifstream("/proc/self/cgroup"), text, '\0');
  return text;
}

Index own_bytes(const char* kind) {
  return 1024 * number_after(kind, "/proc/self/status").value_or(0);
}

// What ulimit -v and -d leave. Each thread's heap and stack take addresses that hold nothing yet.
void apply_address_limits(std::optional<Index>& tightest) {
  constexpr Index kThreadBytes = Index{72} << 20;
  for (const auto& [resource, kind] : {std::pair{RLIMIT_AS, "VmSize:"}, {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur >= rlim_t{1} << 62) continue;
    const Index left = std::max<Index>(static_cast<Index>(limit.rlim_cur) - own_bytes(kind), 0);
    tighten(tightest, left - std::min(left / 2, kThreadBytes * usable_cores()));
  }
}

// By default Slurm sets no control group's limit, and kills a job that passes what it asked for.
// Both variables are in MiB, and 0 means all of the node.
void apply_slurm_limits(std::optional<Index>& tightest) {
  const auto number = [](const char* name) {
    const char* const text = std::getenv(name);
    return std::min<Index>(to_index(text != nullptr ? text : "").value_or(0), 1 << 30);
  };
  Index cpus = number("SLURM_CPUS_PER_TASK");
  if (cpus == 0) cpus = std::max<Index>(number("SLURM_CPUS_ON_NODE"), 1);
  for (const Index mebibytes : {number("SLURM_MEM_PER_NODE"), number("SLURM_MEM_PER_CPU") * cpus}) {
    if (mebibytes <= 0) continue;
    tighten(tightest, (std::min<Index>(mebibytes, 1 << 30) << 20) - own_bytes("VmRSS:"));
  }
}

}  // namespace

Index free_memory() {
  // A container or a cluster's job sees the whole machine's memory in /proc.
  std::optional<Index> bytes = cgroup_memory_limit(own_membership(), kCgroupMount);
  apply_address_limits(bytes);
  apply_slurm_limits(bytes);
  // Linux's own estimate also counts the caches that it would give up.
  const std::optional<Index> kilobytes = number_after("MemAvailable:", "/proc/meminfo");
  tighten(bytes,
          kilobytes ? *kilobytes * 1024 : ::sysconf(_SC_AVPHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  return bytes.value();
}

// oneTBB counts the affinity mask. The quota is read once, since every call of a kernel asks.
Index usable_cores() {
  static const std::optional<Index> quota = cgroup_cores(own_membership(), kCgroupMount);
  const Index cores = tbb::info::default_concurrency();
  return std::min(cores, quota.value_or(cores));
}

Index physical_cores(Index threads) {
  const bool shared = first_number("/sys/devices/system/cpu/smt/active") == 1;
  return shared ? std::min(threads, divide_up(usable_cores(), 2)) : threads;
}

std::optional<Index> cgroup_memory_limit(const std::string& membership, const fs::path& mount) {
  std::optional<Index> tightest;
  for (const fs::path& group : control_groups(membership, mount, "memory")) {
    // Past memory.high a process is not killed, but it is slowed to a crawl.
    for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      if (const std::optional<Index> limit = first_number(group / file)) {
        tighten(tightest, *limit - memory_in_use(group));
      }
    }
  }
  return tightest;
}

std::optional<Index> cgroup_cores(const std::string& membership, const fs::path& mount) {
  std::optional<Index> tightest;
  for (const fs::path& group : control_groups(membership, mount, "cpu")) {
    Index quota = first_number(group / "cpu.cfs_quota_us").value_or(0);  // −1 is no limit
    Index period = first_number(group / "cpu.cfs_period_us").value_or(0);
    std::ifstream(group / "cpu.max") >> quota >> period;
    if (quota > 0 && period > 0) tighten(tightest, divide_up(quota, period));
  }
  return tightest;
}

}  // namespace latentsweep::host
