#include "kernels/cpu/threads.hpp"

#if defined(__x86_64__)
#include <pmmintrin.h>
#endif

#include "kernels/shared/parallel_loop.hpp"

namespace latentsweep::kernels::cpu {
namespace {

#if defined(__x86_64__)
class FlushDenormals {
 public:
  FlushDenormals() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  ~FlushDenormals() { _mm_setcsr(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  unsigned saved_ = _mm_getcsr();
};
#else
struct FlushDenormals {};  // Arm handles them at full speed
#endif

}  // namespace

void parallel_for_each(Index count, const std::function<void(Index)>& body) {
  const auto run = [&](Index k) {
    [[maybe_unused]] const FlushDenormals flush;
    body(k);
  };
  if (count == 1) return run(0);
  parallel_loop(count, run);
}

}  // namespace latentsweep::kernels::cpu
