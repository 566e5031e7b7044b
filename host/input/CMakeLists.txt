# From files to a study's table. Apart, so that the fuzzers build them without the engine.
add_library(latentsweep_input STATIC
  column_roles.cpp
  columns.cpp
  dataset.cpp
  decimal_mark.cpp
  first_row.cpp
  formats/arff.cpp
  formats/arff_words.cpp
  formats/date_styles.cpp
  formats/dates.cpp
  formats/delimited.cpp
  formats/foreign.cpp
  formats/gzip.cpp
  formats/merged_cells.cpp
  formats/npy.cpp
  formats/npy_header.cpp
  formats/npz.cpp
  formats/open.cpp
  formats/separator.cpp
  formats/sheet_option.cpp
  formats/splitter.cpp
  formats/stored_file.cpp
  formats/text.cpp
  formats/workbook.cpp
  formats/worksheet.cpp
  formats/xlsx.cpp
  formats/xml_reader.cpp
  formats/zip_archive.cpp
  long_form.cpp
  memory_table.cpp
  outline.cpp
  sample.cpp
  scan.cpp
  second_file.cpp
  sheet.cpp
  table_checks.cpp
  table_reader.cpp
  table_rows.cpp
  tally.cpp
  text_column.cpp)
target_link_libraries(latentsweep_input
  PUBLIC latentsweep_common
  PRIVATE latentsweep_cancellation latentsweep_text FastFloat::fast_float fmt::fmt ZLIB::ZLIB
          EXPAT::EXPAT nlohmann_json::nlohmann_json ${LIBZIP_LIBRARY})
target_include_directories(latentsweep_input PUBLIC ${PROJECT_SOURCE_DIR}/host/include)
target_include_directories(latentsweep_input SYSTEM PRIVATE ${LIBZIP_INCLUDE_DIR})
# Every byte of the input passes through here.
target_compile_options(latentsweep_input PRIVATE $<$<CONFIG:Release>:-O2>)
set_property(SOURCE formats/text.cpp PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
