"""Remarks, warnings and a progress bar, for a terminal, a notebook or a log."""

import math
import os
import sys
import threading
import warnings
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from tqdm import tqdm

_LOG_SECONDS = 60  # between the bars that go to a file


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
        self._bar: tqdm[NoReturn] | None = None

    def remark(self, text: str, warns: bool) -> None:
        if warns:
            self.warn(text)
        elif not self._quiet:
            # A notebook paints standard error red.
            print(text, file=sys.stdout if _in_notebook() else sys.stderr)

    def warn(self, warning: str) -> None:
        self.close()
        warn(warning)

    def progress(self, done: float, finished: int, trials: int) -> None:
        """Called many times a second, with zeros until training starts."""
        if self._quiet or trials == 0:
            return
        text = f"{finished} of {trials} trial{'s' * (trials != 1)}"
        if self._bar is None:
            self._bar = _new_bar(text, done)
        self._bar.set_description_str(text, refresh=False)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        """Takes the bar away."""
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def _in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def _new_bar(text: str, done: float) -> "tqdm[NoReturn]":
    # Without ipywidgets tqdm warns, and then draws a bar of text, which does as well.
    with warnings.catch_warnings(action="ignore"):
        from tqdm.auto import tqdm

    # tqdm's own lock would fix multiprocessing's start method, and its monitor is a lasting thread.
    bar: type[tqdm[NoReturn]] = type("Bar", (tqdm,), {"monitor_interval": 0})
    bar.set_lock(threading.RLock())
    watched = _in_notebook() or sys.stderr.isatty()
    return bar(
        desc=text,
        total=1,
        initial=done,
        leave=False,
        bar_format="{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]",
        smoothing=0,
        miniters=0,
        delay=0 if watched else _LOG_SECONDS,
        mininterval=0.2 if watched else _LOG_SECONDS,
        maxinterval=_LOG_SECONDS,
    )
