# A test for each file, so that they run side by side.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME Python.${name} COMMAND ${Python_EXECUTABLE} -m pytest --quiet ${file})
  set_tests_properties(Python.${name} PROPERTIES
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;MPLBACKEND=agg")
endforeach()
# pytest's status where a whole file skips, as these do without the samples or PyTorch.
set_tests_properties(Python.test_released Python.test_torch PROPERTIES SKIP_RETURN_CODE 5)
