find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(nlohmann_json REQUIRED)
include(GoogleTest)

# One GoogleTest program: latentsweep_add_tests(NAME SOURCES ... LIBRARIES ...).
# Tests whose suite name starts with "Slow" run only under `./check --full`.
function(latentsweep_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE
    latentsweep_common ${arg_LIBRARIES} GTest::gmock GTest::gtest_main rapidcheck)
  target_compile_definitions(${name} PRIVATE LATENTSWEEP_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Tests spend their time in the libraries under test, and compile much faster this way.
  target_compile_options(${name} PRIVATE -O1)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endfunction()

add_subdirectory(emulator)
add_subdirectory(kernels)
add_subdirectory(engine)
add_subdirectory(host)
add_subdirectory(third_study)
add_subdirectory(docs)
add_subdirectory(package)
if(LATENTSWEEP_PYTHON)
  add_subdirectory(python)
endif()
add_subdirectory(scripts)
if(LATENTSWEEP_SANITIZE)
  add_subdirectory(sanitizers)
endif()
