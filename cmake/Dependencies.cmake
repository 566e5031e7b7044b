# Finds the libraries, and names one command that gets all that are missing. scripts/setup.sh
# installs the same packages.
find_package(Threads REQUIRED)
# Last of all, since an active environment may be there for Python alone.
list(APPEND CMAKE_SYSTEM_PREFIX_PATH $ENV{CONDA_PREFIX})

set(missing_from_apt)
set(missing_from_conda)
macro(latentsweep_expect found apt_name conda_name)
  if(NOT ${found})
    list(APPEND missing_from_apt ${apt_name})
    list(APPEND missing_from_conda ${conda_name})
  endif()
endmacro()
macro(latentsweep_find package apt_name conda_name)
  find_package(${package} ${ARGN} QUIET CONFIG)
  latentsweep_expect(${package}_FOUND ${apt_name} ${conda_name})
endmacro()

latentsweep_find(CLI11 libcli11-dev cli11)
latentsweep_find(Eigen3 libeigen3-dev eigen=3)
latentsweep_find(FastFloat libfast-float-dev fast_float)
latentsweep_find(fmt libfmt-dev fmt)
latentsweep_find(hwy libhwy-dev libhwy 1.0)
latentsweep_find(nanoflann libnanoflann-dev nanoflann)
latentsweep_find(nlohmann_json nlohmann-json3-dev nlohmann_json)
latentsweep_find(TBB libtbb-dev tbb-devel)
latentsweep_find(tomlplusplus libtomlplusplus-dev tomlplusplus)

# Boost.Math is headers alone, which some distributions ship without a CMake package.
find_path(BOOST_MATH_INCLUDE_DIR boost/math/distributions/students_t.hpp)
latentsweep_expect(BOOST_MATH_INCLUDE_DIR libboost-math-dev libboost-headers)

# Debian's CMake package for libzip fails unless its command-line tools are installed too.
find_path(LIBZIP_INCLUDE_DIR zip.h)
find_library(LIBZIP_LIBRARY zip)
latentsweep_expect(LIBZIP_INCLUDE_DIR libzip-dev libzip)
latentsweep_expect(LIBZIP_LIBRARY libzip-dev libzip)

# Debian has no CMake package for HDF5, and CMake's own module needs a C compiler.
find_path(HDF5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial)
find_library(HDF5_LIBRARY NAMES hdf5_serial hdf5)
latentsweep_expect(HDF5_INCLUDE_DIR libhdf5-dev hdf5)
latentsweep_expect(HDF5_LIBRARY libhdf5-dev hdf5)

find_package(ZLIB QUIET)
latentsweep_expect(ZLIB_FOUND zlib1g-dev zlib)
find_package(EXPAT QUIET)
latentsweep_expect(EXPAT_FOUND libexpat1-dev expat)

if(LATENTSWEEP_PYTHON)
  find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
  latentsweep_expect(Python_FOUND python3-dev python)
endif()

if(missing_from_apt)
  list(REMOVE_DUPLICATES missing_from_apt)
  list(REMOVE_DUPLICATES missing_from_conda)
  list(JOIN missing_from_apt " " missing_from_apt)
  list(JOIN missing_from_conda " " missing_from_conda)
  message(FATAL_ERROR "Libraries are missing. Get them with\n"
    "  sudo apt install ${missing_from_apt}\n"
    "or, without root, in an active conda environment:\n"
    "  conda install -c conda-forge gxx=12 ${missing_from_conda}\n")
endif()
