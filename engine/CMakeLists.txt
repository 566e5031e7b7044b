file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(latentsweep_engine STATIC ${sources})
target_include_directories(latentsweep_engine SYSTEM PRIVATE ${BOOST_MATH_INCLUDE_DIR})
target_compile_definitions(latentsweep_engine PRIVATE EIGEN_DONT_PARALLELIZE)
target_link_libraries(latentsweep_engine
  PUBLIC latentsweep_common latentsweep_kernels
  PRIVATE Eigen3::Eigen fmt::fmt nanoflann::nanoflann TBB::tbb Threads::Threads)
