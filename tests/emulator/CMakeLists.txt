if(NOT TARGET latentsweep_cuda_headers)
  return()
endif()

find_package(Boost CONFIG REQUIRED COMPONENTS context)

add_library(latentsweep_emulator SHARED
  cards.cpp libraries.cpp memory.cpp products.cpp streams.cpp threads.cpp written.cpp)
target_link_libraries(latentsweep_emulator
  PUBLIC latentsweep_common latentsweep_cuda_headers
  PRIVATE Boost::context Threads::Threads)
# Kernels read floats as float4s, and carry nvcc's unrolling hints.
target_compile_options(latentsweep_emulator PUBLIC -fno-strict-aliasing -Wno-unknown-pragmas)
target_compile_options(latentsweep_emulator PRIVATE -fno-semantic-interposition)
# Only what links the emulator is instrumented, so ccache has the rest from the emulated preset.
if(LATENTSWEEP_SANITIZE)
  target_compile_options(latentsweep_emulator PUBLIC
    -fsanitize=${LATENTSWEEP_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  target_link_options(latentsweep_emulator PUBLIC -fsanitize=${LATENTSWEEP_SANITIZE})
endif()
# The scheduler of fibers tells ThreadSanitizer what is ordered, and is not itself checked.
if(LATENTSWEEP_SANITIZE STREQUAL "thread")
  set_source_files_properties(threads.cpp PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=thread COMPILE_DEFINITIONS LATENTSWEEP_THREAD_SANITIZER)
endif()

# What holds kernels links this. The flag has g++ call written.cpp at every load and store, and
# brings no runtime. A sanitizer takes that place, so under one the emulator tracks nothing.
add_library(latentsweep_emulated_kernels INTERFACE)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT LATENTSWEEP_SANITIZE)
  target_compile_options(latentsweep_emulated_kernels INTERFACE
    -fsanitize=kernel-address -U__SANITIZE_ADDRESS__)
  target_compile_definitions(latentsweep_emulated_kernels INTERFACE LATENTSWEEP_TRACKS_WRITES)
  set_source_files_properties(written.cpp PROPERTIES COMPILE_DEFINITIONS LATENTSWEEP_TRACKS_WRITES)
endif()

# The planted faults use the back end's own wrappers, which the plug-in does not export.
latentsweep_add_tests(fault_tests
  SOURCES card_faults_test.cpp kernel_faults_test.cpp soundness_test.cpp
  LIBRARIES latentsweep_cuda_loader latentsweep_cuda_runtime latentsweep_emulated_kernels
            latentsweep_kernel_checks latentsweep_reference)
add_dependencies(fault_tests latentsweep_cuda)

# Two faults are for the tools to refuse.
set(planted ${CMAKE_CURRENT_SOURCE_DIR}/planted)
if(CUDAToolkit_NVCC_EXECUTABLE)
  add_test(NAME Planted.NvccRefusesAHostCallInADeviceTemplate COMMAND ${CUDAToolkit_NVCC_EXECUTABLE}
    -ccbin ${CMAKE_CXX_COMPILER} ${latentsweep_nvcc_warnings} --ptx ${planted}/host_call.cu)
  set_tests_properties(Planted.NvccRefusesAHostCallInADeviceTemplate PROPERTIES
    PASS_REGULAR_EXPRESSION "error[^\n]*calling a __host__ function")
endif()
find_program(CLANG_TIDY_PROGRAM clang-tidy)
if(CLANG_TIDY_PROGRAM)
  add_test(NAME Planted.ClangTidyRefusesA32BitOffset
    COMMAND ${CLANG_TIDY_PROGRAM} --quiet ${planted}/narrow_offset.cpp --)
  set_tests_properties(Planted.ClangTidyRefusesA32BitOffset PROPERTIES
    PASS_REGULAR_EXPRESSION "error[^\n]*implicit-widening-of-multiplication-result")
endif()

latentsweep_add_tests(emulator_tests
  SOURCES backend_test.cpp fused_test.cpp gplvm_test.cpp wide_test.cpp
  LIBRARIES latentsweep_engine latentsweep_cuda_runtime latentsweep_kernels latentsweep_cuda_loader)
add_dependencies(emulator_tests latentsweep_cuda)
