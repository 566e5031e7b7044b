# A study is one folder in the engine, one presenter and one line. These objects come before the
# host's archive, so their list of studies takes the place of its own.
add_library(ridge OBJECT ridge/ridge_study.cpp ridge_presenter.cpp studies.cpp)
target_link_libraries(ridge PUBLIC latentsweep_cli PRIVATE fmt::fmt)
target_compile_options(ridge PUBLIC -O0)

add_executable(latentsweep_with_ridge ${PROJECT_SOURCE_DIR}/host/main.cpp)
target_link_libraries(latentsweep_with_ridge PRIVATE ridge)

latentsweep_add_tests(third_study_tests SOURCES ridge_test.cpp LIBRARIES ridge nlohmann_json::nlohmann_json)
target_compile_definitions(third_study_tests PRIVATE
  LATENTSWEEP_PROGRAM="$<TARGET_FILE:latentsweep_with_ridge>")
add_dependencies(third_study_tests latentsweep_with_ridge)
set_target_properties(ridge PROPERTIES UNITY_BUILD ${LATENTSWEEP_UNITY})
