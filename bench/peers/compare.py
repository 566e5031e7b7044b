"""Times latentsweep and its peers in turn on the same shapes, and prints the tables of the docs.

Run it on an otherwise idle machine. Each program keeps its best round, since other load only ever
slows a program down.
"""

import argparse
import json
import os
import signal
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from contestants import Case, Ours, Peer, Record
from tables import OURS, STEPS, all_tables, into_page

ROOT = Path(__file__).resolve().parents[2]
PACKAGES = {"jax": "jax", "torch": "torch", "gpy": "GPy", "python": "latentsweep"}
KERNELS = {"jax": (*STEPS, "elbo"), "torch": STEPS, "gpy": ("elbo",), "python": ("step", "elbo")}
UNBATCHED = ("gpy", "python")  # and timed only on a CPU
# On a core we train one trial at a time, but a peer may gain from stacking several.
CPU_STACK = 8
# What "full" means for the ELBO, and for networks that take several blocks of a card each.
LARGE_BATCH, WIDEST_FUSED = 128, 64
QPCR_FIT = {"latents": 10, "inducing": 50, "target": -20160}


def words(text: str) -> list[str]:
    return [word for word in text.split(",") if word]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/peers/run", description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, required=True, help="for every timing, as JSON lines")
    add("--page", type=Path, help="a page whose marked tables are to be replaced")
    add("--program", type=Path, default=ROOT / "build/release/latentsweep")
    add("--device", choices=("cpu", "cuda"), default="cpu", help="cpu means one core")
    add(
        "--peers", type=words, help="of jax,torch,gpy,python; by default all that run on the device"
    )
    add("--widths", type=words, default="4,8,16,32,64,128,256,512")
    add("--tuned-widths", type=words, help="of the tuned recipe, on a CPU; by default 16,64,256")
    add("--aux-widths", type=words, help="with a continuous u, and with 60 categories, on a CPU")
    shapes = "437x48x2x25,437x48x3x21,437x48x5x30,437x48x7x35,437x48x10x50,5000x48x10x64"
    add("--shapes", type=words, default=shapes, help="of the ELBO, each NxDxQxM")
    add("--trials", type=words, help="numbers, or full; by default 1, and on a GPU full,5")
    add("--precision", type=words, default="fp32", help="of fp32,tf32,bf16, for training on a GPU")
    add("--qpcr", type=Path, help="guo_qpcr.csv, to time a whole fit against GPy's")
    add("--rounds", type=int, default=2)
    add("--seconds", type=float, default=0.5, help="for each timing")
    args = parser.parse_args()

    on_cpu = args.device == "cpu"
    known = [peer for peer in PACKAGES if on_cpu or peer not in UNBATCHED]
    args.peers = args.peers or known
    for peer in args.peers:
        if peer not in known:
            parser.error(f"{peer} is no peer on {args.device}. Choose from {','.join(known)}.")
        if not find_spec(PACKAGES[peer]):
            parser.error(f"{sys.executable} lacks {PACKAGES[peer]}. Install it, or name --peers.")
    if not set(args.precision) <= ({"fp32"} if on_cpu else {"fp32", "tf32", "bf16"}):
        parser.error("--precision is fp32, or on a GPU any of fp32,tf32,bf16.")
    args.trials = args.trials or (["1"] if on_cpu else ["full", "5"])
    if args.tuned_widths is None:
        args.tuned_widths = ["16", "64", "256"] if on_cpu else []
    if args.aux_widths is None:
        args.aux_widths = ["16", "32", "64", "128", "256"] if on_cpu else []
    if (args.tuned_widths or args.aux_widths) and not on_cpu:
        parser.error("--tuned-widths and --aux-widths are timed only on a CPU. Leave them out.")
    counts = args.widths + args.tuned_widths + args.aux_widths
    counts += [n for x in args.shapes for n in x.split("x")]
    counts += [count for count in args.trials if count != "full"]
    if not all(count.isdecimal() and int(count) > 0 for count in [*counts, str(args.rounds)]):
        parser.error("--widths, --shapes, --trials and --rounds take whole numbers above 0.")
    if any(shape.count("x") != 3 for shape in args.shapes):
        parser.error("a shape has four numbers, as in 437x48x10x50.")
    if args.qpcr and "gpy" not in args.peers:
        parser.error("--qpcr needs the peer gpy, on a CPU.")
    for file in (args.program, args.qpcr, args.page):
        if file and not file.is_file():
            parser.error(f"there is no file {file}.")
    return args


def cases(ours: Ours, args: argparse.Namespace) -> Iterator[Case]:
    @cache
    def filling(width: str | None) -> int:
        return ours.filling(width) if width and int(width) <= WIDEST_FUSED else LARGE_BATCH

    def trials(width: str | None = None) -> list[int]:
        return [filling(width) if count == "full" else int(count) for count in args.trials]

    for shape in args.shapes:
        yield from (Case("elbo", shape, count, "fp64") for count in trials())
    for precision in args.precision:
        for width in args.widths:
            yield from (Case("step", width, count, precision) for count in trials(width))
    for width in args.tuned_widths:
        yield from (Case("tuned_step", width, count, "fp32") for count in trials(width))
    for kernel in ("continuous_step", "category_step"):
        for width in args.aux_widths:
            yield from (Case(kernel, width, count, "fp32") for count in trials(width))


def measure(
    case: Case, ours: Ours, peers: list[Peer], args: argparse.Namespace
) -> Iterator[Record]:
    peers = [peer for peer in peers if case.kernel in KERNELS[peer.name]]
    batches = [case]
    if args.device == "cpu" and case.kernel != "elbo" and case.trials < CPU_STACK:
        batches.append(replace(case, trials=CPU_STACK))
    for batch in batches:
        asked = {
            peer: replace(batch, trials=1) if peer.name in UNBATCHED else batch
            for peer in peers
            if batch is case or peer.name not in UNBATCHED
        }
        if not asked:
            continue
        # Compiling takes most of a run, so the peers do it side by side, with nothing timed.
        for peer, its in asked.items():
            peer.send("prepare", **asdict(its))
        for peer, its in asked.items():
            for form, report in peer.receive().items():
                yield {"peer": peer.name, "form": form, **asdict(its), **report}
        for turn in range(args.rounds):
            bench = ours.time(case, args.seconds)
            (result,) = bench.pop("results")
            yield {**result, "peer": OURS, **asdict(case), "round": turn, "bench": bench}
            for peer, its in asked.items():
                for form, time in peer.ask("time", seconds=args.seconds).items():
                    record = {"peer": peer.name, "form": form, **asdict(its), "round": turn}
                    yield {**record, "microseconds": time}


def measure_all(ours: Ours, peers: list[Peer], args: argparse.Namespace) -> Iterator[Record]:
    for peer in peers:
        yield {"peer": peer.name, **peer.ask("version")}
    for case in cases(ours, args):
        print(*asdict(case).values(), file=sys.stderr)
        yield from measure(case, ours, peers, args)
    if args.qpcr:
        yield {"peer": OURS, "kernel": "fit", **ours.fit(args.qpcr, **QPCR_FIT)}
        gpy = next(peer for peer in peers if peer.name == "gpy")
        fit = gpy.ask("fit", file=str(args.qpcr), limit=300, **QPCR_FIT)
        yield {"peer": "gpy", "kernel": "fit", **fit}


def main() -> None:
    args = parse_arguments()
    if args.device == "cpu":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    # A run that is cut short still prints what it has.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    peers = [Peer(name, args.device) for name in args.peers]
    records: list[Record] = []
    try:
        with args.out.open("w") as out:
            for record in measure_all(Ours(args.program.resolve(), args.device), peers, args):
                records.append(record)
                print(json.dumps(record), file=out, flush=True)
    finally:
        tables = all_tables(records, args.device)
        print("Microseconds for one trial's step or evaluation, and each peer's ratio to ours.")
        print(*(f"\n{text}" for text in tables.values()), sep="\n")
        for record in records:
            if "failure" in record:
                print("\nLeft out: {peer}, {form}, {kernel} {case}: {failure}".format(**record))
        sys.stdout.flush()
        for peer in peers:
            peer.process.kill()

    if any("disagrees" in record for record in records):
        sys.exit("error: a peer disagrees with the golden case.")
    for name in {r["peer"] for r in records if "failure" in r}:
        if not any(r["peer"] == name and "microseconds" in r for r in records):
            sys.exit(f"error: no form of {name} ran.")
    if args.page:
        args.page.write_text(into_page(args.page.read_text(), args.device, tables))


if __name__ == "__main__":
    main()
