# Parsing headers and instantiating templates is most of the time that a source takes, so many are
# compiled as one unit. The names that its files keep to themselves must therefore differ.
option(LATENTSWEEP_UNITY "Compile sources together, in a few large units" ON)

# Adds the .cpp files of these folders to the target, as one unit. A file with options of its own is
# compiled alone.
function(latentsweep_add_folders target)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  string(MAKE_C_IDENTIFIER ${ARGV1} group)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${LATENTSWEEP_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# GCC collects its garbage from 128 MB on, which takes a fifth of the time of so large a unit.
target_compile_options(latentsweep_common INTERFACE
  $<$<AND:$<CONFIG:Release>,$<COMPILE_LANG_AND_ID:CXX,GNU>>:--param=ggc-min-heapsize=700000>)
