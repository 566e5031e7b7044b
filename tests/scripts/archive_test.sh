#!/usr/bin/env bash
# Unpacks the archive that scripts/pack made, and uses it as its receiver would.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir "$folder/some where"
tar --extract --file "$1" --directory "$folder/some where"
root="$folder/some where/latentsweep"
cd "$folder"

fail() {
  echo "error: $1" >&2
  [[ ! -f ${2:-} ]] || cat "$2" >&2
  exit 1
}

# expect FILE PATTERN
expect() { grep -qE "$2" "$1" || fail "$1 lacks $2" "$1"; }

# check STATUS FILE OPTION...
check() {
  local code=0
  "$root/gpu-check" --out "${@:2}" || code=$?
  ((code == $1)) || fail "gpu-check ended with $code, not $1" "$2"
}

env -u LD_LIBRARY_PATH ldd "$root"/{bin,lib}/* | grep '=>' >libraries
expect libraries "libstdc\+\+.* => $root/"
if grep -vF "=> $root/" libraries |
  grep -vE '^\s*lib(c|m|dl|rt|pthread|cuda|cublas|cublasLt|cusolver|cusparse|nvJitLink)\.so'; then
  fail "these libraries come from outside the archive"
fi
if readelf --dynamic "$root"/{bin,lib}/* | grep -E 'R(UN)?PATH' | grep -vF "[\$ORIGIN/../lib]"; then
  fail "these search paths belong to the machine that packed"
fi

check 0 cpu.md --device cpu
expect cpu.md '^\| self-test, networks \| passed'
expect cpu.md '^\| Self-test, gplvm \| cpu: [1-9][0-9]* passed, 0 failed'
expect cpu.md '^\| memcheck \| skipped'
expect cpu.md '^\| bench, 5 trials \| passed'
expect cpu.md '^\| step 64, fp32, .* [0-9.]+% of peak \| 40% of peak'
for kernel in algebra lbfgs probes mixture; do expect cpu.md "^\| $kernel .* µs each"; done
expect cpu.md "^\| the papers' grids.* \| passed"
expect cpu.md '^\| tcl \| [A-Z].*\. \|'

CUDA_VISIBLE_DEVICES='' check 1 no-card.md --only selftest
expect no-card.md '^\| self-test, networks \| failed'

"$root/latentsweep" run "$root/profile.toml" --device cpu --trials 1 --quiet --out profile >/dev/null

data=$root/examples/data
if [[ -f $data/eeg_eye_state.csv && -f $data/guo_qpcr.csv ]]; then
  for grid in eeg qpcr-gaussian qpcr-rayleigh; do expect cpu.md "^\| $grid \| [A-Z]"; done
  "$root/latentsweep" width "$data/eeg_eye_state.csv" --label class --frames 60 --latents 5 \
    --widths 8,32 --trials 2 --device cpu --out eeg >eeg.txt
  expect eeg.txt '^width: conclusion'
  "$root/latentsweep" noise "$data/guo_qpcr.csv" --label 1 --sigmas 0,0.3,0.6 --trials 2 \
    --device cpu --out qpcr >qpcr.txt
  expect qpcr.txt '^noise: conclusion'
else
  echo "Skipped the EEG and the qPCR data, which this archive lacks."
fi
echo "The archive works."
