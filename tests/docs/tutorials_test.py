"""Runs a tutorial on its real files. Each text block must be part of what the block above prints.

Usage: tutorials_test.py NAME PROGRAM CPP_EXAMPLE
"""

import contextlib
import io
import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from pages import ROOT, blocks

DATA = ROOT.parent / "shared/data"
PRELUDE = """
set -euo pipefail
./run() { "$PROGRAM" "$@"; }
examples/get-data() { "$ROOT/examples/get-data" --from "$DATA" --to examples/data "$@"; }
"""
NUMBER = re.compile(r"(\d+\.?\d*)")


def same_word(shown, printed):
    """Instruction sets round differently, and so train to slightly different numbers."""
    ours, theirs = NUMBER.split(shown), NUMBER.split(printed)
    return ours[::2] == theirs[::2] and all(
        math.isclose(float(a), float(b), rel_tol=0.05)
        for a, b in zip(ours[1::2], theirs[1::2], strict=True)
    )


def shows(output, text):
    printed, shown = output.split(), text.split()
    return any(
        all(map(same_word, shown, printed[first:]))
        for first in range(len(printed) - len(shown) + 1)
    )


def run(block, variables, program, cpp_example):
    if block.language == "python":
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(block.text, variables)
        return output.getvalue()
    command = [cpp_example] if block.language == "cpp" else ["bash", "-c", PRELUDE + block.text]
    environment = os.environ | {"PROGRAM": program, "ROOT": str(ROOT), "DATA": str(DATA)}
    return subprocess.check_output(command, env=environment, text=True)


def main(name, program, cpp_example):
    assert shows("use width 16, at 0.435.", "width 16, at 0.44.")
    assert not shows("use width 16", "width 8") and not shows("use width", "width 16")
    if not any(DATA.glob("*")):
        print(f"Skipped, since {DATA} has no files.")
        sys.exit(77)
    variables, output, compared = {}, "", 0
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("pbmc_sorted.h5ad").symlink_to(DATA / "pbmc_sorted.h5ad")
        for block in blocks((ROOT / f"docs/tutorial-{name}.md").read_text()):
            if block.language == "text":
                assert shows(output, block.text), f"shown:\n{block.text}\nprinted:\n{output}"
                compared += 1
            elif not block.mark:
                output = run(block, variables, program, cpp_example)
    assert compared > 0


if __name__ == "__main__":
    main(*sys.argv[1:])
