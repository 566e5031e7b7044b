# From files to a study's table. Apart, so that the fuzzers build them without the engine.
file(GLOB sources CONFIGURE_DEPENDS *.cpp formats/*.cpp)
add_library(latentsweep_input STATIC ${sources})
target_link_libraries(latentsweep_input
  PUBLIC latentsweep_common
  PRIVATE latentsweep_cancellation latentsweep_text FastFloat::fast_float fmt::fmt ZLIB::ZLIB
          EXPAT::EXPAT nlohmann_json::nlohmann_json ${LIBZIP_LIBRARY})
target_include_directories(latentsweep_input PUBLIC ${PROJECT_SOURCE_DIR}/host/include)
target_include_directories(latentsweep_input SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIR})
# Every byte of the input passes through here.
target_compile_options(latentsweep_input PRIVATE $<$<CONFIG:Release>:-O2>)
set_property(SOURCE formats/text.cpp PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
