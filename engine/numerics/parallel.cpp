#include "engine/numerics/parallel.hpp"

#include "kernels/shared/parallel_loop.hpp"

namespace latentsweep::engine {

void for_each_index(Index count, const std::function<void(Index)>& body) {
  kernels::parallel_loop(count, body);
}

}  // namespace latentsweep::engine
