file(GLOB sources CONFIGURE_DEPENDS *.cpp core/*.cpp noise/*.cpp width/*.cpp)
add_library(latentsweep_engine STATIC ${sources})
latentsweep_add_folders(latentsweep_engine numerics)
# Eigen's other user. In one unit, the products and factorisations that both need compile once.
set_source_files_properties(noise/frozen_model.cpp PROPERTIES UNITY_GROUP numerics)
target_include_directories(latentsweep_engine SYSTEM PRIVATE ${BOOST_MATH_INCLUDE_DIR})
target_compile_definitions(latentsweep_engine PRIVATE EIGEN_DONT_PARALLELIZE)
target_link_libraries(latentsweep_engine
  PUBLIC latentsweep_common latentsweep_kernels
  PRIVATE Eigen3::Eigen fmt::fmt nanoflann::nanoflann TBB::tbb)
