latentsweep_add_tests(engine_tests SOURCES ../kernels/backends.cpp LIBRARIES latentsweep_host TBB::tbb)
latentsweep_add_folders(engine_tests .)
# What they run is optimised in the libraries, so this costs them little time.
target_compile_options(engine_tests PRIVATE -O0)
if(TARGET latentsweep_cuda)
  add_dependencies(engine_tests latentsweep_cuda)
endif()
