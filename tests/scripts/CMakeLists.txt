find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_test(NAME Layers COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/layers_test.py)
add_test(NAME GpuCheck COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/gpu_check_test.py)

if(CUDAToolkit_NVCC_EXECUTABLE AND TARGET latentsweep_cuda)
  add_test(NAME KernelTable COMMAND Python3::Interpreter
    ${CMAKE_CURRENT_SOURCE_DIR}/kernel_table_test.py ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
