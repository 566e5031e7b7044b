"""Small generated files, under the names that the manual and the help use."""

import math
import random

from pages import ROOT, blocks


def table(header, rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header, *rows])


def recording(seed):
    """Six mixed sources whose variances drift, beside a class and a stimulus."""
    mixing = random.Random(0)
    weights = [[mixing.gauss(0, 1) for _ in range(6)] for _ in range(6)]
    draw = random.Random(seed)
    rows = []
    for t in range(900):
        sources = [draw.gauss(0, math.exp(math.sin(t * (i + 1) / 150))) for i in range(6)]
        channels = [
            round(sum(w * s for w, s in zip(row, sources, strict=True)), 4) for row in weights
        ]
        rows.append([*channels, t // 50 % 2, f"tone{t // 25 % 12}"])
    return table([*"abcdef", "class", "stimulus"], rows)


def cells(seed, separator=",", undetected=False):
    draw = random.Random(seed)
    rows = [
        [f"type{row % 3}", *(round(draw.gauss(2 * (g % 3 == row % 3), 0.5), 3) for g in range(6))]
        for row in range(48)
    ]
    if undetected:
        rows[5][2] = "Undetermined"
    return table(["cell_type", *(f"gene_{g}" for g in "abcdef")], rows, separator)


def counts(transposed):
    draw = random.Random(1)
    columns = [["cell", *(f"cell_{c}" for c in range(30))]]
    for gene in range(600):
        means = (12 if gene % 3 == c % 3 else 2 for c in range(30))
        columns.append([f"gene_{gene}", *(int(draw.expovariate(1 / mean)) for mean in means)])
    header, *rows = columns if transposed else zip(*columns, strict=True)
    return table(header, rows)


def files():
    usage = blocks((ROOT / "docs/usage.md").read_text())
    recordings = ["eeg", "recording", "new", "monday", "tuesday", "wednesday"]
    return {
        **{f"{name}.csv": recording(seed) for seed, name in enumerate(recordings)},
        "cells.csv": cells(1),
        "new_cells.csv": cells(2),
        "plate.tsv": cells(3, "\t", undetected=True),
        "counts.csv": counts(transposed=False),
        "genes_by_cells.csv": counts(transposed=True),
        "sweep.toml": next(block.text for block in usage if block.language == "toml"),
    }
