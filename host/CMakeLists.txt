add_subdirectory(text)
add_subdirectory(input)

# Apart, so that the sanitizers' builds can use the self-test's checks without the engine.
add_library(latentsweep_kernel_checks STATIC
  selftest/case_text.cpp selftest/kernel_checks.cpp selftest/steadiness.cpp)
target_compile_options(latentsweep_kernel_checks PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(latentsweep_kernel_checks PUBLIC latentsweep_text PRIVATE fmt::fmt)

add_library(latentsweep_host STATIC
  bench/bench.cpp
  bench/record.cpp
  bench/workloads.cpp
  cli/arguments.cpp
  cli/commands.cpp
  cli/completion.cpp
  cli/help.cpp
  cli/inspect.cpp
  cli/progress.cpp
  options/reading.cpp
  options/request.cpp
  options/spec.cpp
  options/spec_syntax.cpp
  options/table.cpp
  options/values.cpp
  report/axis.cpp
  report/csv_reader.cpp
  report/csv_writer.cpp
  report/curve_figure.cpp
  report/figures.cpp
  report/files.cpp
  report/page.cpp
  report/plot.cpp
  report/shades.cpp
  report/statistics.cpp
  report/svg.cpp
  report/tables.cpp
  selftest/device_checks.cpp
  selftest/selftest.cpp
  selftest/sweep_check.cpp
  cli/slurm/jobs.cpp
  cli/slurm/options.cpp
  cli/slurm/process.cpp
  cli/slurm/submit.cpp
  store/archive.cpp
  store/checkpoints.cpp
  store/data.cpp
  store/heartbeat.cpp
  store/model.cpp
  store/plan.cpp
  store/recipe_json.cpp
  store/segment.cpp
  store/store.cpp
  store/withdrawals.cpp
  store/written_studies.cpp
  sweep/beginnings.cpp
  sweep/estimate.cpp
  sweep/folder.cpp
  sweep/limits.cpp
  sweep/outputs.cpp
  sweep/machine.cpp
  sweep/prepare.cpp
  sweep/recorder.cpp
  sweep/remainder.cpp
  sweep/resources.cpp
  sweep/scheduler.cpp
  sweep/shares.cpp
  sweep/single_fit.cpp
  sweep/status.cpp
  sweep/stored_model.cpp
  sweep/summary.cpp
  sweep/sweep.cpp
  sweep/ticker.cpp
  sweep/transform.cpp
  this_build.cpp)
target_include_directories(latentsweep_host PUBLIC include)
target_include_directories(latentsweep_host SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIR})
target_compile_definitions(latentsweep_host PRIVATE LATENTSWEEP_VERSION="${PROJECT_VERSION}")
set_property(SOURCE bench/record.cpp PROPERTY COMPILE_DEFINITIONS
  LATENTSWEEP_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
  LATENTSWEEP_BUILD_TYPE="${CMAKE_BUILD_TYPE}")
# Nothing here is arithmetic, and this compiles much faster than the release level.
target_compile_options(latentsweep_host PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(latentsweep_host
  PUBLIC latentsweep_common latentsweep_engine latentsweep_input latentsweep_kernel_checks
         latentsweep_kernels
  PRIVATE CLI11::CLI11 FastFloat::fast_float fmt::fmt ${LIBZIP_LIBRARY}
          nlohmann_json::nlohmann_json TBB::tbb tomlplusplus::tomlplusplus)

# The store tells builds apart by the code that computes, which the program, the shared library and
# the Python module have in common.
set(computing latentsweep_engine latentsweep_kernels latentsweep_reference)
list(TRANSFORM computing REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
add_custom_command(OUTPUT this_build.cpp VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=this_build.cpp -DVERSION=${PROJECT_VERSION}
          "-DARCHIVES=${archives}" -P ${CMAKE_CURRENT_SOURCE_DIR}/store/this_build.cmake
  DEPENDS ${computing} store/this_build.cmake)

add_subdirectory(api)
if(LATENTSWEEP_PYTHON)
  add_subdirectory(python)
endif()

add_executable(latentsweep cli/main.cpp cli/program.cpp cli/submit_command.cpp cli/sweep_commands.cpp)
target_compile_options(latentsweep PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(latentsweep PRIVATE latentsweep_api latentsweep_host fmt::fmt)
# The program loads the CUDA plug-in at run time, so building one should build the other.
if(TARGET latentsweep_cuda)
  add_dependencies(latentsweep latentsweep_cuda)
endif()
