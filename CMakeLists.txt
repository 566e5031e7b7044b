cmake_minimum_required(VERSION 3.22)
project(latentsweep VERSION 0.1.0 LANGUAGES CXX)

set(LATENTSWEEP_CUDA "auto" CACHE STRING
    "The CUDA back end: auto (where nvcc is found), off, or emulated (for tests)")
set(LATENTSWEEP_SANITIZE "" CACHE STRING "What -fsanitize checks in the host and the emulated back end")
option(LATENTSWEEP_FUZZ "Build the fuzzers, with clang" OFF)
option(LATENTSWEEP_PYTHON "Build the Python module" OFF)
option(LATENTSWEEP_TESTS "Build the tests" OFF)
option(LATENTSWEEP_WERROR "Treat warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Sources.cmake)

add_subdirectory(kernels)
add_subdirectory(bench/kernels)
add_subdirectory(engine)
add_subdirectory(host)
include(cmake/Install.cmake)

if(LATENTSWEEP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(LATENTSWEEP_TESTS OR LATENTSWEEP_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
