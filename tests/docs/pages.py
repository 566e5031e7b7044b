"""The manual's pages, and their parts."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]

# A comment on the line above a block is its mark.
FENCE = re.compile(r"^(?:<!-- ([^\n]*) -->\n)? *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    mark: str
    language: str
    text: str


def blocks(text):
    return [Block(*found) for found in FENCE.findall(text)]


def prose(text):
    return FENCE.sub("", text)
