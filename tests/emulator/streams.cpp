// Stand-ins for the runtime's calls that queue work or wait for it, against its real header. A
// stream runs nothing until the host waits.
#include <chrono>
#include <cstdio>
#include <deque>
#include <memory>
#include <optional>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "tests/emulator/launch_log.hpp"
#include "tests/emulator/machine.hpp"

using namespace latentsweep::emulator;
using Work = std::function<void()>;

struct CUgraph_st {
  int card;
  std::vector<Work> nodes;
  bool spoilt = false;
};

struct CUgraphExec_st {
  std::shared_ptr<const CUgraph_st> graph;
};

// The machine's lock guards all but `running`.
struct CUstream_st {
  int card = current_card;
  std::mutex running;
  std::deque<Work> queue;
  std::int64_t queued = 0;  // these three count from the stream's start
  std::int64_t finished = 0;
  std::int64_t awaited = 0;
  std::thread::id feeder;
  std::unique_ptr<CUgraph_st> recording;
};

struct CUevent_st {
  int card;
  unsigned flags;
  std::shared_ptr<CUstream_st> stream = {};
  std::int64_t position = 0;
  std::shared_ptr<std::chrono::steady_clock::time_point> time = {};
};

namespace {

using SharedStream = std::shared_ptr<CUstream_st>;

std::vector<SharedStream> streams;  // oldest first
thread_local CUstream_st* recorded_here = nullptr;

[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_machine() {
  return std::unique_lock(machine().mutex);
}

CardState& this_card() {
  return machine().cards.at(current_card);
}

// Null for the default stream, for one that has ended, and for one of another card.
SharedStream find(cudaStream_t handle) {
  const auto lock = lock_machine();
  for (const SharedStream& stream : streams) {
    if (stream.get() == handle && stream->card == current_card) return stream;
  }
  return nullptr;
}

cudaError_t count_launch(CardState& card) {
  ++card.counts.launches;
  if (card.losses.next_fails()) card.status = cudaErrorLaunchFailure;
  return card.launches.next_fails() ? cudaErrorLaunchOutOfResources : card.status;
}

enum class Kind { launch, other };

cudaError_t push(cudaStream_t stream, Kind kind, Work work) {
  const auto lock = lock_machine();
  if (find(stream) == nullptr) return cudaErrorInvalidResourceHandle;
  if (this_card().status != cudaSuccess) return this_card().status;
  if (stream->recording != nullptr) {
    stream->recording->nodes.push_back(std::move(work));
    return stream->recording->spoilt ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
  }
  if (kind == Kind::launch) {
    if (const cudaError_t status = count_launch(this_card())) return status;
  }
  stream->queue.push_back(std::move(work));
  ++stream->queued;
  stream->feeder = std::this_thread::get_id();
  return cudaSuccess;
}

void run_next(CUstream_st& stream) {
  const std::scoped_lock running(stream.running);
  auto lock = lock_machine();
  if (stream.queue.empty()) return;
  const Work work = std::move(stream.queue.front());
  stream.queue.pop_front();
  if (this_card().status == cudaSuccess) {
    const bool strict = !machine().setup.allow_unwritten_reads;
    lock.unlock();
    try {
      take_unwritten_read();  // that of work which ended in another fault
      work();
      if (const std::string read = take_unwritten_read(); strict && !read.empty())
        throw Fault(read);
      lock.lock();
    } catch (const Fault& fault) {
      std::fprintf(stderr, "emulator: %s\n", fault.what());
      lock.lock();
      this_card().status = fault.status;
    }
  }
  ++stream.finished;
}

// Meanwhile the other streams that this thread feeds advance too, in a seeded order. Those of other
// threads are left to them, so that they run in parallel.
cudaError_t run_until(const SharedStream& awaited, std::int64_t position) {
  std::optional<DeviceAccess> access;
  auto lock = lock_machine();
  std::mt19937 random(machine().setup.seed + position);
  while (awaited->finished < position) {
    std::vector<SharedStream> ready{awaited};
    for (const SharedStream& other : streams) {
      if (other != awaited && other->card == current_card && !other->queue.empty() &&
          other->feeder == std::this_thread::get_id()) {
        ready.push_back(other);
      }
    }
    lock.unlock();
    if (!access) access.emplace();
    run_next(*ready[random() % ready.size()]);
    lock.lock();
  }
  return this_card().status;
}

// A wait counts where there is work that the host has not waited for before.
void count_wait(CUstream_st& stream, std::int64_t position, bool asleep) {
  if (position <= stream.awaited) return;
  stream.awaited = position;
  ++this_card().counts.synchronisations;
  if (!asleep) ++this_card().counts.spinning_synchronisations;
}

}  // namespace

namespace latentsweep::emulator {

cudaError_t enqueue(cudaStream_t stream, Work work) {
  return push(stream, Kind::launch, std::move(work));
}

cudaError_t submit(const Launch& launch, cudaStream_t stream, Work thread) {
  constexpr unsigned kMostBlocksAlongYOrZ = 65535;
  const dim3& grid = launch.grid;
  if (grid.x == 0 || grid.y == 0 || grid.z == 0 || grid.x >= 1U << 31 ||
      grid.y > kMostBlocksAlongYOrZ || grid.z > kMostBlocksAlongYOrZ || launch.threads <= 0 ||
      launch.threads > kMostThreads) {
    return cudaErrorInvalidConfiguration;
  }
  if (launch.threads % kLanes != 0) return cudaErrorNotSupported;
  const auto lock = lock_machine();
  if (!this_card().setup.has_code) return cudaErrorNoKernelImageForDevice;
  if (launch.shared_bytes > this_card().shared_limit(launch.entry)) return cudaErrorInvalidValue;
  log_launch(launch.entry, launch.threads, launch.shared_bytes);
  const Conditions conditions{machine().setup.fill, machine().setup.seed,
                              this_card().setup.watchdog_barriers};
  return enqueue(stream, [launch, conditions, thread = std::move(thread)] {
    const std::int64_t barriers = run_grid(launch, conditions, thread);
    const auto relock = lock_machine();
    this_card().counts.blocks += std::int64_t{launch.grid.x} * launch.grid.y * launch.grid.z;
    this_card().counts.longest_block = std::max(this_card().counts.longest_block, barriers);
  });
}

bool recording(cudaStream_t stream) {
  return recorded_here == stream;
}

cudaError_t refuse_during_capture() {
  if (recorded_here == nullptr) return cudaSuccess;
  const auto lock = lock_machine();
  recorded_here->recording->spoilt = true;
  return cudaErrorStreamCaptureUnsupported;
}

cudaError_t synchronise_card() {
  std::vector<std::pair<SharedStream, std::int64_t>> ends;
  auto lock = lock_machine();
  ++this_card().counts.synchronisations;
  ++this_card().counts.card_wide_synchronisations;
  for (const SharedStream& stream : streams) {
    if (stream->card != current_card) continue;
    if (stream->recording != nullptr) {
      stream->recording->spoilt = true;
      return cudaErrorStreamCaptureUnsupported;
    }
    ends.emplace_back(stream, stream->queued);
  }
  lock.unlock();
  cudaError_t status = cudaSuccess;
  for (const auto& [stream, end] : ends) status = run_until(stream, end);
  return status;
}

}  // namespace latentsweep::emulator

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  if (flags != cudaStreamNonBlocking) return cudaErrorNotSupported;
  const auto lock = lock_machine();
  if (this_card().status != cudaSuccess) return this_card().status;
  *stream = streams.emplace_back(std::make_shared<CUstream_st>()).get();
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  const SharedStream stream = find(handle);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  if (recorded_here == handle) return refuse_during_capture();
  auto lock = lock_machine();
  const std::int64_t end = stream->queued;
  count_wait(*stream, end, this_card().sleeps_while_waiting);
  lock.unlock();
  return run_until(stream, end);
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  const SharedStream stream = find(handle);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  run_until(stream, stream->queued);
  const auto lock = lock_machine();
  std::erase(streams, stream);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  if (const cudaError_t status = refuse_during_capture()) return status;
  return allocate(memory, bytes, false);
}

cudaError_t cudaFree(void* memory) {
  if (memory == nullptr) return cudaSuccess;
  if (const cudaError_t status = refuse_during_capture()) return status;
  if (const cudaError_t status = release(memory)) return status;
  const cudaError_t status = synchronise_card();
  unmap_memory(memory);
  return status;
}

// A card would record an allocation as a node of the graph, with no memory until a replay.
cudaError_t cudaMallocAsync(void** memory, std::size_t bytes, cudaStream_t stream) {
  if (find(stream) == nullptr) return cudaErrorInvalidResourceHandle;
  if (const cudaError_t status = refuse_during_capture()) return status;
  return allocate(memory, bytes, true);
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  if (const cudaError_t status = refuse_during_capture()) return status;
  if (const cudaError_t status = release(memory)) return status;
  // The pages go when the stream reaches this point, or drops it.
  return push(stream, Kind::other, [pages = std::shared_ptr<void>(memory, unmap_memory)] {});
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  if (!on_device(memory, bytes)) return cudaErrorInvalidValue;
  return push(stream, Kind::other, [=] {
    std::memset(memory, value, bytes);
    note_write(memory, bytes);
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const bool up = kind == cudaMemcpyHostToDevice;
  const bool down = kind == cudaMemcpyDeviceToHost;
  if (!(up ? on_host(from) : on_device(from, bytes)) ||
      !(down ? on_host(to) : on_device(to, bytes))) {
    return cudaErrorInvalidValue;
  }
  if (find(stream) == nullptr) return cudaErrorInvalidResourceHandle;
  if ((up || down) && recorded_here == stream) return refuse_during_capture();
  const auto lock = lock_machine();
  // A card may wait in a download, which is counted; or it may not, so the data come late. An
  // upload's source is read late too.
  if (down) {
    count_wait(*stream, stream->queued, false);
    ++stream->awaited;
  }
  return push(stream, Kind::other, [=] {
    note_read(from, bytes, "a copy");
    std::memcpy(to, from, bytes);
    note_write(to, bytes);
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  if (mode != cudaStreamCaptureModeThreadLocal) return cudaErrorNotSupported;
  const auto lock = lock_machine();
  if (find(stream) == nullptr) return cudaErrorInvalidResourceHandle;
  if (recorded_here != nullptr || stream->recording != nullptr) return cudaErrorIllegalState;
  if (this_card().status != cudaSuccess) return this_card().status;
  stream->recording = std::make_unique<CUgraph_st>(CUgraph_st{current_card, {}});
  recorded_here = stream;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  if (recorded_here != stream) return cudaErrorStreamCaptureWrongThread;
  recorded_here = nullptr;
  const auto lock = lock_machine();
  std::unique_ptr<CUgraph_st> recording = std::move(stream->recording);
  *graph = recording->spoilt ? nullptr : recording.release();
  return *graph != nullptr ? cudaSuccess : cudaErrorStreamCaptureInvalidated;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long flags) {
  if (graph == nullptr || flags != 0) return cudaErrorInvalidValue;
  *executable = new CUgraphExec_st{std::make_shared<const CUgraph_st>(*graph)};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  if (executable->graph->card != current_card) return cudaErrorInvalidResourceHandle;
  if (recorded_here == stream) return refuse_during_capture();
  return enqueue(stream, [graph = executable->graph] {
    for (const Work& node : graph->nodes) node();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = new CUevent_st{current_card, flags};
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (event->card != current_card) return cudaErrorInvalidResourceHandle;
  if (const cudaError_t status = refuse_during_capture()) return status;
  const auto lock = lock_machine();
  const auto time = std::make_shared<std::chrono::steady_clock::time_point>();
  const cudaError_t status =
      push(stream, Kind::other, [time] { *time = std::chrono::steady_clock::now(); });
  if (status == cudaSuccess)
    *event = {event->card, event->flags, find(stream), stream->queued, time};
  return status;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  if (event->card != current_card) return cudaErrorInvalidResourceHandle;
  if (const cudaError_t status = refuse_during_capture()) return status;
  if (event->stream == nullptr) return cudaSuccess;
  auto lock = lock_machine();
  count_wait(*event->stream, event->position, (event->flags & cudaEventBlockingSync) != 0);
  lock.unlock();
  return run_until(event->stream, event->position);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const auto lock = lock_machine();
  for (const CUevent_st* event : {start, end}) {
    if (event->stream == nullptr || (event->flags & cudaEventDisableTiming) != 0) {
      return cudaErrorInvalidResourceHandle;
    }
    if (event->stream->finished < event->position) return cudaErrorNotReady;
  }
  *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}
