"""Checks that includes point one way, and that the engine holds no wording.

The argument is the root of the sources.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

LAYERS = ("kernels", "engine", "bench", "host")  # from the bottom
BACK_ENDS = ("kernels/cpu/", "kernels/cuda/", "kernels/reference/")
PUBLIC = "host/include/"
# The registry names every study, and each of those includes the folder that it lies in.
REGISTRY = "host/report/studies.cpp"
# Eigen can be cancelled only as this header sets it up.
EIGEN_USER = "engine/numerics/eigen.hpp"
SUFFIXES = {".cpp", ".hpp", ".h", ".cu", ".cuh"}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
CUDA_CONDITIONAL = re.compile(r"\s*#\s*(el)?if.*(CUDA|NVCC|EMULATED)", re.IGNORECASE)
CUDA_HEADER = re.compile(r"(cuda|cublas|cusolver|cooperative_groups|(thrust|cub)/)")
STANDARD_HEADER = re.compile(r"[a-z_]+")
FLAG = re.compile(r"--[A-Za-z]")
# Comments, numbers and characters are matched too, so that a quote in one starts no string.
TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\b\d[\w']*|'(?:\\.|[^'\\])+'"""
    r"""|(?P<string>R"(?P<fence>\w*)\(.*?\)(?P=fence)"|"(?:\\.|[^"\\])*")""",
    re.DOTALL,
)


@dataclass(frozen=True)
class Include:
    source: str
    line: int
    spelt: str
    target: str | None  # from the root; None for a library's header

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: {self.spelt}"


def sources(root: Path) -> Iterator[tuple[str, str]]:
    """The name and text of each."""
    for layer in LAYERS:
        for path in sorted((root / layer).rglob("*")):
            if path.suffix in SUFFIXES:
                yield path.relative_to(root).as_posix(), path.read_text(encoding="utf-8")


def line_of(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1


def directives(root: Path) -> Iterator[tuple[str, int, str]]:
    """The file, line and text of each preprocessor directive, with its continuations."""
    for source, text in sources(root):
        for found in re.finditer(r"^[ \t]*#(?:.*\\\n)*.*", text, re.MULTILINE):
            yield source, line_of(found), found[0].replace("\\\n", "")


def flag_names(root: Path) -> Iterator[str]:
    for source, text in sources(root):
        for token in TOKEN.finditer(text) if source.startswith("engine/") else ():
            if FLAG.search(token["string"] or ""):
                yield f"{source}:{line_of(token)}: the engine names no flag; the host words it"


def resolve(root: Path, source: str, spelt: str) -> str | None:
    for folder in ((root / source).parent, root, root / PUBLIC):
        path = (folder / spelt).resolve()
        if path.is_file() and path.is_relative_to(root):
            return path.relative_to(root).as_posix()
    return None


def broken_rule(include: Include) -> str | None:
    source, target = include.source, include.target
    if source.startswith(PUBLIC):
        allowed = target.startswith(PUBLIC) if target else STANDARD_HEADER.fullmatch(include.spelt)
        return None if allowed else "public headers include only each other and standard headers"
    if target is None:
        if CUDA_HEADER.match(include.spelt) and not source.startswith("kernels/cuda/"):
            return "only kernels/cuda includes CUDA's headers"
        if include.spelt.startswith("fmt/") and source.startswith(("kernels/", "engine/")):
            return "the engine and the kernels make no sentences, so they do not include fmt"
        if include.spelt.startswith("Eigen/") and source != EIGEN_USER:
            return f"Eigen is included through {EIGEN_USER}"
        return None
    if target.split("/")[0] not in LAYERS[: LAYERS.index(source.split("/")[0]) + 1]:
        return "includes point from host to engine to kernels, and nowhere else"
    if source.startswith("bench/") and target.startswith("engine/"):
        return "bench includes only kernels"
    if any(target.startswith(folder) and not source.startswith(folder) for folder in BACK_ENDS):
        return "a back end's headers are its own; declare what others need in kernels/"
    return None


def find_cycle(includes: list[Include]) -> list[Include]:
    """One include for each step of a cycle between folders, if there is any."""
    uses: dict[Path, dict[Path, Include]] = defaultdict(dict)
    for include in includes:
        if include.target and include.source != REGISTRY:
            user, used = Path(include.source).parent, Path(include.target).parent
            if user != used:
                uses[user].setdefault(used, include)
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        return [uses[user][used] for used, user in pairwise(error.args[1])]
    return []


def faults(root: Path) -> list[str]:
    found, sound = list(flag_names(root)), []
    for source, line, text in directives(root):
        if CUDA_CONDITIONAL.match(text) and not source.startswith("kernels/cuda/"):
            found.append(f"{source}:{line}: only kernels/cuda has conditional code for CUDA")
        if match := INCLUDE.match(text):
            include = Include(source, line, match[1], resolve(root, source, match[1]))
            if rule := broken_rule(include):
                found.append(f"{include}: {rule}")
            else:
                sound.append(include)
    if not found and not sound:
        return [f"{root} has no sources in {', '.join(LAYERS)}"]
    return found + [f"{include}: part of a cycle between folders" for include in find_cycle(sound)]


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]).resolve())) or None)
