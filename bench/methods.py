"""The noise study's methods on five labelled tables, as the table in docs/performance.md.

    python bench/methods.py build/release/latentsweep FOLDER [OPTION ...]

The folder holds the files that `CASES` names, and the options go to `latentsweep noise`.
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

STANDARD = "--sigmas 0,0.3,0.6 --scale standard"
CASES = {
    "qPCR": "guo_qpcr.csv --label 1 --sigmas 0,0.3,0.6",
    "Oil": "oil_train.txt --labels oil_train_labels.txt --sigmas 0,0.05,0.1",
    "Wine, standardised": f"wine.csv --label cultivar {STANDARD}",
    "Penguins, standardised": f"penguins.csv --label species --missing drop {STANDARD}",
    "Breast cancer, standardised": f"breast_cancer.csv --label benign {STANDARD}",
}
METHODS = {
    "full": "p_false_full",
    "pca": "pca_p_false",
    "auto": "p_false",
    "leiden": "p_false_leiden",
}


def measure(program: Path, folder: Path, words: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as out:
        command = [str(program), "noise", *words, "--out", out, "--quiet"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        levels = list(csv.DictReader(Path(out, "noise/summary.csv").read_text().splitlines()))
    return [
        " / ".join(f"{float(level[f'{column}_mean']):.3f}" for level in levels)
        for column in METHODS.values()
    ]


def main() -> None:
    program, folder, *options = sys.argv[1:]
    print("| Data |", " | ".join(f"`{method}`" for method in METHODS), "|")
    print("|---" * (len(METHODS) + 1) + "|")
    for name, words in CASES.items():
        cells = measure(
            Path(program).resolve(), Path(folder), [*words.split(), "--trials", "12", *options]
        )
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
