# Against the shared library, as a user links it.
latentsweep_add_tests(api_tests
  SOURCES
    answer_test.cpp
    generator_test.cpp
    kernels_test.cpp
    model_test.cpp
    sweep_test.cpp
    version_test.cpp
  LIBRARIES latentsweep::latentsweep nlohmann_json::nlohmann_json)
set_source_files_properties(answer_test.cpp sweep_test.cpp version_test.cpp PROPERTIES UNITY_GROUP sweeps)
target_compile_definitions(api_tests PRIVATE LATENTSWEEP_PROGRAM="$<TARGET_FILE:latentsweep>")
add_dependencies(api_tests latentsweep)
