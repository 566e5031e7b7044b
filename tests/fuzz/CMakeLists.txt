set(targets arff delimited npy zip)
set(host ${PROJECT_SOURCE_DIR}/host)

if(NOT LATENTSWEEP_FUZZ)
  # Never built, but listed for clang-tidy.
  list(TRANSFORM targets APPEND _fuzzer.cpp)
  add_library(fuzzers_to_lint OBJECT EXCLUDE_FROM_ALL harness.cpp ${targets})
  target_include_directories(fuzzers_to_lint PRIVATE ${host}/include)
  target_link_libraries(fuzzers_to_lint PRIVATE latentsweep_common ZLIB::ZLIB)
  return()
endif()

# What reads a study's input, without the rest of the host and the engine.
add_library(fuzzed_readers STATIC)
latentsweep_add_folders(fuzzed_readers
  ${host}/input ${host}/input/formats ${host}/input/matrices ${host}/input/screening ${host}/text)
target_include_directories(fuzzed_readers PUBLIC ${host}/include)
target_include_directories(fuzzed_readers SYSTEM PRIVATE
  ${BOOST_MATH_INCLUDE_DIR} ${LIBZIP_INCLUDE_DIR} ${HDF5_INCLUDE_DIR})
target_compile_options(fuzzed_readers
  PUBLIC -O1 -g1 -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined -fno-sanitize-recover=all
  PRIVATE -fsanitize=fuzzer-no-link)
target_link_libraries(fuzzed_readers
  PUBLIC latentsweep_common ZLIB::ZLIB
  PRIVATE latentsweep_cancellation EXPAT::EXPAT FastFloat::fast_float fmt::fmt ${LIBZIP_LIBRARY} ${HDF5_LIBRARY})

add_library(fuzz_harness OBJECT harness.cpp)
target_link_libraries(fuzz_harness PUBLIC fuzzed_readers)
foreach(target IN LISTS targets)
  add_executable(${target}_fuzzer ${target}_fuzzer.cpp)
  target_link_libraries(${target}_fuzzer PRIVATE fuzz_harness)
  target_link_options(${target}_fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
endforeach()
