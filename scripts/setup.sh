# shellcheck shell=bash
# What the scripts share: getting the tools and libraries, and building. They source this
# file in the checkout's root. Everything here talks on standard error.

readonly conda_prefix=$PWD/build/conda

# Each dependency is "its name for apt:its name on conda-forge". g++ 12 is the one that every CUDA 12
# and 13 accepts.
readonly product_dependencies=(
  g++:gxx=12 cmake:cmake ninja-build:ninja ccache:ccache libhwy-dev:libhwy libtbb-dev:tbb-devel
  libeigen3-dev:eigen=3 libcli11-dev:cli11 libtomlplusplus-dev:tomlplusplus libfmt-dev:fmt
  libfast-float-dev:fast_float libnanoflann-dev:nanoflann libboost-math-dev:libboost-headers
  nlohmann-json3-dev:nlohmann_json libzip-dev:libzip zlib1g-dev:zlib libexpat1-dev:expat
  libhdf5-dev:hdf5
)
# Debian 12's clang-format, since others format differently.
readonly check_dependencies=(
  curl:curl git:git libgtest-dev:gtest libgmock-dev:gmock
  librapidcheck-dev:rapidcheck libboost-context-dev:libboost-devel
  clang-format:clang-format=14 shellcheck:shellcheck
)
readonly python_dependency=python3-venv:python=3.12
readonly module_dependency=python3-dev:python=3.12
readonly pack_dependency=patchelf:patchelf

route= # apt or conda, once `provide` has chosen

say() { printf '%s\n' "$*" >&2; }

fail() {
  say "error: $1"
  say "  $2"
  exit 1
}

exists() { command -v "$1" >/dev/null; }

# Debian 12 and Ubuntu 24.04 are the first with all the libraries. Debian testing has no number.
distribution_suffices() (
  exists apt-get && [[ -r /etc/os-release ]] || exit 1
  # shellcheck source=/dev/null
  . /etc/os-release
  local version=${VERSION_ID:-99}
  case ${ID:-} in
    debian) ((${version%%.*} >= 12)) ;;
    ubuntu) ((${version%%.*} >= 24)) ;;
    *) exit 1 ;;
  esac
)

# Fails where packages are missing and we may not install them.
provide_with_apt() {
  local installed package missing=() as_root=()
  installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n')
  for package in "${@%%:*}"; do
    [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    if ! exists sudo || ! sudo -n true 2>/dev/null; then
      say "Without root, apt cannot install: ${missing[*]}"
      return 1
    fi
    as_root=(sudo -n)
  fi
  say "Installing with apt: ${missing[*]}"
  # One broken third-party source fails the update, though the packages may still install.
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
    --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" >&2 ||
    fail "apt could not install the packages." \
      "Mend apt, or set LATENTSWEEP_SETUP=conda to install inside the checkout."
}

# `type -P` passes over the shell functions that these tools define under their own names.
conda_manager() { type -P micromamba || type -P mamba || type -P conda; }

# install_from_conda PREFIX SPEC...
install_from_conda() {
  local prefix=$1 record=$1/installed-specs spec missing=() manager action=create
  shift
  for spec; do
    grep -qsxF "$spec" "$record" || missing+=("$spec")
  done
  if ((${#missing[@]} > 0)); then
    manager=$(conda_manager) ||
      fail "the libraries must come from conda-forge, and no micromamba, mamba or conda is on PATH." \
        "Install micromamba, one file that needs no root (on a cluster, try: module load miniforge)."
    # An environment without the record was interrupted while it was being made.
    if [[ -f $record ]]; then action=install; else rm -rf "$prefix"; fi
    say "Installing from conda-forge into $prefix: ${missing[*]}"
    "$manager" "$action" --yes --quiet --prefix "$prefix" --override-channels \
      --channel conda-forge "$@" >&2 ||
      fail "$manager could not install the packages." "See its message above."
    printf '%s\n' "${missing[@]}" >>"$record"
  fi
}

provide_with_conda() {
  install_from_conda "$conda_prefix" "${@#*:}"
  export PATH=$conda_prefix/bin:$PATH CMAKE_PREFIX_PATH=$conda_prefix CXX=$conda_prefix/bin/g++
}

# provide product|python|pack|wheel|checks. A checkout that has a conda-forge environment stays with it,
# unless LATENTSWEEP_SETUP says otherwise.
provide() {
  local dependencies=("${product_dependencies[@]}")
  case $1 in
    python) dependencies+=("$python_dependency") ;;
    pack) dependencies+=("$pack_dependency") ;;
    wheel) dependencies+=("$python_dependency" "$module_dependency") ;;
    checks) dependencies+=("$python_dependency" "$module_dependency" "${check_dependencies[@]}") ;;
  esac
  route=${LATENTSWEEP_SETUP:-}
  if [[ -z $route ]]; then
    if [[ ! -d $conda_prefix ]] && distribution_suffices && provide_with_apt "${dependencies[@]}"; then
      route=apt
      return
    fi
    route=conda
  fi
  case $route in
    apt) provide_with_apt "${dependencies[@]}" || exit 1 ;;
    conda) provide_with_conda "${dependencies[@]}" ;;
    *) fail "LATENTSWEEP_SETUP is \"$route\"." "Set it to apt or conda, or unset it." ;;
  esac
}

# Prints clang-tidy's path. Version 22 does not search the system's headers for faults, and so takes
# well under half the time of 14. On conda-forge it brings its own clang-format, hence its own folder.
provide_clang_tidy() {
  local prefix=$PWD/build/clang-tidy
  if [[ $route == apt && ! -d $prefix ]]; then
    exists clang-tidy-22 || say "Asking apt for clang-tidy-22, which not every distribution has."
    (provide_with_apt clang-tidy-22) 2>/dev/null || true
    if type -P clang-tidy-22; then return; fi
    if ! conda_manager >/dev/null; then
      say "Found no clang-tidy 22. The distribution's own may be slower."
      provide_with_apt clang-tidy || exit 1
      type -P clang-tidy
      return
    fi
  fi
  install_from_conda "$prefix" clang-tools=22 clang-22
  echo "$prefix/bin/clang-tidy"
}

# For the report's test, which says so where it finds none. conda-forge has no Chromium, and Ubuntu
# only a snap.
provide_browser() {
  if [[ $route != apt ]] || exists chromium || exists chromium-headless-shell; then return 0; fi
  (provide_with_apt chromium-headless-shell fonts-liberation) || true
}

# provide_venv FOLDER PIP-SPEC... Callers may test its status, which switches `set -e` off.
provide_venv() {
  local folder=$1 base=/usr/bin/python3
  shift
  [[ $route == apt ]] || base=$conda_prefix/bin/python
  local specs="$base $PWD $*" record=$folder/installed-specs
  [[ $(cat "$record" 2>/dev/null) != "$specs" ]] || return 0
  say "Installing with pip into $folder: $*"
  "$base" -m venv --clear "$folder" &&
    "$folder/bin/pip" install --quiet --disable-pip-version-check "$@" >&2 &&
    echo "$specs" >"$record"
}

# Several jobs may start at once from one checkout. The lock lasts until the calling shell ends.
lock_build_folder() {
  mkdir -p build
  exec 9>build/lock
  # Some network file systems have no locks.
  if exists flock; then flock 9 2>/dev/null || true; fi
}

# What CMake finds once and never looks for again.
toolchain() { echo "$route $PWD $(type -P nvcc || true) $(readlink -e /usr/local/cuda || true)"; }

# Whether PRESET is configured for this toolchain, and for these CARDS.
is_configured() {
  [[ -f build/$1/build.ninja && $(cat "build/$1/configured-for" 2>/dev/null) == "$(toolchain)|$2" ]]
}

# configure PRESET CARDS [CMAKE-OPTION...]
configure() {
  local preset=$1 cards=$2 record=build/$1/configured-for
  shift 2
  if [[ $(cat "$record" 2>/dev/null) != "$(toolchain)|"* ]]; then
    rm -rf "build/$preset/CMakeCache.txt" "build/$preset/CMakeFiles"
  fi
  rm -f "$record"
  cmake --preset "$preset" "$@" >&2
  echo "$(toolchain)|$cards" >"$record"
}

# Says nothing where there is nothing to do. A dry run cannot tell, since it must first list the sources.
build() {
  cmake --build --preset "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" |
    sed --unbuffered '/Re-checking globbed directories/d; /^ninja: no work to do/d' >&2
}
