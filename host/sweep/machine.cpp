#include "host/sweep/machine.hpp"

#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <cstdlib>

#include "host/options/table.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::host {
namespace {

using Card = kernels::CudaDevices::Card;
using kernels::Arithmetic;

// The rest is left for the data, the results and other programs.
constexpr double kUsableMemory = 0.8;

std::string card_text(int ordinal, const kernels::DeviceInfo& info) {
  return fmt::format("cuda:{} ({}, {}, {} free)", ordinal, info.name, info.detail,
                     size_text(info.memory_bytes));
}

std::string cpu_text(const kernels::Backend& cpu) {
  return fmt::format("cpu ({})", cpu.info().detail);
}

// Finding a card takes some of its memory, so cards that the choice leaves out are not touched.
std::vector<int> ordinals_of(const DeviceChoice& choice) {
  if (choice.type == DeviceChoice::Type::cpu || !choice.ordinals.empty()) return choice.ordinals;
  const bool automatic = choice.type == DeviceChoice::Type::automatic;
  const kernels::CudaDevices found = kernels::find_cuda_devices();
  if (found.usable.empty() && !automatic) {
    throw kernels::DeviceError("no GPU is usable, so use --device cpu or mend this:\n  " +
                               found.problem);
  }
  std::vector<int> ordinals;
  for (const Card& card : found.usable) {
    // The emulator is for tests, and far slower than the CPU that it runs on.
    if (!automatic || card.info.name != "emulated") ordinals.push_back(card.ordinal);
  }
  return ordinals;
}

// The CUDA runtime hides the cards that the variable leaves out, and numbers the rest from 0.
std::shared_ptr<kernels::Backend> open_card(int ordinal) {
  try {
    return kernels::open_cuda(ordinal);
  } catch (const kernels::DeviceError& error) {
    const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
    if (visible == nullptr) throw;
    throw kernels::DeviceError(
        fmt::format("{}\n  CUDA_VISIBLE_DEVICES is {}, and cuda:0 is the first card that it names.",
                    error.what(), in_quotes(visible)));
  }
}

// `float32` and `float64` say whether there is such work. Each gets its cards, or else the CPU.
OpenDevices open_for(const std::string& option, bool float32, bool float64, std::span<Job> jobs) {
  const DeviceChoice choice = parse_device(option, "--device");
  const bool automatic = choice.type == DeviceChoice::Type::automatic;
  const auto cpu = StandIn::current ? StandIn::current : kernels::open_cpu();
  const double host_gflops =
      cpu->info().float64_gflops * physical_cores(tbb::this_task_arena::max_concurrency());
  Devices cards;
  Devices fast_cards;  // in float64
  std::vector<std::string> slow_cards;
  std::vector<std::string> texts;
  for (const int ordinal : ordinals_of(choice)) {
    const auto card = open_card(ordinal);
    const kernels::DeviceInfo info = card->info();
    const bool slow = automatic && info.float64_gflops < host_gflops;
    if (slow) {
      slow_cards.push_back(fmt::format("cuda:{} ({}, at most {:.0f} GFLOP/s)", ordinal, info.name,
                                       info.float64_gflops));
      if (!float32) continue;
    } else {
      fast_cards.push_back(card);
    }
    cards.push_back(slow ? kernels::with_float64_on(cpu, card) : card);
    texts.push_back(card_text(ordinal, info));
  }
  for (Job& job : jobs) {
    job.devices = job.study->arithmetic() == Arithmetic::float32 ? cards : fast_cards;
    if (job.devices.empty()) job.devices = {cpu};
  }

  OpenDevices open{cards, option, "", fast_cards.empty() ? cpu : fast_cards.front()};
  if (automatic && slow_cards.empty()) open.option = "cuda";
  if (cards.empty()) open.option = "cpu";
  if (cards.empty() || (float64 && fast_cards.empty())) {
    open.devices.push_back(cpu);
    texts.push_back(cpu_text(*cpu));
  }
  const bool none_usable = automatic && cards.empty() && slow_cards.empty();
  open.description =
      fmt::format("Device: {}{}.", listed(texts), none_usable ? ", as no GPU is usable" : "");
  if (slow_cards.empty()) return open;
  open.description += fmt::format(
      " The CPU (about {:.0f} GFLOP/s) is faster in float64 than {}, so no GPLVM, mixture or "
      "probe runs there. --device cuda overrides that.",
      host_gflops, listed(slow_cards));
  return open;
}

}  // namespace

OpenDevices open_devices(const std::string& option, Arithmetic work) {
  return open_for(option, work == Arithmetic::float32, work == Arithmetic::float64, {});
}

OpenDevices assign_devices(const std::string& option, std::vector<Job>& jobs) {
  const auto narrow = std::ranges::count(jobs, Arithmetic::float32,
                                         [](const Job& job) { return job.study->arithmetic(); });
  return open_for(option, narrow > 0, narrow < std::ssize(jobs), jobs);
}

std::string device_list() {
  std::string list = fmt::format("{}: {}, {} free\n", cpu_text(*kernels::open_cpu()),
                                 counted(usable_cores(), "thread"), size_text(free_memory()));
  const kernels::CudaDevices found = kernels::find_cuda_devices();
  for (const Card& card : found.usable) {
    list += fmt::format("{}: float64 at 1/{} of the float32 rate, at most {:.0f} GFLOP/s\n",
                        card_text(card.ordinal, card.info), card.float64_slowdown,
                        card.info.float64_gflops);
  }
  if (found.usable.empty()) list += fmt::format("No GPU is usable: {}\n", found.problem);
  return list;
}

int thread_count(std::optional<Index> threads) {
  const Index cores = usable_cores();
  // As joblib sets it in each of its workers. A list has a number for each level of nesting.
  if (const char* const cap = std::getenv("OMP_NUM_THREADS"); !threads && cap != nullptr) {
    const std::string_view list = cap;
    threads = to_index(list.substr(0, list.find(',')));
  }
  return static_cast<int>(std::min(cores, threads.value_or(0) > 0 ? threads.value_or(0) : cores));
}

Index memory_budget(const std::optional<std::string>& memory) {
  return memory ? to_bytes(*memory).value_or(0) : static_cast<Index>(kUsableMemory * free_memory());
}

}  // namespace latentsweep::host
