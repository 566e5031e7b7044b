add_library(latentsweep_engine STATIC)
file(GLOB folders LIST_DIRECTORIES ON RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *)
foreach(folder IN LISTS folders)
  latentsweep_add_folders(latentsweep_engine ${folder})
endforeach()
# Eigen's users are one unit, and Boost.Math's another: together they take twice as long to compile.
set_source_files_properties(noise/frozen_model.cpp numerics/linear_algebra.cpp
  PROPERTIES UNITY_GROUP eigen)
set_source_files_properties(numerics/statistics.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
# Of what -O3 adds, only vectorised loops pay here.
target_compile_options(latentsweep_engine PRIVATE
  "$<$<CONFIG:Release>:-O2;$<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>>")
target_include_directories(latentsweep_engine SYSTEM PRIVATE ${BOOST_MATH_INCLUDE_DIR})
target_compile_definitions(latentsweep_engine PRIVATE EIGEN_DONT_PARALLELIZE)
target_link_libraries(latentsweep_engine
  PUBLIC latentsweep_common latentsweep_kernels
  PRIVATE Eigen3::Eigen nanoflann::nanoflann TBB::tbb)
