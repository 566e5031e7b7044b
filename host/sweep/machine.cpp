#include "host/sweep/machine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "host/options/table.hpp"
#include "host/sweep/resources.hpp"
#include "host/text/numbers.hpp"
#include "host/text/words.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::host {
namespace {

using Card = kernels::CudaDevices::Card;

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

}  // namespace

OpenDevices open_devices(const std::string& option) {
  const DeviceChoice choice = parse_device(option, "--device");
  const bool automatic = choice.type == DeviceChoice::Type::automatic;
  const std::vector<int> ordinals = ordinals_of(choice);
  if (ordinals.empty()) {
    const auto cpu = kernels::open_cpu();
    return {{cpu},
            "cpu",
            fmt::format("Device: {}{}.", cpu_text(*cpu), automatic ? ", as no GPU is usable" : "")};
  }
  OpenDevices open{{}, automatic ? "cuda" : option, {}};
  std::vector<std::string> texts;
  for (const int ordinal : ordinals) {
    open.devices.push_back(open_card(ordinal));
    texts.push_back(card_text(ordinal, open.devices.back()->info()));
  }
  open.description = fmt::format("Device: {}.", listed(texts));
  return open;
}

std::string device_list() {
  std::string list = fmt::format("{}: {}, {} free\n", cpu_text(*kernels::open_cpu()),
                                 counted(usable_cores(), "thread"), size_text(free_memory()));
  const kernels::CudaDevices found = kernels::find_cuda_devices();
  for (const Card& card : found.usable) {
    list += fmt::format("{}: float64 at 1/{} of the float32 rate\n",
                        card_text(card.ordinal, card.info), card.float64_slowdown);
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
