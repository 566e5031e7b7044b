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
  cpu/timer.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(latentsweep_kernels
  PUBLIC latentsweep_reference
  PRIVATE latentsweep_cuda_loader hwy::hwy TBB::tbb)

# AVX-512 is compiled either way, since a cluster's nodes are often newer than the one that builds.
set(LATENTSWEEP_INSTRUCTION_SETS "auto" CACHE STRING
    "For the CPU kernels: all, or auto, which leaves out those before AVX2 where this processor has it")
if(NOT LATENTSWEEP_INSTRUCTION_SETS MATCHES "^(auto|all)$")
  message(FATAL_ERROR
    "LATENTSWEEP_INSTRUCTION_SETS is \"${LATENTSWEEP_INSTRUCTION_SETS}\". Use auto or all.")
elseif(LATENTSWEEP_INSTRUCTION_SETS STREQUAL "auto" AND EXISTS /proc/cpuinfo)
  # Highway's AVX2 needs them all, and a virtual machine may hide any.
  file(STRINGS /proc/cpuinfo flags REGEX "^flags" LIMIT_COUNT 1)
  string(REPLACE " " ";" flags "${flags}")
  set(lacking abm aes avx2 bmi1 bmi2 f16c fma pclmulqdq)
  list(REMOVE_ITEM lacking "" ${flags})
  if(NOT lacking)
    target_compile_definitions(latentsweep_kernels PRIVATE LATENTSWEEP_FROM_AVX2)
    # GCC specialises functions within a share of the file's size, which has just halved.
    target_compile_options(latentsweep_kernels PRIVATE
      $<$<CXX_COMPILER_ID:GNU>:--param=ipa-cp-unit-growth=25>)
  endif()
endif()
