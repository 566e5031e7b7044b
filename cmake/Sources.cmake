# Parsing headers is most of the time that a source takes, so a folder is compiled as one unit. The
# names that its files keep to themselves must therefore differ.
option(LATENTSWEEP_UNITY "Compile each folder's sources together" ON)

# Adds every .cpp file of each folder to the target. One with options of its own is compiled alone.
function(latentsweep_add_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${LATENTSWEEP_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
    target_sources(${target} PRIVATE ${sources})
  endforeach()
endfunction()
