add_library(latentsweep_api STATIC)
latentsweep_add_folders(latentsweep_api .)
target_include_directories(latentsweep_api PUBLIC ${PROJECT_SOURCE_DIR}/host/include)
set_target_properties(latentsweep_api PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_link_libraries(latentsweep_api PRIVATE latentsweep_host latentsweep_host_flags)
# A call of a kernel checks and copies every number that goes in or comes out.
set_source_files_properties(kernels.cpp kernel_call.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "$<$<CONFIG:Release>:-O2;$<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>>")

# What users link. It exports what the headers mark LATENTSWEEP_API: the first option hides the
# archives beneath, and the second the standard library's templates.
add_library(latentsweep_library SHARED $<TARGET_OBJECTS:latentsweep_api>)
add_library(latentsweep::latentsweep ALIAS latentsweep_library)
target_link_options(latentsweep_library PRIVATE
  LINKER:--exclude-libs,ALL
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:-z,defs)
target_link_libraries(latentsweep_library PRIVATE latentsweep_api)
target_include_directories(latentsweep_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/host/include>)
target_compile_features(latentsweep_library INTERFACE cxx_std_20)
set_target_properties(latentsweep_library PROPERTIES
  OUTPUT_NAME latentsweep
  EXPORT_NAME latentsweep
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(TARGET latentsweep_cuda)
  add_dependencies(latentsweep_library latentsweep_cuda)
endif()
