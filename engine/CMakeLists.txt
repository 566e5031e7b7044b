add_library(latentsweep_engine STATIC)
file(GLOB folders LIST_DIRECTORIES ON RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *)
latentsweep_add_folders(latentsweep_engine ${folders})
# Eigen's other user. In one unit, the products and factorisations that both need compile once.
set_source_files_properties(noise/frozen_model.cpp PROPERTIES UNITY_GROUP numerics)
target_include_directories(latentsweep_engine SYSTEM PRIVATE ${BOOST_MATH_INCLUDE_DIR})
target_compile_definitions(latentsweep_engine PRIVATE EIGEN_DONT_PARALLELIZE)
target_link_libraries(latentsweep_engine
  PUBLIC latentsweep_common latentsweep_kernels
  PRIVATE Eigen3::Eigen  nanoflann::nanoflann TBB::tbb)
