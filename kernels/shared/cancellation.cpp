#include "kernels/shared/cancellation.hpp"

#include <tbb/task_group.h>

namespace latentsweep::kernels {

void stop_if_cancelled() {
  if (tbb::is_current_task_group_canceling()) throw Cancelled();
}

}  // namespace latentsweep::kernels
