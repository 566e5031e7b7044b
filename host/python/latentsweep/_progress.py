"""Remarks, warnings and a progress bar, for a terminal, a notebook or a log."""

import math
import os
import sys
import time
import warnings
from typing import Any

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
    """Called on the caller's thread. An exception from it cancels the work."""

    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet or sys.stderr is None
        shell = "IPython.display" in sys.modules and sys.modules["IPython"].get_ipython()
        self._notebook = not self._quiet and hasattr(shell, "kernel")
        self._terminal = not self._quiet and not self._notebook and sys.stderr.isatty()
        self._start = time.monotonic()
        self._next = 0.0 if self._notebook or self._terminal else _SHORTEST_LINE_SECONDS
        self._output: Any = None  # in a notebook
        self._drawn = False

    def remark(self, text: str, warns: bool) -> None:
        self._start = time.monotonic()  # the remarks come as training starts
        if warns:
            self.warn(text)
        elif not self._quiet:
            # A notebook paints standard error red.
            print(text, file=sys.stdout if self._notebook else sys.stderr)

    def warn(self, warning: str) -> None:
        self.close()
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
            self._show(f"[{'#' * int(_BAR_LENGTH * done):{_BAR_LENGTH}}] {text}")
        else:
            print(text, file=sys.stderr, flush=True)
            interval = min(max(seconds / 2, _SHORTEST_LINE_SECONDS), _LONGEST_LINE_SECONDS)
        self._next = seconds + interval

    def close(self) -> None:
        """Takes the bar away."""
        if self._drawn:
            self._show("")

    def _show(self, bar: str) -> None:
        if self._terminal:
            print(_ERASE_LINE + bar, end="", file=sys.stderr, flush=True)
        elif self._output is None:
            display = sys.modules["IPython.display"].display
            self._output = display({"text/html": bar}, raw=True, display_id=True)
        else:
            self._output.update({"text/html": bar}, raw=True)
        self._drawn = bool(bar)
