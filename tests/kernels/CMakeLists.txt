latentsweep_add_tests(kernel_tests
  SOURCES backends.cpp contrastive_test.cpp forward_test.cpp golden_test.cpp gplvm_test.cpp
          interruption_test.cpp lbfgs_test.cpp mixture_test.cpp placement_test.cpp
          probes_test.cpp timer_test.cpp
  LIBRARIES latentsweep_kernels nlohmann_json::nlohmann_json TBB::tbb)
if(TARGET latentsweep_cuda)
  add_dependencies(kernel_tests latentsweep_cuda)
endif()
