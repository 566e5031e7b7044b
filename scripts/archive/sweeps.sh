# shellcheck shell=bash
# gpu-check's steps `grids` and `profile`.
# shellcheck disable=SC2154  # gpu-check and steps.sh set the variables

plan_grids() {
  local title="the papers' grids"
  [[ $device == cuda ]] || title+=", cut to one width and one brief trial"
  plan "$title" 360 run_grids
}

# An example's first study is its paper's. $1 holds further keys for a width study.
first_study() {
  awk -v width="$1" '/^\[\[/ { ++studies } studies == 1 { print }
    studies == 1 && /^\[\[width/ { print width }' "$2"
}

run_grids() {
  local example file missing='' trials=100 width='precision = "auto"' target="under 90 s"
  [[ $device == cuda ]] || trials=1 width='steps = 2' target=''
  ln -s "$data" "$work/data"
  for example in "$root"/examples/{tcl,mvcl,eeg,qpcr-gaussian,qpcr-rayleigh}.toml; do
    file=$(sed -n 's/^data = "\(.*\)"/\1/p; T; q' "$example")
    if [[ -n $file && ! -f $work/$file ]]; then
      missing+=" ${example##*/}"
      figure "The grid of ${example##*/}" "not measured: ${file#data/} is not in $data"
    else
      first_study "$width" "$example" |
        sed "s/^name = .*/name = \"$(basename "$example" .toml)\"/" >>"$work/grids.toml"
    fi
  done
  [[ $device == cuda ]] ||
    sed -i 's/^widths = .*/widths = [8]/; s/^iterations = .*/iterations = 2/' "$work/grids.toml"
  attempt "${with_cuda[@]}" "$program" run "$work/grids.toml" --device "$device" \
    --trials "$trials" --out "$work/grids"
  if [[ -f $work/grids/report.html ]]; then
    (cd "$work" && tar --create --gzip grids/{report.html,spec.toml,*/{trials,summary}.csv}) \
      >"$grid_tables" || true
  fi
  figure "The grids${missing:+, without$missing}" \
    "$outcome after $took s. $(grep -m1 '^Ran ' "$work/log" || true)" "$target"
  # The first sentence of each study's conclusion.
  awk '/: conclusion$/ { study = $1; sub(/:/, "", study); text = ""; next }
    study != "" { sub(/^ */, ""); text = text $0 " "
      if (match(text, /\. /)) { print "| " study " | " substr(text, 1, RSTART) " |  |"; study = "" } }
    ' "$work/log" >>"$work/figures"
}

plan_profile() { plan profile 150 profile; }

# The first launch of each of our kernels at each size, in a few brief sweeps, at whatever clocks the card has.
profile() {
  local profiler
  local time=gpu__time_duration.sum share=avg.pct_of_peak_sustained
  local metrics=$time,sm__throughput.${share}_elapsed
  metrics+=,gpu__compute_memory_throughput.${share}_elapsed,sm__warps_active.${share}_active
  if [[ $device == cpu ]]; then
    skip "it profiles a GPU"
    return
  elif ! profiler=$(find_tool ncu); then
    skip "Nsight Compute's ncu was not found"
    return
  fi
  attempt "${with_cuda[@]}" "$profiler" --clock-control none --kernel-name-base mangled \
    --kernel-id ::regex:latentsweep:1 --launch-count 120 --section SpeedOfLight \
    --section Occupancy --section LaunchStats --section WarpStateStats --section SourceCounters \
    --export "$profile_report" \
    "$program" run "$root/profile.toml" --device cuda --out "$work/profile"
  [[ $outcome != skipped ]] || return 0
  timeout 10 "$profiler" --import "$profile_report" --csv --page raw --print-units base \
    --metrics "$metrics" >"$work/profile.csv" 2>&1 || true
  attach "profile, as CSV" "$work/profile.csv"
  if ! grep -q '^"[0-9]' "$work/profile.csv"; then
    [[ $outcome != passed ]] || record failed "$took" "no kernel was profiled"
    return
  fi
  {
    printf '\nThe longest launches. All are in %s.\n\n' "$profile_report"
    printf '| µs | Compute %% | Memory %% | Warps %% | Grid | Kernel |\n|---:|---:|---:|---:|---|---|\n'
    awk -F '","' -v metrics="$metrics" 'BEGIN { split(metrics, metric, ",") }
      { sub(/"$/, "") }
      /^"ID"/ { for (i = 1; i <= NF; ++i) column[$i] = i }
      /^"[0-9]/ { name = $column["Kernel Name"]; gsub(/^void |[^ <(,]*::|<unnamed>/, "", name)
        sub(/\([^<>]*$/, "", name); time = $column[metric[1]]; gsub(/,/, "", time)
        printf "| %.1f | %s | %s | %s | %s | `%.70s` |\n", time / 1000, $column[metric[2]],
          $column[metric[3]], $column[metric[4]], $column["Grid Size"], name }' "$work/profile.csv" |
      sort --key=2 --general-numeric-sort --reverse | sed -n 1,15p
  } >>"$work/tables"
}
