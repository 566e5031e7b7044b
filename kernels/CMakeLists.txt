# Of its own, since the CUDA plug-in needs it too.
add_library(latentsweep_cancellation STATIC shared/cancellation.cpp)
target_link_libraries(latentsweep_cancellation PUBLIC latentsweep_common PRIVATE TBB::tbb)
set_target_properties(latentsweep_cancellation PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_subdirectory(cuda)

add_library(latentsweep_reference STATIC)
latentsweep_add_folders(latentsweep_reference drivers reference)
target_link_libraries(latentsweep_reference PUBLIC latentsweep_cancellation)

add_library(latentsweep_kernels STATIC)
latentsweep_add_folders(latentsweep_kernels cpu)
# Highway has each of these include itself again for every instruction set.
set_source_files_properties(cpu/contrastive.cpp cpu/gplvm.cpp cpu/mixture.cpp cpu/probes.cpp
  cpu/sparse.cpp cpu/timer.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(latentsweep_kernels
  PUBLIC latentsweep_reference
  PRIVATE latentsweep_cuda_loader hwy::hwy TBB::tbb)
