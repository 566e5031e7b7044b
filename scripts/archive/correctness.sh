# shellcheck shell=bash
# gpu-check's steps `selftest` and `sanitizers`.
# shellcheck disable=SC2154  # gpu-check and steps.sh set the variables

# A process for each part, since after some faults CUDA refuses all work in one.
plan_selftest() {
  plan "self-test, networks" 70 self_test networks
  plan "self-test, gplvm" 55 self_test gplvm
  [[ $device == cpu ]] || plan "self-test, gplvm with the small algebra" 35 with_small_algebra self_test gplvm
  plan "self-test, probes" 20 self_test probes
  plan "self-test, mixture" 20 self_test mixture
  plan "self-test, sweep" 20 self_test sweep
}

with_small_algebra() { LATENTSWEEP_SMALL_ALGEBRA=1 "$@"; }

self_test() {
  attempt "${with_cuda[@]}" "$program" selftest --device "$device" --only "$1"
  # Of the last device tested: the CPU comes before the card.
  figure "Self-test, $1${LATENTSWEEP_SMALL_ALGEBRA:+, small algebra}" "$(unless_passed)$(awk '
    /^Testing / { device = $0; sub(/^Testing /, "", device); sub(/ \(.*/, "", device)
                  passed = failed = worst = 0 }
    /: ok, / { ++passed; if ($NF + 0 > worst) worst = $NF + 0 }
    /: FAILED$/ { ++failed }
    END { if (device == "") print "not measured"
          else printf "%s: %d passed, %d failed; largest error %.2g of its tolerance",
                      device, passed, failed, worst }' "$work/log")" "none fails"
}

# The slowest comes last, and gets all that the others leave.
plan_sanitizers() {
  plan memcheck 70 sanitize memcheck
  plan initcheck 70 sanitize initcheck
  plan synccheck 70 sanitize synccheck
  plan racecheck 80 sanitize racecheck
}

sanitize() {
  local sanitizer found
  if [[ $device == cpu ]]; then
    skip "it checks a GPU"
  elif ! sanitizer=$(find_tool compute-sanitizer); then
    skip "compute-sanitizer was not found"
  else
    attempt "${with_cuda[@]}" "$sanitizer" --tool "$1" --kernel-name kns=latentsweep \
      --error-exitcode 1 --print-limit 10 "$program" selftest --device cuda --quick
    [[ $outcome != skipped ]] || return 0
    found=$(sed -n 's/^=* [A-Z]* SUMMARY: //p' "$work/log" | head -n 1)
    figure "$1" "$(unless_passed)${found:-no summary}" "0 errors"
  fi
}
