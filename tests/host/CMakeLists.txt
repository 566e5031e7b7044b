add_subdirectory(api)

# Each of these lists compiles as one unit, so the names that its files keep to themselves differ.
set(sweeps binding_test.cpp limits_test.cpp made_up_studies.cpp migration_test.cpp options_test.cpp
  scheduler_test.cpp store_test.cpp sweep_test.cpp)
set(results large_results_test.cpp report_test.cpp result_tables_test.cpp selftest_and_bench_test.cpp)
set(cards devices_test.cpp visible_cards_test.cpp)
set(program program_test.cpp submit_test.cpp)
foreach(group IN ITEMS sweeps results cards program)
  set_source_files_properties(${${group}} PROPERTIES UNITY_GROUP ${group})
endforeach()

latentsweep_add_tests(host_tests
  SOURCES binary_formats_test.cpp dialects_test.cpp formats_test.cpp input_test.cpp ${sweeps} ${results}
  LIBRARIES latentsweep_cli nlohmann_json::nlohmann_json TBB::tbb)
if(TARGET latentsweep_emulator)
  target_sources(host_tests PRIVATE ${cards})
  target_link_libraries(host_tests PRIVATE latentsweep_emulator)
  add_dependencies(host_tests latentsweep_cuda)
endif()

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
add_test(NAME GetData COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/get_data_test.py)
set(python_with_packages $<IF:$<BOOL:${LATENTSWEEP_PYTHON}>,${Python_EXECUTABLE},${Python3_EXECUTABLE}>)
add_test(NAME SavedByPeers COMMAND ${python_with_packages}
  ${CMAKE_CURRENT_SOURCE_DIR}/saved_by_peers_test.py $<TARGET_FILE:latentsweep>)
add_test(NAME Browser COMMAND ${python_with_packages}
  ${CMAKE_CURRENT_SOURCE_DIR}/browser_test.py $<TARGET_FILE:latentsweep>)
set_tests_properties(Browser SavedByPeers PROPERTIES SKIP_RETURN_CODE 77)
foreach(suite Resuming Kills Faults SlowKills)
  add_test(NAME ${suite} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/long_runs_test.py
    $<TARGET_FILE:latentsweep> ${suite})
endforeach()
foreach(suite SharedFiles SavedAgain)
  add_test(NAME Reading.${suite} COMMAND Python3::Interpreter
    ${CMAKE_CURRENT_SOURCE_DIR}/reading_test.py $<TARGET_FILE:latentsweep> ${suite})
endforeach()
set_tests_properties(Reading.SharedFiles PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME Writing COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/writing_test.py
  $<TARGET_FILE:latentsweep>)

latentsweep_add_tests(program_tests SOURCES ${program} LIBRARIES latentsweep_cli)
target_compile_definitions(program_tests PRIVATE
  LATENTSWEEP_PROGRAM="$<TARGET_FILE:latentsweep>"
  LATENTSWEEP_EMULATED=$<AND:$<TARGET_EXISTS:latentsweep_cuda>,$<STREQUAL:${LATENTSWEEP_CUDA},emulated>>)
add_dependencies(program_tests latentsweep)
if(TARGET latentsweep_cuda)
  add_dependencies(program_tests latentsweep_cuda)
endif()

# These compute nothing themselves, and compile in two thirds of the time.
foreach(tests IN ITEMS api_tests host_tests program_tests)
  target_compile_options(${tests} PRIVATE -O0)
  set_target_properties(${tests} PROPERTIES UNITY_BUILD ${LATENTSWEEP_UNITY} UNITY_BUILD_MODE GROUP)
endforeach()
