# Each ```cpp or ```python block of the library's page is a test, named by its language and number.
# The shell blocks, the links, the options page and completion have their tests at the end.

# Writes each block of a page to a file, and lists the files.
function(latentsweep_extract_examples name language suffix result)
  set(page ${PROJECT_SOURCE_DIR}/docs/${name}.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
  file(READ ${page} text)
  set(files)
  set(number 0)
  while(text MATCHES "\n```${language}\n(.*)")
    set(text "${CMAKE_MATCH_1}")
    string(FIND "${text}" "\n```" end)
    string(SUBSTRING "${text}" 0 ${end} example)
    math(EXPR number "${number} + 1")
    set(file ${CMAKE_CURRENT_BINARY_DIR}/${name}_${language}_${number}.${suffix})
    # Rewriting an unchanged example would compile it again.
    file(WRITE ${file}.new "${example}\n")
    file(COPY_FILE ${file}.new ${file} ONLY_IF_DIFFERENT)
    list(APPEND files ${file})
  endwhile()
  if(NOT files)
    add_test(NAME Docs.${name}_has_${language}_examples COMMAND false)
  endif()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

set(in_empty_folder ${CMAKE_CURRENT_SOURCE_DIR}/in_empty_folder.sh)

latentsweep_extract_examples(library cpp cpp examples)
latentsweep_extract_examples(tutorial-library cpp cpp tutorial)
foreach(example IN LISTS examples tutorial)
  cmake_path(GET example STEM name)
  add_executable(${name} ${example})
  target_link_libraries(${name} PRIVATE latentsweep::latentsweep latentsweep_common)
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES
    EXPORT_COMPILE_COMMANDS OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(example IN_LIST examples)
    add_test(NAME Docs.${name} COMMAND ${in_empty_folder} $<TARGET_FILE:${name}>)
  endif()
endforeach()

if(LATENTSWEEP_PYTHON)
  latentsweep_extract_examples(library python py examples)
  foreach(example IN LISTS examples)
    cmake_path(GET example STEM name)
    add_test(NAME Docs.${name} COMMAND ${in_empty_folder} ${Python_EXECUTABLE} ${example})
    set_tests_properties(Docs.${name} PROPERTIES
      ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;MPLBACKEND=agg")
  endforeach()
endif()

foreach(name options_page option_types)
  add_executable(print_${name} ${name}.cpp)
  target_link_libraries(print_${name} PRIVATE latentsweep_cli fmt::fmt)
  target_compile_options(print_${name} PRIVATE -O0)
endforeach()
set(keep ${CMAKE_CURRENT_SOURCE_DIR}/options_page.sh)
set(page $<TARGET_FILE:print_options_page> ${PROJECT_SOURCE_DIR}/docs/options.md)
set(types $<TARGET_FILE:print_option_types>
  ${PROJECT_SOURCE_DIR}/host/python/latentsweep/_option_types.py)
add_custom_target(options_page COMMAND ${keep} write ${page} COMMAND ${keep} write ${types})
add_test(NAME Docs.OptionsPage COMMAND ${keep} compare ${page})
add_test(NAME Docs.OptionTypes COMMAND ${keep} compare ${types})

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
set(python Python3::Interpreter -B)
add_test(NAME Docs.Links COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/links_test.py)
if(LATENTSWEEP_PYTHON)  # which has what writes their files
  foreach(suite Commands SlowCommands)
    add_test(NAME ${suite}OfTheDocs COMMAND ${Python_EXECUTABLE} -B
      ${CMAKE_CURRENT_SOURCE_DIR}/commands_test.py $<TARGET_FILE:latentsweep> ${suite})
    set_tests_properties(${suite}OfTheDocs PROPERTIES
      ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/python)
  endforeach()
  foreach(tutorial depth width library)
    add_test(NAME Tutorial.${tutorial} COMMAND ${Python_EXECUTABLE} -B
      ${CMAKE_CURRENT_SOURCE_DIR}/tutorials_test.py ${tutorial} $<TARGET_FILE:latentsweep>
      $<TARGET_FILE:tutorial-library_cpp_1>)
    set_tests_properties(Tutorial.${tutorial} PROPERTIES
      ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python SKIP_RETURN_CODE 77)
  endforeach()
endif()
foreach(shell Bash Zsh Fish)
  add_test(NAME Completion.${shell}
    COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/completion_test.py $<TARGET_FILE:latentsweep> ${shell})
  set_tests_properties(Completion.${shell} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
