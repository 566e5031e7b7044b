"""Types lines into a real shell on a terminal, presses Tab, and sees what the program is given.

Usage: completion_test.py PROGRAM Bash|Zsh|Fish
"""

import os
import pty
import re
import select
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = sys.argv.pop(1)

# What is typed, and the arguments that result.
CASES = {
    "tra\t": ["transform"],
    "--vers\t": ["--version"],
    "width --train\t 5": ["width", "--train-rows", "5"],
    "noise --widt\t": ["noise", "--widt"],
    "noise --transpose ce\t": ["noise", "--transpose", "cells.csv"],
    "width my\t": ["width", "my data.csv"],
    "width --split bl\t": ["width", "--split", "blocked"],
    "width --split=bl\t": ["width", "--split", "blocked"],
    "noise --missing m\t": ["noise", "--missing", "model"],
    "width --missing m\t": ["width", "--missing", "m"],
    "noise --noise gaussian,ra\t": ["noise", "--noise", "gaussian,rayleigh"],
    "noise --labels ce\t": ["noise", "--labels", "cells.csv"],
    "noise --trials ce\t": ["noise", "--trials", "ce"],
    "run --device cp\t": ["run", "--device", "cpu"],
    "run --out r\t": ["run", "--out", "results"],
    "status r\t": ["status", "results"],
    "status noise --js\t": ["status", "noise", "--json"],
    "completion z\t": ["completion", "zsh"],
}


class Completing:
    def arguments_given(self, folder):
        """Has the shell run each of CASES, with a stand-in that prints its arguments."""
        process, terminal = pty.fork()
        if process == 0:
            os.chdir(folder)
            path = f"{folder}/bin:{os.environ['PATH']}"
            os.execvpe(self.shell[0], self.shell, {"HOME": folder, "PATH": path, "TERM": "dumb"})
        self.addCleanup(os.waitpid, process, 0)
        self.addCleanup(os.close, terminal)

        def enter(line):
            os.write(terminal, line.encode() + b"\n")
            seen = ""
            while not (found := re.search(r"given<(.*)>\r\n", seen)):
                self.assertTrue(select.select([terminal], [], [], 60)[0], f"{line}: {seen}")
                seen += os.read(terminal, 4096).decode(errors="replace")
            # Shells differ in what they put after a flag or a folder.
            return [word.rstrip("/,") for word in re.split(r"><|=", found[1]) if word]

        enter(self.set_up + "source ./script; latentsweep ready")
        return {typed: enter("latentsweep " + typed) for typed in CASES}

    def test_tab(self):
        with tempfile.TemporaryDirectory() as folder:
            for name in ("bin", "results"):
                Path(folder, name).mkdir()
            for name in ("cells.csv", "my data.csv", "rows.csv"):
                Path(folder, name).touch()
            stand_in = Path(folder, "bin/latentsweep")
            stand_in.write_text('#!/bin/sh\necho "given$(printf "<%s>" "$@")"\n')
            stand_in.chmod(0o755)
            script = subprocess.check_output([PROGRAM, "completion", self.shell[0]])
            Path(folder, "script").write_bytes(script)
            self.maxDiff = None
            self.assertEqual(self.arguments_given(folder), CASES)


class Bash(Completing, unittest.TestCase):
    shell = ("bash", "--norc")
    set_up = "unset HISTFILE; "


class Zsh(Completing, unittest.TestCase):
    shell = ("zsh", "-f")
    set_up = "autoload compinit; compinit -u -D; "


class Fish(Completing, unittest.TestCase):
    shell = ("fish", "--no-config", "--private", "--features=no-query-term")
    set_up = ""


if __name__ == "__main__":
    if not shutil.which(sys.argv[1].lower()):
        print(f"Skipped: {sys.argv[1].lower()} is not installed.")
        sys.exit(77)
    unittest.main()
