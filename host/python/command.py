#!/usr/bin/env python3
"""The wheel's `latentsweep` command. It becomes the real program, which lies in the package."""

import importlib.util
import os
import signal
import sys
from pathlib import Path

# Found and not imported, which would load NumPy and pandas.
package = importlib.util.find_spec("latentsweep")
folders = (package and package.submodule_search_locations) or []
# Python ignores these two, and the program would inherit that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
for folder in folders:
    program = Path(folder, "latentsweep")
    if program.is_file():
        os.execv(program, [str(program), *sys.argv[1:]])
sys.exit("error: the latentsweep package or its program is missing.\n  Install it again with pip.")
