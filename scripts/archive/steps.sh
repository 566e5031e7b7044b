# shellcheck shell=bash
# Runs gpu-check's plan within its time, and keeps the results file up to date.
# shellcheck disable=SC2154  # gpu-check sets work, results and budget

readonly grace=3 # seconds that a command has to stop
# What NVIDIA's tools say on a machine that does not allow them, which is no failure of ours.
readonly tool_refused='Device not supported|ERR_NVGPUCTRPERM|Failed to initialize the profiler'
titles=() shares=() actions=() outcomes=()
current=0 limit=0 took=0 outcome='' running='' exit_status=0

# plan TITLE SECONDS FUNCTION [WORD...]. The function ends in one `attempt` or `skip`.
plan() {
  titles+=("$1")
  shares+=("$2")
  actions+=("${*:3}")
  outcomes+=('not run | – |')
}

# A tool of NVIDIA's, on the path or in the toolkit.
find_tool() { PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin type -P "$1"; }

summary() {
  local i
  printf '\n## Steps\n\n| Step | Outcome | Seconds | Note |\n|---|---|---:|---|\n'
  for i in "${!titles[@]}"; do echo "| ${titles[i]} | ${outcomes[i]} |"; done
  printf '\n## Figures\n'
  [[ ! -s $work/figures ]] || printf '\n| Figure | Measured | Target on an H100 |\n|---|---|---|\n'
  cat "$work"/{figures,tables}
}

# By rename, so that a kill at any moment leaves a whole file.
write_results() {
  { cat "$work/head" && summary && printf '\n## Output\n' && cat "$work/output"; } >"$results.part"
  mv -- "$results.part" "$results"
}

# record OUTCOME SECONDS [NOTE]
record() {
  outcome=$1
  outcomes[current]="$1 | $2 | ${3:-}"
  echo "${titles[current]}: $1${3:+ ($3)}" >&2
  case $outcome/${titles[current]} in
    passed/* | skipped/*) ;;
    */self-test*) exit_status=1 ;;
    *) ((exit_status != 0)) || exit_status=3 ;;
  esac
}

skip() { record skipped – "$1"; }

# figure NAME MEASURED [TARGET]
figure() { echo "| $1 | $2 | ${3:-} |" >>"$work/figures"; }

# For the start of a figure that could look good after a crash.
unless_passed() { [[ $outcome == passed ]] || echo "**$outcome**; "; }

# attach TITLE FILE
attach() {
  [[ -s $2 ]] || return 0
  printf '\n### %s\n\n~~~~\n%s\n~~~~\n' "$1" "$(cat "$2")" >>"$work/output"
}

attach_log() {
  sed -n '1,300p; 301s/.*/[...]/p' "$work/log" >"$work/excerpt"
  tail -n +302 "$work/log" | tail -n 100 >>"$work/excerpt"
  attach "${titles[current]}" "$work/excerpt"
}

# attempt COMMAND... sets `outcome` and `took`, and leaves the output in $work/log.
attempt() {
  local began=$SECONDS code=0 refusal
  took=0
  if ((limit < 1)); then
    record "timed out" – "no time was left"
    return
  fi
  timeout --kill-after="$grace" "$limit" "$@" </dev/null >"$work/log" 2>&1 &
  running=$!
  wait "$running" 2>/dev/null || code=$?
  running='' took=$((SECONDS - began))
  attach_log
  if ((code == 0)); then
    record passed "$took"
  elif refusal=$(grep -m1 -oE "$tool_refused" "$work/log"); then
    skip "this machine does not allow it: ${refusal%%$'\n'*}"
  elif ((code == 124 || (code == 137 && took >= limit))); then
    record "timed out" "$took" "its limit was $limit s"
  else
    record failed "$took" "exit status $code"
  fi
}

finish() {
  write_results
  echo "The results are in $results."
  summary
  exit "$exit_status"
}

stop_early() {
  if [[ -n $running ]]; then
    kill "$running" 2>/dev/null || true
    wait "$running" 2>/dev/null || true
    attach_log
  fi
  record stopped – "gpu-check was told to stop"
  finish
}

# Each may take all the time that is left, but for two thirds of the shares of those after it.
run_plan() {
  local share total=0 later words
  for share in "${shares[@]}"; do ((total += share)); done
  later=$total budget=${budget:-$total}
  touch "$work"/{figures,tables,output}
  trap stop_early INT TERM HUP
  for current in "${!titles[@]}"; do
    later=$((later - shares[current]))
    limit=$((budget - SECONDS - grace - 2 * later * budget / (3 * total)))
    outcomes[current]='running | – |'
    write_results
    : >"$work/log"
    read -ra words <<<"${actions[current]}"
    "${words[@]}"
  done
  finish
}
