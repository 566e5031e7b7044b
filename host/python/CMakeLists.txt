execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind QUIET CONFIG)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "nanobind is missing. Get it with\n  ${Python_EXECUTABLE} -m pip install nanobind")
endif()

nanobind_add_module(latentsweep_python NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE)
latentsweep_add_folders(latentsweep_python .)
target_link_libraries(latentsweep_python PRIVATE latentsweep_api latentsweep_common)
target_link_options(latentsweep_python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_options(latentsweep_python PRIVATE $<$<CONFIG:Release>:-O1>)
# Keeps clang-tidy to our own sources.
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# With PYTHONPATH=BUILD/python, the package imports from the build tree.
set(package ${PROJECT_BINARY_DIR}/python/latentsweep)
set_target_properties(latentsweep_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS latentsweep/*.py latentsweep/*.pyi latentsweep/py.typed)
file(GLOB old_links ${package}/*.py)
file(REMOVE ${package}/py.typed ${old_links})
file(MAKE_DIRECTORY ${package})
foreach(file IN LISTS sources ITEMS ${PROJECT_BINARY_DIR}/liblatentsweep_cuda.so)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
if(TARGET latentsweep_cuda)
  add_dependencies(latentsweep_python latentsweep_cuda)
endif()
