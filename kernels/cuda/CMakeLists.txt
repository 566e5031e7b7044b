add_library(latentsweep_cuda_loader STATIC loader.cpp)
target_link_libraries(latentsweep_cuda_loader PUBLIC latentsweep_common PRIVATE ${CMAKE_DL_LIBS})
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(latentsweep_cuda_loader PRIVATE LATENTSWEEP_BIN_TO_LIB="${bin_to_lib}")

include(${PROJECT_SOURCE_DIR}/cmake/Cuda.cmake)
if(latentsweep_cuda_mode STREQUAL "none")
  # A plug-in left by an earlier configuration would still be loaded.
  file(REMOVE ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/liblatentsweep_cuda.so)
  return()
endif()

add_library(latentsweep_cuda_runtime STATIC graph.cpp libraries.cpp stream.cpp)
target_link_libraries(latentsweep_cuda_runtime PUBLIC latentsweep_cancellation)

# nvcc takes seconds over the headers of each file, so it gets the smaller ones as one. CMake's own
# unity builds know CUDA only from 3.31.
set(device_sources bulk.cu gplvm_algebra.cu gplvm_fit.cu gplvm_gradient.cu gplvm_psi.cu mixture.cu
  placement.cu plugin.cu probes.cu timer.cu)
if(LATENTSWEEP_UNITY)
  list(TRANSFORM device_sources REPLACE ".+" "#include \"kernels/cuda/\\0\"\n")
  string(CONCAT includes ${device_sources})
  set(device_sources ${CMAKE_CURRENT_BINARY_DIR}/other_kernels.cu)
  file(CONFIGURE OUTPUT ${device_sources} CONTENT "${includes}")
endif()
list(APPEND device_sources contrastive_fused.cu contrastive_wide.cu)
set_source_files_properties(${device_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(latentsweep_cuda MODULE
  contrastive_batch.cpp gplvm_batch.cpp ../drivers/row_searches.cpp ${device_sources})
target_link_libraries(latentsweep_cuda PRIVATE latentsweep_cuda_runtime)
target_link_options(latentsweep_cuda PRIVATE LINKER:-z,defs)
set_target_properties(latentsweep_cuda latentsweep_cuda_runtime PROPERTIES
  CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden UNITY_BUILD ${LATENTSWEEP_UNITY})

if(latentsweep_cuda_mode STREQUAL "emulated")
  # The toolkit's headers without its libraries.
  add_library(latentsweep_cuda_headers INTERFACE)
  target_include_directories(latentsweep_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})

  set_source_files_properties(${device_sources} PROPERTIES
    LANGUAGE CXX COMPILE_OPTIONS "-include;${PROJECT_SOURCE_DIR}/tests/emulator/emulator.hpp")
  target_link_libraries(latentsweep_cuda_runtime PUBLIC latentsweep_emulator)
  target_link_libraries(latentsweep_cuda PRIVATE latentsweep_emulated_kernels)
else()
  target_compile_definitions(latentsweep_cuda PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:LATENTSWEEP_PORTABLE=__host__ __device__>")
  target_compile_options(latentsweep_cuda PRIVATE
    $<$<COMPILE_LANGUAGE:CUDA>:${latentsweep_nvcc_warnings}>)
  # With -lineinfo, which changes no instruction, the sanitizers and the profiler name source lines.
  target_compile_options(latentsweep_cuda PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--resource-usage;-lineinfo>")
  set_property(TARGET latentsweep_cuda PROPERTY CUDA_COMPILER_LAUNCHER
    ${PROJECT_SOURCE_DIR}/cmake/keep-ptxas-report ${CMAKE_CUDA_COMPILER_LAUNCHER})
  target_link_libraries(latentsweep_cuda_runtime PUBLIC CUDA::cudart_static CUDA::cublas CUDA::cusolver)
  # Loading cuBLAS and cuSOLVER costs about 180 MB. With the driver as a dependency, a machine that
  # has none refuses the plug-in before paying that.
  if(TARGET CUDA::cuda_driver)
    target_link_options(latentsweep_cuda PRIVATE
      "LINKER:--push-state,--no-as-needed,$<TARGET_FILE:CUDA::cuda_driver>,--pop-state")
  endif()
endif()
