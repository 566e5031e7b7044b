#!/usr/bin/env bash
# Submits sweeps to a real Slurm. Usage: private_slurm.sh slurm_test.sh PROGRAM, where PROGRAM is
# the emulated build's.
set -euo pipefail
program=$(readlink -f "$1")
# It finds its jobs by name, and cancels some.
[[ $(scontrol show config) =~ ClusterName\ *=\ private$'\n' ]] || {
  echo "error: run this under private_slurm.sh." >&2
  exit 2
}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

fail() {
  echo "error: $1" >&2
  find . \( -name '*.log' -o -name '*.err' \) -exec tail --verbose -n 15 {} + >&2
  exit 1
}

# expect FILE PATTERN
expect() { grep -qE "$2" "$1" || fail "$1 lacks $2"; }

eventually() {
  local end=$((SECONDS + 300))
  until "$@"; do
    ((SECONDS < end)) || fail "this never held: $*"
    sleep 0.2
  done
}

# expect_same_tables FOLDER FOLDER
expect_same_tables() {
  python3 - "$@" <<'END' || fail "the tables of $1 and $2 differ"
import csv, pathlib, sys

def tables(folder):
    found = {}
    for path in pathlib.Path(folder).glob("*/*.csv"):
        rows = list(csv.reader(path.open(newline="")))
        kept = [i for i, name in enumerate(rows[0]) if not name.startswith("seconds")]
        found[path.parent.name, path.name] = [[row[i] for i in kept] for row in rows]
    return found

first, second = map(tables, sys.argv[1:])
print(len(first), "tables of", sum(len(rows) - 1 for rows in first.values()), "rows compared")
sys.exit(not first or first != second)
END
}

# job_named NAME prints its ID, which for an array is that of the whole.
job_named() { squeue --noheader --name="$1" --format=%F | sort -u | grep .; }

# A share must last several seconds, to be caught in its middle.
cat >sweep.toml <<'END'
trials = 12
[[width]]
generate = "tcl"
widths = [8, 24]
samples = 1000
steps = 10000
[[noise]]
generate = "clusters"
samples = 100
sigmas = [0, 0.5]
inducing = 10
iterations = 100
END
cat >tiny.toml <<'END'
trials = 2
[[width]]
generate = "tcl"
widths = 4
samples = 100
steps = 2
probe_points = 0
END

echo "== Four tasks, of which one is killed and requeued, and one requeued as it runs"
"$program" run sweep.toml --device cpu --out local --quiet >/dev/null
out=$'it\'s "a" $HOME 100%j\nfolder'
logs=$out/store/jobs/1
"$program" submit sweep.toml --shards 4 --out "$out" --wait -- --hold -p main --time 20 \
  >submit.out 2>submit.err &
submit=$!
eventually job_named latentsweep-report >/dev/null
array=$(job_named latentsweep)

# Task 2 runs alone at first, so that every finished trial is its own.
done_trials() { "$program" status "$out" --json | grep -oE '"done": *[0-9]+' | grep -om1 '[0-9]*$'; }
more_are_done_than() { (($(done_trials) > $1)); }
scontrol release "${array}_2"
eventually more_are_done_than 0
scancel --batch --signal=KILL "${array}_2"
task_has_ended() { [[ -z $(squeue --noheader --jobs="${array}_2") ]]; }
eventually task_has_ended
before=$(done_trials)
# As under pre-emption, this one gets SIGTERM.
scontrol release "${array}_1"
eventually more_are_done_than "$before"
scontrol requeue "${array}_1"
scontrol requeue "${array}_2"
scontrol release "$array"
wait "$submit" || fail "submit ended with $?"

expect submit.err 'will run on CPUs'
expect submit.out '^Report: '
expect "$logs/shard-2.log" 'restarts: 0$'
expect "$logs/shard-2.log" 'restarts: 1$'
expect "$logs/shard-1.log" 'stopped by a signal'
expect "$logs/shard-1.log" 'restarts: 1$'
after=$(sed -n 's/^Ran \([0-9]*\) .*/\1/p' "$logs/shard-2.log")
echo "Trials of task 2: $before before the kill, and ${after:-none} after it."
[[ $after =~ ^[1-9][0-9]*$ ]] || fail "the task was not killed in the middle of its share"
total=$(cat "$logs"/shard-*.log | awk -v n="$before" '/^Ran / { n += $2 } END { print n }')
((total == 48)) || fail "$total trials were run, not 48"
expect_same_tables local "$out"

echo "== GPUs come with CPUs, and the report follows a task that never ran"
out='back\slash %a'
status=0
SBATCH_GRES=gpu:2 "$program" submit tiny.toml --shards 2 --gpus-per-shard 1 --out "$out" --wait \
  -- --hold --mem-per-gpu=100M >gpu.out 2>gpu.err &
submit=$!
eventually job_named latentsweep-report >/dev/null
array=$(job_named latentsweep)
squeue --noheader --format='%j %b %C' >gpus
expect gpus '^latentsweep gres.gpu:1 4$'
"$program" submit tiny.toml --shards 2 --gpus-per-shard 1 --out "$out" 2>again.err >/dev/null
expect again.err 'already queued'
scancel "${array}_1"
scontrol release "${array}_0"
wait "$submit" || status=$?
((status == 1)) || fail "with a shard missing, submit ended with $status"
expect gpu.err '1 trial of 2'
expect "$out/store/jobs/1/shards.log" '^Ran 1 '
expect "$out/width/trials.csv" ',emulated,'

expect gpu.out '^Report: '

echo "== Without a wait, the report job writes the report after a failure"
"$program" submit tiny.toml --shards 2 --out unwatched -- --hold --gres=gpu:1 >/dev/null 2>&1
array=$(job_named latentsweep)
scancel "${array}_1"
scontrol release "${array}_0"
eventually grep -qs '^Report: ' unwatched/store/jobs/1/report.log
expect unwatched/store/jobs/1/shard-0.log 'Device: cuda'

echo "== Only what is left is sent again, and it uses what Slurm gives it"
"$program" submit tiny.toml --shards 2 --out "$out" --wait -- --gres=gpu:0 >rest.out 2>rest.err
expect rest.out '1 of 2 shards'
expect "$out/width/trials.csv" ',cpu,'
"$program" submit tiny.toml --shards 1 --out named --wait -- --gpus=1 >named.out 2>named.err
expect named/width/trials.csv ',emulated,'
"$program" submit tiny.toml --shards 1 --out quiet >/dev/null 2>&1
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
eventually queue_is_empty
[[ -e quiet/report.html && ! -e quiet/store/jobs/1/report.log ]] || fail "the task left no report"

echo "== A refusal"
status=0
"$program" submit tiny.toml --shards 2 --out refused -- -p absent 2>refused.err || status=$?
((status == 1)) || fail "with a wrong partition, submit ended with $status"
expect refused.err 'invalid partition specified: absent'
echo "Sweeps work on $(sbatch --version)."
