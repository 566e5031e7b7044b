# Instruments the host, with the program and tests that link it. The arithmetic of the engine and the
# CPU kernels stays as it is, so ccache has it from the emulated preset. Unoptimised code compiles in
# two thirds of the time that -O1 takes.
set(flags -fsanitize=${LATENTSWEEP_SANITIZE} -fno-sanitize-recover=all -O0 -g1 -D_GLIBCXX_ASSERTIONS)
target_compile_options(latentsweep_host PUBLIC ${flags})
target_compile_options(latentsweep_input PRIVATE ${flags})
target_compile_options(latentsweep_kernel_checks PRIVATE ${flags})
target_compile_options(latentsweep_text PRIVATE ${flags})
target_link_options(latentsweep_common INTERFACE -fsanitize=${LATENTSWEEP_SANITIZE})

if(LATENTSWEEP_SANITIZE STREQUAL "thread")
  # These hand work to TBB, or hold what concurrent trials share.
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/engine/numerics/parallel.cpp
                      ${PROJECT_SOURCE_DIR}/engine/width/baselines.cpp
                      ${PROJECT_SOURCE_DIR}/kernels/cpu/threads.cpp
                      ${PROJECT_SOURCE_DIR}/kernels/cpu/timer.cpp
    TARGET_DIRECTORY latentsweep_engine latentsweep_kernels
    APPEND PROPERTY COMPILE_OPTIONS -fsanitize=thread -g1)

  add_library(latentsweep_tbb_order STATIC tbb_order.cpp)
  target_compile_options(latentsweep_tbb_order PRIVATE ${flags})
  target_link_libraries(latentsweep_tbb_order PRIVATE latentsweep_common TBB::tbb)
  set(allocate 8allocateERPNS0_2d117small_object_poolEm)
  set(deallocate 10deallocateERNS0_2d117small_object_poolEPvm)
  foreach(symbol IN ITEMS
      5spawnERNS0_2d14taskERNS2_18task_group_contextE
      4waitERNS0_2d112wait_contextERNS2_18task_group_contextE
      16execute_and_waitERNS0_2d14taskERNS2_18task_group_contextERNS2_12wait_contextES6_
      ${allocate} ${allocate}RKNS2_14execution_dataE
      ${deallocate} ${deallocate}RKNS2_14execution_dataE)
    target_link_options(latentsweep_tbb_order INTERFACE LINKER:--wrap=_ZN3tbb6detail2r1${symbol})
  endforeach()
  target_link_libraries(latentsweep_kernels PUBLIC latentsweep_tbb_order)

  target_sources(latentsweep PRIVATE signal_relay.cpp)
  target_link_options(latentsweep PRIVATE LINKER:--wrap=sigaction)
endif()

latentsweep_add_tests(host_fault_tests SOURCES host_faults_test.cpp LIBRARIES latentsweep_host TBB::tbb)

add_custom_target(sanitized_tests)
add_dependencies(sanitized_tests fault_tests host_fault_tests host_tests program_tests)
