add_subdirectory(text)
add_subdirectory(input)

add_library(latentsweep_host STATIC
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
  input/screening/account.cpp
  input/screening/codes.cpp
  input/screening/screening.cpp
  store/archive.cpp
  store/checkpoints.cpp
  store/data.cpp
  store/heartbeat.cpp
  store/model.cpp
  store/plan.cpp
  store/recipe_json.cpp
  store/segment.cpp
  store/store.cpp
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
# These pass over every cell.
set_property(SOURCE input/screening/account.cpp input/screening/codes.cpp input/screening/screening.cpp
  PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
# Nothing else here is arithmetic, and this compiles much faster than the release level.
target_compile_options(latentsweep_host PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(latentsweep_host
  PUBLIC latentsweep_common latentsweep_engine latentsweep_input latentsweep_kernels
  PRIVATE FastFloat::fast_float fmt::fmt ${LIBZIP_LIBRARY}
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

add_library(latentsweep_cli STATIC
  cli/arguments.cpp
  cli/bench_command.cpp
  cli/commands.cpp
  cli/completion.cpp
  cli/help.cpp
  cli/inspect.cpp
  cli/progress.cpp
  cli/selftest_command.cpp
  cli/slurm/jobs.cpp
  cli/slurm/options.cpp
  cli/slurm/sbatch.cpp
  cli/submit_command.cpp)
target_compile_definitions(latentsweep_cli PRIVATE LATENTSWEEP_VERSION="${PROJECT_VERSION}"
  LATENTSWEEP_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
  LATENTSWEEP_BUILD_TYPE="${CMAKE_BUILD_TYPE}")
target_compile_options(latentsweep_cli PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(latentsweep_cli
  PUBLIC latentsweep_api latentsweep_host latentsweep_kernel_checks
  PRIVATE CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json TBB::tbb)

add_executable(latentsweep cli/main.cpp cli/program.cpp cli/sweep_commands.cpp)
target_compile_options(latentsweep PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(latentsweep PRIVATE latentsweep_cli fmt::fmt)
# The program loads the CUDA plug-in at run time, so building one should build the other.
if(TARGET latentsweep_cuda)
  add_dependencies(latentsweep latentsweep_cuda)
endif()
