add_subdirectory(text)
add_subdirectory(input)

# What every part below links. None of it is arithmetic, and -Og compiles in half the time of -O2.
add_library(latentsweep_host_flags INTERFACE)
target_include_directories(latentsweep_host_flags SYSTEM INTERFACE ${LIBZIP_INCLUDE_DIR})
target_compile_definitions(latentsweep_host_flags INTERFACE LATENTSWEEP_VERSION="${PROJECT_VERSION}")
target_compile_options(latentsweep_host_flags INTERFACE $<$<CONFIG:Release>:-Og>)
target_link_libraries(latentsweep_host_flags INTERFACE fmt::fmt nlohmann_json::nlohmann_json TBB::tbb)

# The list of studies is alone in the archive, so that a program can define its own in its place.
add_library(latentsweep_host STATIC this_build.cpp)
latentsweep_add_folders(latentsweep_host options store report report/* sweep)
set_source_files_properties(report/studies.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(latentsweep_host
  PUBLIC latentsweep_engine latentsweep_input latentsweep_text
  PRIVATE latentsweep_host_flags ${LIBZIP_LIBRARY} tomlplusplus::tomlplusplus)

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

add_library(latentsweep_cli STATIC)
latentsweep_add_folders(latentsweep_cli cli cli/slurm)

target_compile_definitions(latentsweep_cli PRIVATE
  LATENTSWEEP_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
  LATENTSWEEP_BUILD_TYPE="${CMAKE_BUILD_TYPE}")
target_link_libraries(latentsweep_cli
  PUBLIC latentsweep_api latentsweep_host latentsweep_kernel_checks
  PRIVATE latentsweep_host_flags CLI11::CLI11)

add_executable(latentsweep main.cpp)
target_link_libraries(latentsweep PRIVATE latentsweep_cli)
# The program loads the CUDA plug-in at run time, so building one should build the other.
if(TARGET latentsweep_cuda)
  add_dependencies(latentsweep latentsweep_cuda)
endif()
