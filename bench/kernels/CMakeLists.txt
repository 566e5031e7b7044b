add_library(latentsweep_kernel_checks STATIC)
latentsweep_add_folders(latentsweep_kernel_checks .)
# What is timed lies in the back ends.
target_compile_options(latentsweep_kernel_checks PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(latentsweep_kernel_checks PUBLIC latentsweep_reference PRIVATE fmt::fmt)
