"""Turns the raw timings into the tables of docs/performance.md."""

from collections import defaultdict

from contestants import Record

OURS = "latentsweep"
NAMES = {OURS: OURS, "jax": "JAX", "torch": "PyTorch", "gpy": "GPy"}
STEPS = ("step", "tuned_step", "continuous_step", "category_step")
CPU_STEP_TARGETS = {4: 8, 8: 3.5, 16: 3.3, 32: 2.3, 64: 2, 128: 1.4, 256: 1.15, 512: 1}
TUNED_STEP_TARGETS = {16: 2, 64: 2, 256: 1}
FIT_TARGET = 20
PYTHON_ELBO_TARGETS = {"psi=False": 2, "psi=True": 1.7}  # at least, in JAX's speed
PYTHON_LOSS_TARGETS = {"256 rows": 1.3, "all rows": 1.3}  # at most, in the step's time


def targets(device: str, kernel: str, case: str) -> dict[str, float]:
    """How many times as fast as each peer we aim to be: on one core, or on an H100."""
    if device == "cuda":
        return dict.fromkeys(("jax", "torch"), 3 if kernel == "elbo" or int(case) <= 128 else 1)
    if kernel == "elbo":
        return {"jax": 2.2, "gpy": 10}
    if kernel in ("continuous_step", "category_step"):
        return dict.fromkeys(("jax", "torch"), 2 if int(case) <= 64 else 1.2)
    target = (CPU_STEP_TARGETS if kernel == "step" else TUNED_STEP_TARGETS).get(int(case))
    return {"jax": target, "torch": target} if target else {}


def table(header: list[str], rows: list[list[str]]) -> str:
    rule = "|---|" + "---:|" * (len(header) - 1)
    first, *others = ("| " + " | ".join(row) + " |" for row in (header, *rows))
    return "\n".join((first, rule, *others))


def best_times(
    records: list[Record], device: str, kernel: str
) -> dict[tuple[str, ...], dict[str, float]]:
    """For each case, each program's best form in its best round. Calls from Python go by form."""
    best: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
    for record in records:
        if record.get("kernel") == kernel and "microseconds" in record:
            batch = (str(record["trials"]), record["precision"]) if device == "cuda" else ()
            times = best[record["case"], *batch]
            name = record["form"] if record["peer"] == "python" else record["peer"]
            times[name] = min(record["microseconds"], times.get(name, float("inf")))
    return best


def kernel_table(records: list[Record], device: str, kernel: str) -> str:
    best = best_times(records, device, kernel)
    peers = [peer for peer in NAMES if peer != OURS and any(peer in x for x in best.values())]
    rows = []
    for (case, *others), times in best.items():
        ratios = {peer: times[peer] / times[OURS] for peer in peers if peer in times}
        aims = {peer: aim for peer, aim in targets(device, kernel, case).items() if peer in ratios}
        verdict = "met" if all(ratios[peer] >= aim for peer, aim in aims.items()) else "missed"
        aimed = ", ".join(dict.fromkeys(f"{aim:g}×" for aim in aims.values()))
        cells = [f"{times[p]:,.1f} ({ratios[p]:.2f}×)" if p in times else "–" for p in peers]
        ours = f"{times[OURS]:,.{1 if times[OURS] >= 1 else 3}f}"
        target = f"{aimed}: {verdict}" if aims else "–"
        rows.append([case.replace("x", ", "), *others, ours, *cells, target])
    header = ["N, D, Q, M" if kernel == "elbo" else "Width"]
    header += ["Trials", "Precision"] if device == "cuda" else []
    header += [OURS, *(NAMES[peer] for peer in peers)]
    return (
        table([*header, "Target on an H100" if device == "cuda" else "Target"], rows)
        if rows
        else ""
    )


def python_table(records: list[Record], kernel: str) -> str:
    """The ELBO from Python against JAX, or the loss from Python against our whole step."""
    elbo = kernel == "elbo"
    base, aims = ("jax", PYTHON_ELBO_TARGETS) if elbo else (OURS, PYTHON_LOSS_TARGETS)
    rows = []
    for (case,), times in best_times(records, "cpu", kernel).items():
        if not {base, *aims} <= set(times):
            continue
        rows.append([case.replace("x", ", "), f"{times[base]:,.1f}"])
        for form, aim in aims.items():
            ratio = times[base] / times[form] if elbo else times[form] / times[base]
            met = ratio >= aim if elbo else ratio <= aim
            rows[-1].append(f"{times[form]:,.1f} ({ratio:.2f}×{'' if met else ', missed'})")
    header = ["N, D, Q, M", "JAX"] if elbo else ["Width", "Step"]
    header += [f"{form}: target {aim:g}×" for form, aim in aims.items()]
    return table(header, rows) if rows else ""


def fit_table(records: list[Record]) -> str:
    fits = {record["peer"]: record for record in records if record.get("kernel") == "fit"}
    rows = []
    for peer, fit in fits.items():
        ratio = fit["seconds"] / fits[OURS]["seconds"]
        bound = "" if fit["reached"] else "over "
        compared = peer != OURS and fits[OURS]["reached"]
        rows.append(
            [
                f"{NAMES[peer]}, {fit['form']}",
                f"{fit['elbo']:,.0f}",
                f"{bound}{fit['seconds']:.2f}" + (f" ({bound}{ratio:.1f}×)" if compared else ""),
                f"{FIT_TARGET}×: {'met' if ratio >= FIT_TARGET else 'missed'}" if compared else "–",
            ]
        )
    return table(["Fit", "ELBO", "Seconds", "Target"], rows) if rows else ""


def all_tables(records: list[Record], device: str) -> dict[str, str]:
    found = {kernel: kernel_table(records, device, kernel) for kernel in (*STEPS, "elbo")}
    found |= {f"python {kernel}": python_table(records, kernel) for kernel in ("elbo", "step")}
    return {name: text for name, text in {**found, "fit": fit_table(records)}.items() if text}


def into_page(page: str, device: str, tables: dict[str, str]) -> str:
    """Replaces what lies between <!-- DEVICE TABLE --> and <!-- end -->."""
    for name, text in tables.items():
        before, mark, rest = page.partition(f"<!-- {device} {name} -->\n")
        _, end, after = rest.partition("<!-- end -->")
        if not end:
            raise SystemExit(f"error: the page needs <!-- {device} {name} -->, then <!-- end -->.")
        page = f"{before}{mark}{text}\n{end}{after}"
    return page
