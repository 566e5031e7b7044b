add_library(latentsweep_text STATIC)
latentsweep_add_folders(latentsweep_text .)
target_include_directories(latentsweep_text SYSTEM PRIVATE ${BOOST_MATH_INCLUDE_DIR})
target_include_directories(latentsweep_text PUBLIC ${PROJECT_SOURCE_DIR}/host/include)
target_link_libraries(latentsweep_text
  PUBLIC latentsweep_common PRIVATE FastFloat::fast_float fmt::fmt)
# Every cell of the input passes through here.
target_compile_options(latentsweep_text PRIVATE $<$<CONFIG:Release>:-O2>)
