#include "kernels/cuda/graph.hpp"

#include <exception>

namespace latentsweep::kernels::cuda {
namespace {

using Recording = std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)>;

// Another thread's first use of a library may wait for the whole card, which spoils a recording.
// That ran nothing, so it is simply made again.
Recording capture(const Stream& stream, const std::function<void()>& record) {
  constexpr int kAttempts = 8;
  const auto turn = hold_off_card_wide_waits();
  for (int attempt = 1;; ++attempt) {
    // Thread-local, so that other batches may go on allocating and waiting for their own streams.
    stream.card().check(cudaStreamBeginCapture(stream.handle(), cudaStreamCaptureModeThreadLocal),
                        "recording a graph");
    std::exception_ptr fault;
    try {
      record();
    } catch (...) {
      fault = std::current_exception();
    }
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream.handle(), &graph);
    Recording recording(graph, cudaGraphDestroy);
    if (status != cudaSuccess) cudaGetLastError();  // or a library might report it later
    if (status == cudaErrorStreamCaptureInvalidated && attempt < kAttempts) continue;
    if (fault) std::rethrow_exception(fault);
    stream.card().check(status, "recording a graph");
    return recording;
  }
}

}  // namespace

Graph::Graph(const Stream& stream, const std::function<void()>& record) : stream_(&stream) {
  cudaGraphExec_t executable = nullptr;
  stream.card().check(cudaGraphInstantiate(&executable, capture(stream, record).get(), 0),
                      "preparing a graph");
  executable_.reset(executable, cudaGraphExecDestroy);
}

void Graph::launch() const {
  stream_->card().check(cudaGraphLaunch(executable_.get(), stream_->handle()), "launching a graph");
}

}  // namespace latentsweep::kernels::cuda
