# shellcheck shell=bash
# gpu-check's steps `bench` and `peers`.
# shellcheck disable=SC2154  # gpu-check and steps.sh set the variables

plan_bench() {
  local widths=4,8,16,32,64,128,256,512 shape=437x48x10x50 precision
  local shapes=437x48x2x25,437x48x5x30,$shape,5000x48x10x64
  [[ $device == cuda ]] || widths=32,64 shapes=$shape
  local main=(--kernels 'step,elbo' --widths "$widths" --shapes "$shapes")
  local rest=(--kernels 'tuned_step,psi,algebra,psi_gradient,lbfgs,split_lbfgs,probes,mixture' --widths 64 --shapes "$shape")
  plan "bench, full device" 45 bench "${main[@]}"
  plan "bench, 5 trials" 15 bench "${main[@]}" --trials 5
  plan "bench, other kernels, full device" 20 bench "${rest[@]}"
  plan "bench, other kernels, 5 trials" 10 bench "${rest[@]}" --trials 5
  [[ $device == cuda ]] || return 0
  # Each of these stands beside a path above, and the faster should become the default.
  for precision in auto:128,256,512 tf32:32,64,128 bf16:256,512; do
    local wide=(--kernels 'step,tuned_step' --widths "${precision#*:}" --precision "${precision%:*}")
    plan "bench, ${precision%:*}, full device" 11 bench "${wide[@]}"
    plan "bench, ${precision%:*}, 5 trials" 6 bench "${wide[@]}" --trials 5
  done
  local fits=(--kernels 'algebra,lbfgs' --shapes "$shape")
  plan "bench, small algebra, full device" 6 with_small_algebra bench "${fits[@]}"
  plan "bench, small algebra, 5 trials" 4 with_small_algebra bench "${fits[@]}" --trials 5
}

bench() {
  local kernel case trials precision microseconds share target
  : >"$work/bench.json"
  attempt "${with_cuda[@]}" "$program" bench --device "$device" --seconds 0.1 \
    --json "$work/bench.json" "$@"
  tr -d '\n' <"$work/bench.json" | tr -s ' ' >"$work/record"
  attach "${titles[current]}, as JSON" "$work/record"
  while read -r kernel case trials precision microseconds _ _ _ _ share; do
    [[ $case =~ ^(32|64|128|256|437x48x10x50)$ && $share == *% && $kernel != psi* ]] || continue
    target=''
    [[ $kernel/$case != step/@(32|64) || $* == *--trials* ]] || target="40% of peak"
    figure "$kernel $case, $precision, $trials trials${LATENTSWEEP_SMALL_ALGEBRA:+, small algebra}" "$microseconds µs each, $share of peak" "$target"
  done <"$work/log"
}

plan_peers() { plan "beside JAX and PyTorch" 360 compare; }

# Few cases, since the peers compile each anew. Both compile at once, and then all are timed in turn.
compare() {
  local peer peers=() cases=(--widths '32,64,128' --precision 'fp32,tf32' --trials full)
  [[ $device == cuda ]] || cases=(--widths 32 --tuned-widths 64 --aux-widths '')
  for peer in jax torch; do
    if "$PYTHON" -c "import importlib.util as u; exit(not u.find_spec('$peer'))" 2>/dev/null; then
      peers+=("$peer")
    else
      figure "Beside $peer" "not measured: $PYTHON does not have it"
    fi
  done
  if ((${#peers[@]} == 0)); then
    skip "$PYTHON has neither"
    return
  fi
  attempt "$PYTHON" "$root/bench/peers/compare.py" --peers "$(IFS=, && echo "${peers[*]}")" \
    --program "$root/latentsweep" --device "$device" --rounds 1 --seconds 0.1 \
    --shapes 437x48x10x50 --out "$work/peers.jsonl" "${cases[@]}"
  sed -n '/^Microseconds/,$p' "$work/log" | sed '1s/^/\n/' >>"$work/tables"
  attach "${titles[current]}, as JSON lines" "$work/peers.jsonl"
}
