#!/usr/bin/env bash
# Runs the host's tests, the emulated kernels and the planted faults under the sanitizers.
# The host and the emulated CUDA are instrumented. Of the engine and the CPU kernels, only the
# parallel loops are, and only for ThreadSanitizer. No report is suppressed.
# Usage: scripts/sanitize.sh [asan | tsan]...
set -euo pipefail
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."
# shellcheck source=scripts/setup.sh
. scripts/setup.sh

# The smallest card and the largest choose different kernels. ./check runs those between, and the fills.
declare -rA skipped=(
  [asan]='TwoFills.*:*/a100:*/rtx4090'
  [tsan]='TwoFills.*:*/a100:*/rtx4090:*Wide/t4:*Lbfgs/t4:Watchdog.*'
)
# Apart from the slow suites, these spend their time in the emulated kernels, which fault_tests covers.
declare -rA skipped_on_host=(
  [asan]='Slow*:EmulatedGpu.Agrees*:EmulatedGpu.Passes*'
  [tsan]='Slow*:EmulatedGpu.Agrees*:EmulatedGpu.Passes*:TwoCards.*'
)

# A test may kill the program, or expect it to fail, and would then miss its report. So every process
# writes reports to a folder. g++'s UBSan cannot, but it aborts, and AddressSanitizer reports that.
test_host() {
  local folder=$PWD/build/$1 tests failed=0
  local reports=$folder/reports
  rm -rf "$reports"
  mkdir "$reports"
  local to_file="log_path='$reports/process'"
  local -x ASAN_OPTIONS=$to_file:handle_abort=1 \
    UBSAN_OPTIONS=$to_file:abort_on_error=1 TSAN_OPTIONS=$to_file
  # Without a zone, each mktime in libzip frees a string under a lock that ThreadSanitizer cannot see.
  local -x TZ=UTC
  for tests in host_tests program_tests; do
    "$folder/$tests" --gtest_brief=1 --gtest_filter="-${skipped_on_host[$1]}" || failed=1
  done
  ctest --test-dir "$folder" --tests-regex '^(Resuming|Kills|Faults)$' --no-tests=error \
    --output-on-failure || failed=1
  if [[ -n $(ls "$reports") ]]; then
    cat "$reports"/* >&2
    fail "a sanitizer found a fault." "Its reports are above, and in $reports."
  fi
  return "$failed"
}

(($# > 0)) || set -- asan tsan
for preset; do
  [[ -v skipped[$preset] ]] || fail "there is no sanitizer \"$preset\"." "Use asan or tsan."
done

provide checks
for preset; do
  configure "$preset" "" -DLATENTSWEEP_WERROR=ON
  cmake --build --preset "$preset" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
  [[ $("build/$preset/fault_tests" --gtest_list_tests) == *SanitizerDeathTest* ]] ||
    fail "build/$preset has no sanitizer in it." "Remove that folder and run again."
  "build/$preset/host_fault_tests" --gtest_brief=1
  test_host "$preset"
  "build/$preset/fault_tests" --gtest_brief=1 --gtest_filter="-${skipped[$preset]}"
done
