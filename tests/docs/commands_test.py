"""Runs the shell blocks of the manual, and the examples of the help.

A page's blocks run in order, in a folder that has the files of fixtures.py. A comment on the line
above a block changes that:

    <!-- slow -->             Only SlowCommands runs it.
    <!-- not run: REASON -->  Its options and its scripts' paths are checked, like every block's.

Usage: commands_test.py PROGRAM SUITE
"""

import functools
import itertools
import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import fixtures
import single_cells
from pages import PAGES, ROOT, Block, blocks, prose

PROGRAM = Path(sys.argv.pop(1)).resolve()

# There is no Slurm to submit to. BRIEF cuts the training short, where the command leaves it open.
PRELUDE = r"""
set -euo pipefail
latentsweep() {
  local more=()
  case $1,${BRIEF-} in
    submit,*) more=(--dry-run) ;;
    width,yes) [[ $* == *--steps* ]] || more=(--steps 10) ;;
    noise,yes) [[ $* == *--iterations* ]] || more=(--iterations 5) ;;
  esac
  [[ $1,${BRIEF-} != width,yes || $* == *--trials* ]] || more+=(--trials 2)
  "$PROGRAM" "$1" "${more[@]}" "${@:2}"
}
./run() { latentsweep "$@"; }
set -x
"""


@functools.cache
def help_of(*command):
    ended = subprocess.run(
        [PROGRAM, *command, "--help"], capture_output=True, text=True, check=False
    )
    return ended.stdout


def commands():
    listed = help_of().partition("Commands:")[2].partition("Examples:")[0]
    return list(dict.fromkeys(re.findall(r"^  ([a-z]+)", listed, re.MULTILINE)))


def examples(command):
    return help_of(command).partition("\nExamples:\n")[2].splitlines()


def help_blocks():
    marks = {"selftest": "not run: needs a GPU", "bench": "slow"}
    return [Block(marks.get(name, ""), "sh", "\n".join(examples(name))) for name in commands()]


def shell_blocks():
    """By page."""
    found = {page.name: blocks(page.read_text()) for page in PAGES} | {"--help": help_blocks()}
    return {name: [block for block in all if block.language == "sh"] for name, all in found.items()}


def option_faults(command, words):
    if command in ("--help", "--version", "COMMAND"):
        return []
    if command not in commands():
        return [f"no command {command}"]
    forms = dict(re.findall(r"^  (--[a-z-]+) ?(\S*)", help_of(command), re.MULTILINE))
    faults = []
    for flag, value in itertools.pairwise([*words, ""]):
        if flag in ("--", "|", "&&"):
            break
        if flag.startswith("--") and flag not in (*forms, "--help"):
            faults.append(f"{command} has no option {flag}")
        elif value and re.fullmatch(r"[a-z][^A-Z]*\|[^A-Z]*", forms.get(flag, "")):
            choices = forms[flag].removesuffix(",...").split("|")
            faults += [f"{flag} has no choice {v}" for v in value.split(",") if v not in choices]
    return faults


def line_faults(line):
    words = shlex.split(line, comments=True)
    faults = []
    for following, word in enumerate(words, 1):
        if re.fullmatch(r"(\./)?(scripts|tests|bench|examples)/[\w/.-]+|\./(run|check)", word):
            written = "/data/" in word or "/results/" in word
            faults += [] if written or (ROOT / word).exists() else [f"no file {word}"]
        is_program = Path(word).name == "latentsweep" or word == "./run"
        if is_program and words[following:] and not words[following - 2].endswith(".py"):
            faults += option_faults(words[following], words[following + 1 :])
    return faults


def run_page(page_blocks, brief):
    """Returns the output where a command fails."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in fixture_files().items():
            if brief and name.endswith(".toml"):
                text = text.replace("[[width]]", "[[width]]\nsteps = 10")
                text = text.replace("[[noise]]", "[[noise]]\niterations = 5")
            Path(folder, name).write_text(text)
        single_cells.write_h5ad(Path(folder, "cells.h5ad"), *single_cells.counts())
        Path(folder, "examples").symlink_to(ROOT / "examples")
        script = PRELUDE + "\n".join(block.text for block in page_blocks)
        # The limit stops a block that takes hours and lacks its mark.
        ended = subprocess.run(
            ["timeout", "200" if brief else "1800", "bash", "-c", script],
            cwd=folder,
            env=os.environ | {"PROGRAM": PROGRAM, "HOME": folder, "BRIEF": "yes" if brief else ""},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
    return f"status {ended.returncode} after:\n{ended.stdout[-3000:]}" if ended.returncode else ""


fixture_files = functools.cache(fixtures.files)


def check_pages(test, marks, brief):
    for page, all_blocks in shell_blocks().items():
        chosen = [block for block in all_blocks if block.mark in marks]
        if chosen and not page.startswith("tutorial-"):  # tutorials_test.py runs those
            with test.subTest(page):
                failure = run_page(chosen, brief)
                if failure:
                    test.fail(f"{failure}\n{__doc__}")


class Commands(unittest.TestCase):
    def test_blocks_run_with_brief_training(self):
        check_pages(self, [""], brief=True)

    def test_every_command_has_examples(self):
        self.assertIn("completion", commands())
        self.assertEqual([command for command in commands() if not examples(command)], [])

    def test_blocks_name_real_options_and_files(self):
        for page, all_blocks in shell_blocks().items():
            for block in all_blocks:
                self.assertRegex(block.mark, r"^(|slow|not run: .+)$", page)
                for line in block.text.replace("\\\n", " ").splitlines():
                    self.assertEqual(line_faults(line), [], f"{page}: {line}")

    def test_commands_within_sentences_name_real_options(self):
        for page in PAGES:
            for code in re.findall(r"`([^`]+)`", prose(page.read_text())):
                if code.startswith(("latentsweep ", "./run ")) and " --" in code:
                    self.assertEqual(line_faults(code), [], f"{page.name}: {code}")

    def test_faults_are_found(self):
        self.assertEqual(line_faults("./run wide"), ["no command wide"])
        self.assertEqual(line_faults("scripts/none"), ["no file scripts/none"])
        self.assertEqual(
            line_faults("a/latentsweep bench --kernels step,stop --quick"),
            ["--kernels has no choice stop", "bench has no option --quick"],
        )
        failing = Block("", "sh", "latentsweep inspect none.csv | cat\nlatentsweep devices")
        self.assertIn("status 2", run_page([failing], brief=True))


class SlowCommands(unittest.TestCase):
    def test_blocks_run_as_written(self):
        check_pages(self, ["", "slow"], brief=False)


if __name__ == "__main__":
    unittest.main()
