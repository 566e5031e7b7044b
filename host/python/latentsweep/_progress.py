"""Remarks, warnings and a progress bar, for a terminal, a notebook or a log."""

import math
import os
import sys
import time
import warnings
from typing import Any, Self

_BAR_SECONDS = 0.2
_SHORTEST_LINE_SECONDS = 5
_LONGEST_LINE_SECONDS = 600
_BAR_LENGTH = 20
_ERASE_LINE = "\r\x1b[K"


def warn(text: str) -> None:
    """Points at the user's line, however deep in the package the call is."""
    package = os.path.dirname(__file__) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, UserWarning, stacklevel=level)


def duration_text(seconds: float) -> str:
    whole = math.ceil(seconds)
    if whole < 60:
        return f"{whole} s"
    if whole < 3600:
        return f"{whole // 60} min {whole % 60} s"
    return f"{whole // 3600} h {whole % 3600 // 60} min"


class Display:
    """Called on the caller's thread. An exception cancels the work, and `with` removes the bar."""

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet or sys.stderr is None
        self._notebook = not self._quiet and _in_notebook()
        self._terminal = not self._quiet and not self._notebook and sys.stderr.isatty()
        self._start = time.monotonic()
        self._next = 0.0 if self._notebook or self._terminal else _SHORTEST_LINE_SECONDS
        self._output: Any = None  # in a notebook
        self._drawn = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._erase()

    def remark(self, text: str, warns: bool) -> None:
        self._start = time.monotonic()  # the remarks come as training starts
        if warns:
            self.warn(text)
        elif not self._quiet:
            # A notebook paints standard error red.
            print(text, file=sys.stdout if self._notebook else sys.stderr)

    def warn(self, warning: str) -> None:
        self._erase()
        warn(warning)

    def progress(self, done: float, finished: int, trials: int) -> None:
        """Called many times a second, with zeros until training starts."""
        seconds = time.monotonic() - self._start
        if self._quiet or trials == 0 or seconds < self._next:
            return
        text = f"{math.floor(100 * done):3}%, {finished} of {trials} trial{'s' * (trials != 1)}"
        if seconds >= 1 and done > 1e-6:  # the first moments predict nothing
            text += f", about {duration_text(seconds * max(1 / done - 1, 0))} left"

        interval = _BAR_SECONDS
        if self._notebook:
            self._show(f'<progress value="{done:.3f}"></progress> {text}')
        elif self._terminal:
            bar = "#" * int(_BAR_LENGTH * done)
            print(f"{_ERASE_LINE}[{bar:{_BAR_LENGTH}}] {text}", end="", file=sys.stderr, flush=True)
        else:
            print(text, file=sys.stderr, flush=True)
            interval = min(max(seconds / 2, _SHORTEST_LINE_SECONDS), _LONGEST_LINE_SECONDS)
        self._drawn = True
        self._next = seconds + interval

    def _erase(self) -> None:
        if self._drawn and self._notebook:
            self._show("")
        elif self._drawn and self._terminal:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
        self._drawn = False

    def _show(self, html: str) -> None:
        if self._output is None:
            display = sys.modules["IPython.display"].display
            self._output = display({"text/html": html}, raw=True, display_id=True)
        else:
            self._output.update({"text/html": html}, raw=True)


def _in_notebook() -> bool:
    if "IPython.display" not in sys.modules:
        return False
    return hasattr(sys.modules["IPython"].get_ipython(), "kernel")
