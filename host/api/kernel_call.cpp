#include "host/api/kernel_call.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "host/api/boundary.hpp"
#include "host/sweep/machine.hpp"
#include "kernels/shared/long_arrays.hpp"

namespace latentsweep::api {
namespace {

// Enough small problems to keep the threads busy, and too little to be worth checking.
constexpr Index kModestBytes = Index{64} << 20;
constexpr double kUsableCardMemory = 0.8;

void check_call_fits(double bytes, Index room, const char* memory) {
  if (bytes <= room) return;
  throw InputError(fmt::format("The call needs about {} of {}, and {} can be had.",
                               host::size_text(static_cast<Index>(std::min(bytes, 0x1p62))), memory,
                               host::size_text(room)),
                   "Give fewer problems at a time, or smaller ones.");
}

std::string place_in_array(const std::string& name, Lengths lengths, std::size_t position) {
  for (auto length = lengths.rbegin(); length != lengths.rend(); ++length) {
    const std::size_t index = position % *length;
    position /= std::exchange(*length, index);
  }
  return lengths.empty() ? name : fmt::format("{}[{}]", name, fmt::join(lengths, ", "));
}

// glibc gives freed memory back to Linux, and the next call would spend longer on page faults than
// in its kernel. Freeing one large block raises the threshold for that (mallopt(3)), as any NumPy
// temporary of this size does, and leaves a user's own malloc settings alone.
void keep_freed_memory() {
  constexpr std::size_t kJustUnderTheCap = std::size_t{31} << 20;
  void* volatile block = std::malloc(kJustUnderTheCap);
  std::free(block);
}

}  // namespace

void run_call(const Monitor& monitor, const std::function<void()>& work) {
  static std::once_flag first_call;
  std::call_once(first_call, keep_freed_memory);
  host::Listener listener(monitor);
  bool whole = true;
  host::guarded([&] {
    const auto run = [&] {
      if (!monitor.cancelled) return work();
      whole = !listener.stop() && host::run_until(listener.stop_request(), work);
    };
    const int threads = host::thread_count({});
    if (threads >= tbb::this_task_arena::max_concurrency()) return run();
    tbb::task_arena(threads).execute(run);
  });
  if (listener.error()) std::rethrow_exception(listener.error());
  if (!whole) throw Cancelled();
}

std::shared_ptr<kernels::Backend> open_device(const std::string& device, kernels::Arithmetic work) {
  constexpr const char* kForms = "Give cpu, cuda, one card as in cuda:1, or auto.";
  std::size_t cards = 0;
  try {
    cards = host::parse_device(device, "device").ordinals.size();
  } catch (const InputError&) {
    throw InputError(fmt::format("device: {} is not a device.", host::in_quotes(device)), kForms);
  }
  if (cards > 1) {
    throw InputError(
        fmt::format("device: {} is several cards, and a call uses one.", host::in_quotes(device)),
        kForms);
  }
  return host::open_devices(device, work).devices.front();
}

Index problems_at_once(const kernels::Backend& backend, Index problems, Index work_bytes,
                       Index result_bytes) {
  const kernels::DeviceInfo info = backend.info();
  const bool on_card = info.memory_bytes > 0;
  // A problem's results pass through up to two more copies on their way out of the back end.
  const Index host_bytes = 2 * result_bytes + (on_card ? 0 : work_bytes);
  const double results = static_cast<double>(problems) * result_bytes;

  Index wanted =
      std::max<Index>(tbb::this_task_arena::max_concurrency(), kModestBytes / host_bytes);
  if (on_card) {
    const auto room = static_cast<Index>(kUsableCardMemory * info.memory_bytes);
    check_call_fits(work_bytes, room, "the GPU's memory");
    wanted = std::min(info.problems_per_batch, room / work_bytes);
  }
  wanted = std::min(wanted, problems);
  if (results + static_cast<double>(wanted) * host_bytes <= kModestBytes) return wanted;
  const Index budget = host::memory_budget({});
  check_call_fits(results + host_bytes, budget, "memory");
  return std::min(wanted, (budget - problems * result_bytes) / host_bytes);
}

template <class Number>
void check_values(const std::string& name, std::span<const Number> values, const Lengths& shape,
                  Allowed range) {
  constexpr const char* kWanted[] = {"", " of 0 or more", " above 0"};
  kernels::write_in_pieces(std::ssize(values), [&](Index first, Index end) {
    if (range == Allowed::finite && all_finite(values.subspan(first, end - first))) return;
    for (Index i = first; i < end; ++i) {
      const Number value = values[i];
      const bool low =
          range == Allowed::positive ? value <= 0 : range != Allowed::finite && value < 0;
      if (std::isfinite(value) && !low) continue;
      throw InputError(
          fmt::format("{} is {}.", place_in_array(name, shape, i),
                      std::isnan(value) ? "NaN" : fmt::format("{}", value)),
          fmt::format("Give only finite numbers{}.", kWanted[static_cast<int>(range)]));
    }
  });
}

template void check_values(const std::string&, std::span<const float>, const Lengths&, Allowed);
template void check_values(const std::string&, std::span<const double>, const Lengths&, Allowed);

}  // namespace latentsweep::api
