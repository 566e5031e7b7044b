#include "host/sweep/machine.hpp"

#include <fmt/format.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "host/options/table.hpp"
#include "host/sweep/resources.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::host {
namespace {

using Card = kernels::CudaDevices::Card;
using kernels::Arithmetic;

// The rest is left for the data, the results and other programs.
constexpr double kUsableMemory = 0.8;

std::string card_option(int ordinal) {
  return fmt::format("cuda:{}", ordinal);
}

std::string card_text(int ordinal, const kernels::DeviceInfo& info) {
  return fmt::format("{} ({}, {}, {} free)", card_option(ordinal), info.name, info.detail,
                     size_text(info.memory_bytes));
}

std::string cpu_text(const kernels::Backend& cpu) {
  return fmt::format("cpu ({})", cpu.info().detail);
}

// Finding a card takes some of its memory, so cards that the choice leaves out are not touched.
std::vector<int> ordinals_of(const DeviceChoice& choice) {
  const bool automatic = choice.type == DeviceChoice::Type::automatic;
  if (!automatic && choice.type != DeviceChoice::Type::cuda) return {};
  if (!choice.ordinals.empty()) return choice.ordinals;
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

// The cards that an option names, and the CPU, sorted by the work that each may have.
class Offer {
 public:
  explicit Offer(const std::string& option) : option_(option) {
    const DeviceChoice choice = parse_device(option, "--device");
    automatic_ = choice.type == DeviceChoice::Type::automatic;
    for (const int ordinal : ordinals_of(choice)) {
      const auto card = open_card(ordinal);
      const kernels::DeviceInfo info = card->info();
      const bool slow = automatic_ && info.float64_gflops < host_gflops_;
      cards_.push_back({ordinal, info, slow, slow ? kernels::with_float64_on(cpu_, card) : card});
    }
  }

  Devices devices_for(Arithmetic work) const {
    Devices devices;
    for (const OpenCard& card : cards_) {
      if (work == Arithmetic::float32 || !card.slow) devices.push_back(card.backend);
    }
    return devices.empty() ? Devices{cpu_} : devices;
  }

  OpenDevices open(const std::set<Arithmetic>& works) const {
    std::set<std::shared_ptr<kernels::Backend>> used;
    for (const Arithmetic work : works) {
      for (const auto& device : devices_for(work)) used.insert(device);
    }
    OpenDevices open{
        {}, automatic_ ? "cuda" : option_, {}, devices_for(Arithmetic::float64).front()};
    std::vector<std::string> texts;
    std::vector<std::string> slow_cards;
    for (const OpenCard& card : cards_) {
      if (card.slow) {
        slow_cards.push_back(fmt::format("{} ({}, at most {:.0f} GFLOP/s)",
                                         card_option(card.ordinal), card.info.name,
                                         card.info.float64_gflops));
      }
      if (!used.contains(card.backend)) continue;
      open.devices.push_back(card.backend);
      texts.push_back(card_text(card.ordinal, card.info));
    }
    if (!slow_cards.empty()) open.option = "auto";
    if (open.devices.empty()) open.option = "cpu";
    if (used.contains(cpu_)) {
      open.devices.push_back(cpu_);
      texts.push_back(cpu_text(*cpu_));
    }
    open.description = fmt::format("Device: {}{}.", listed(texts),
                                   automatic_ && cards_.empty() ? ", as no GPU is usable" : "");
    if (!slow_cards.empty()) {
      open.description += fmt::format(
          " The CPU (about {:.0f} GFLOP/s) is faster in float64 than {}, so no GPLVM, mixture or "
          "probe runs there. --device cuda overrides that.",
          host_gflops_, listed(slow_cards));
    }
    return open;
  }

 private:
  struct OpenCard {
    int ordinal = 0;
    kernels::DeviceInfo info;
    bool slow = false;  // in float64
    std::shared_ptr<kernels::Backend> backend;
  };

  std::string option_;
  bool automatic_ = false;
  std::shared_ptr<kernels::Backend> cpu_ = kernels::open_cpu();
  double host_gflops_ =
      cpu_->info().float64_gflops * physical_cores(tbb::this_task_arena::max_concurrency());
  std::vector<OpenCard> cards_;
};

}  // namespace

OpenDevices open_devices(const std::string& option, Arithmetic work) {
  return Offer(option).open({work});
}

OpenDevices assign_devices(const std::string& option, std::vector<Job>& jobs) {
  const Offer offer(option);
  std::set<Arithmetic> works;
  for (Job& job : jobs) {
    works.insert(job.study->arithmetic());
    job.devices = offer.devices_for(job.study->arithmetic());
  }
  return offer.open(works);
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

int thread_count(const engine::Options& options) {
  const Index cores = usable_cores();
  return static_cast<int>(options.has("threads") ? std::min(cores, options.get<Index>("threads"))
                                                 : cores);
}

Index memory_budget(const engine::Options& options) {
  if (options.has("memory")) return to_bytes(options.get<std::string>("memory")).value_or(0);
  return static_cast<Index>(kUsableMemory * free_memory());
}

}  // namespace latentsweep::host
