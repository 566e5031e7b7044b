# From files to a study's table. Apart, so that the fuzzers build it without the engine.
add_library(latentsweep_input STATIC)
latentsweep_add_folders(latentsweep_input . formats matrices screening)
target_link_libraries(latentsweep_input
  PUBLIC latentsweep_common
  PRIVATE latentsweep_cancellation latentsweep_text FastFloat::fast_float fmt::fmt ZLIB::ZLIB
          EXPAT::EXPAT ${LIBZIP_LIBRARY} ${HDF5_LIBRARY})
target_include_directories(latentsweep_input PUBLIC ${PROJECT_SOURCE_DIR}/host/include)
target_include_directories(latentsweep_input SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIR} ${HDF5_INCLUDE_DIR})
# Every byte of the input passes through here.
target_compile_options(latentsweep_input PRIVATE
  "$<$<CONFIG:Release>:-O2;-ftree-vectorize;-fno-semantic-interposition>")
