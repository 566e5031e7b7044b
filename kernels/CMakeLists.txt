# Of its own, since the CUDA plug-in needs it too.
add_library(latentsweep_cancellation STATIC shared/cancellation.cpp)
target_link_libraries(latentsweep_cancellation PUBLIC latentsweep_common PRIVATE TBB::tbb)
set_target_properties(latentsweep_cancellation PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_subdirectory(cuda)

add_library(latentsweep_reference STATIC
  shared/corner_runs.cpp
  shared/problem_batches.cpp
  reference/backend.cpp
  reference/contrastive.cpp
  reference/gplvm.cpp
  reference/mixture.cpp
  reference/mlp.cpp
  reference/probes.cpp)
target_link_libraries(latentsweep_reference PUBLIC latentsweep_cancellation)

add_library(latentsweep_kernels STATIC
  cpu/backend.cpp
  cpu/contrastive.cpp
  cpu/corners.cpp
  cpu/gplvm.cpp
  cpu/mixture.cpp
  cpu/probes.cpp
  cpu/threads.cpp
  cpu/timer.cpp
  shared/float32_card.cpp)
target_link_libraries(latentsweep_kernels
  PUBLIC latentsweep_reference
  PRIVATE latentsweep_cuda_loader hwy::hwy TBB::tbb)
