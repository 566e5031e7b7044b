#include "host/selftest/selftest.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/core/errors.hpp"
#include "host/selftest/device_checks.hpp"
#include "host/sweep/machine.hpp"
#include "host/text/numbers.hpp"
#include "kernels/devices.hpp"

namespace latentsweep::host {
namespace {

void check_device(const std::string& text, const std::string& place) {
  if (parse_device(text, place).type != DeviceChoice::Type::automatic) return;
  throw engine::InputError(place + ": auto could pass without having tested a GPU.",
                           "Give cuda or cpu.");
}

}  // namespace

OptionTable selftest_options() {
  return {{{.key = "device",
            .placeholder = "DEVICE",
            .help = "cuda for every card, some cards as in cuda:0,2, or cpu",
            .fallback = "cuda"},
           Scope::study,
           false,
           check_device},
          {{.key = "quick",
            .type = engine::OptionType::flag,
            .help = "Keep to small shapes, as for compute-sanitizer",
            .fallback = "false"}},
          {{.key = "large",
            .type = engine::OptionType::flag,
            .help = "Give the CPU the shapes that a card gets, which takes minutes",
            .fallback = "false"}},
          {{.key = "only",
            .list = true,
            .help = "The parts to run, with commas between",
            .fallback = fmt::to_string(fmt::join(selftest_parts(), ",")),
            .choices = selftest_parts()}}};
}

void run_selftest(const SelftestRequest& request, const Print& print) {
  const engine::Options& options = request.options;
  const auto device = options.get<std::string>("device");
  const bool on_cpu = device == "cpu";
  if (options.get<bool>("quick") && options.get<bool>("large")) {
    throw engine::InputError("--quick and --large ask for different shapes.", "Give one of them.");
  }
  const TestScope scope{options.get<bool>("quick")              ? cases::quick
                        : on_cpu && !options.get<bool>("large") ? cases::full
                                                                : cases::card,
                        options.list<std::string>("only")};
  const OpenDevices open = open_devices(device, kernels::Arithmetic::float64);
  print(open.description + '\n');

  std::vector<BackendPointer> cpus;
  for (const std::string& name : kernels::cpu_instruction_sets()) {
    cpus.push_back(kernels::open_cpu(name));
  }
  const std::vector<std::string> failures =
      on_cpu ? test_device(cpus.front(), kernels::open_reference(), scope, print)
             : test_cards(open.devices, cpus, scope, print);
  if (failures.empty()) return;
  throw Mismatch(fmt::format("the self-test found {}.\n{}", counted(std::ssize(failures), "fault"),
                             fmt::join(failures, "\n")));
}

}  // namespace latentsweep::host
