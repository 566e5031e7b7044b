// What earlier submissions still have in Slurm's queue.
#include <fmt/format.h>

#include <stdexcept>

#include "host/cli/slurm/slurm.hpp"
#include "host/store/running.hpp"
#include "host/text/files.hpp"
#include "host/text/words.hpp"

namespace latentsweep::host::slurm {
namespace {

namespace fs = std::filesystem;

// A line each for the sweep, the number of shards, the array and its cluster.
constexpr const char* kArrayFile = "array";

// Without the user's SQUEUE_ and SCANCEL_ variables, which would hide jobs from the command.
Reply send_unfiltered(const Words& command) {
  Words words = {"env"};
  for (const char* prefix : {"SQUEUE_", "SCANCEL_"}) {
    for (const std::string& name : variables_named(prefix)) words.push_back("--unset=" + name);
  }
  words.insert(words.end(), command.begin(), command.end());
  return send(words);
}

}  // namespace

void cancel(const JobId& job) {
  Words command = {"scancel", "--state=PENDING", job.number};
  if (!job.cluster.empty()) command.push_back("--clusters=" + job.cluster);
  send_unfiltered(command);
}

void record_array(const Jobs& jobs, const JobId& array) {
  write_file(jobs.folder / kArrayFile,
             fmt::format("{}\n{}\n{}\n{}\n", jobs.sweep, jobs.shards, array.number, array.cluster));
}

std::vector<Shard> busy_shards(const fs::path& sweep_folder, const std::string& sweep) {
  std::vector<Shard> busy;
  const bool can_ask = on_path("squeue");
  bool answered = false;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(sweep_folder / "store" / "jobs", absent)) {
    if (!can_ask || !fs::exists(entry.path() / kArrayFile, absent)) continue;
    const Words note = split(read_file(entry.path() / kArrayFile), '\n');
    const Index shards = note.size() < 4 || note[0] != sweep ? 0 : to_index(note[1]).value_or(0);
    if (shards < 1) continue;
    Words command = {"squeue", "--noheader", "--array", "--format=%K", "--jobs=" + note[2]};
    if (!note[3].empty()) command.push_back("--clusters=" + note[3]);
    const Reply reply = send_unfiltered(command);
    // It also fails for a job that Slurm has forgotten.
    if (reply.status != 0 && reply.text.find("Invalid job id") == std::string::npos) {
      throw std::runtime_error(fmt::format(
          "squeue could not say whether job {} has ended.{}\n  Try again later. If it has ended, "
          "you may remove {}.",
          note[2], reply.text, (entry.path() / kArrayFile).string()));
    }
    answered = answered || reply.status == 0;
    for (const std::string& line : split(reply.output, '\n')) {
      if (const std::optional<Index> task = to_index(line)) busy.push_back({*task, shards});
    }
  }
  // Only without Slurm's word, since a killed task's pulse outlives it by a minute.
  for (const Pulse& pulse : answered ? std::vector<Pulse>() : living_pulses(sweep_folder)) {
    if (pulse.sweep == sweep) busy.push_back({pulse.shard, pulse.shards});
  }
  return busy;
}

}  // namespace latentsweep::host::slurm
