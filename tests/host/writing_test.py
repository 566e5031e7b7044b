"""Users' text stays text in all that the program writes, as other parsers see it.

Usage: writing_test.py PROGRAM
"""

import csv
import html.parser
import io
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import tomllib
import unittest
from pathlib import Path
from xml.etree import ElementTree

PROGRAM = Path(sys.argv.pop(1)).resolve()
SAMPLE = Path(__file__).resolve().parents[3] / "shared" / "cases" / "markup_labels.csv"
QUICK = ["--sigmas", "0,1", "--trials", "1", "--inducing", "4", "--iterations", "3"]
QUICK += ["--device", "cpu"]

# Each with the cell that it must become.
TEXTS = {
    "=1+1": "'=1+1",
    "@SUM(A1)": "'@SUM(A1)",
    "+A1": "'+A1",
    "-2+3": "'-2+3",
    "-1": "-1",
    "+2.5": "+2.5",
    "\u00a0=2": "'\u00a0=2",
    "\uff1d3": "'\uff1d3",
    "'=4": "''=4",
    "a;=5": "a;'=5",
    "a; @6": "a;' @6",
    'a;"=7"': 'a;\'"=7"',
    "a\t-b": "a\t'-b",
    "a\n=8": "a\n'=8",
    "a,=9": "a,=9",
    "it's": "it's",
    "<i>A</i> & ]]>": "<i>A</i> & ]]>",
    "\x1b[2J发": "\x1b[2J发",
}
COLUMN = "</li><script>&amp;\"'\x1b[2J\x01\x7f\x9b\ufffe\\n # Größe"
FOLDER = "-<b>&'\"$(touch x)`y` 100%j\\\x1b[2J\t\r\n#SBATCH\n#PBS\n"
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")


def cells(path, delimiter=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


class Page(html.parser.HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags = set()
        self.texts = []
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


class Writing(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        # No spec can name a data file that is not UTF-8, but the results may lie anywhere.
        self.out = self.root / os.fsdecode(b"caf\xe9") / FOLDER
        self.data = self.root / FOLDER / "=a\tb.csv"
        self.data.parent.mkdir()
        draw = random.Random(1).gauss
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["", "kind", "a", "b", "c", COLUMN, COLUMN + "2"])
        self.names = [*TEXTS, *(f"row {i}" for i in range(2 * len(TEXTS)))]
        for name, kind in zip(self.names, [*TEXTS] * 3, strict=True):
            writer.writerow([name, kind, draw(), draw(), draw(), 7, draw()])
        self.data.write_bytes(text.getvalue().encode())

    def run_program(self, *words, status=0, **more):
        """What it printed, which must be UTF-8 that a terminal only shows."""
        done = subprocess.run([PROGRAM, *words], cwd=self.root, capture_output=True, **more)
        printed = (done.stdout + done.stderr).decode()
        self.assertEqual(done.returncode, status, printed)
        self.assertNotRegex(printed, CONTROL)
        return printed

    def sweep(self, *words):
        return self.run_program("noise", *words, "--label", "kind", "--out", self.out, *QUICK)

    def shell_words(self, command):
        script = "latentsweep() { printf '%s\\0' \"$@\"; }\n" + command
        done = subprocess.run(["sh", "-c", script], cwd=self.root, capture_output=True, check=True)
        return os.fsdecode(done.stdout).split("\0")[:-1]

    def check_no_formula(self):
        tables = list(self.out.glob("*/*.csv"))
        self.assertGreaterEqual(len(tables), 5)
        for path in tables:
            for delimiter in ",;\t":
                for cell in (cell for row in cells(path, delimiter) for cell in row):
                    # Split elsewhere, a line may start with a number and its comma.
                    plain = re.match(r"[-+][\d.]+(e[-+]\d+)?(,|$)", cell)
                    self.assertTrue(plain or not re.match(r"\s*[-=+@\uff1d]", cell), repr(cell))

    def read_page(self):
        markup = (self.out / "report.html").read_bytes().decode()
        self.assertNotRegex(markup, CONTROL)
        figures = re.findall("<svg.*?</svg>", markup, re.DOTALL)
        self.assertTrue(figures)
        for figure in figures:
            tags = {element.tag for element in ElementTree.fromstring(figure).iter()}
            self.assertFalse(tags & {"script", "b", "i"})
        page = Page(markup)
        self.assertFalse(page.tags & {"script", "b", "i"})
        return page

    def test_tables(self):
        self.sweep(self.data)
        self.check_no_formula()
        names = [row[0] for row in cells(self.out / "noise/embedding.csv")[1:]]
        self.assertEqual(names, [TEXTS.get(name, name) for name in self.names])
        header, *rows = cells(self.out / "noise/classes.csv")
        self.assertEqual({row[header.index("class")] for row in rows}, set(TEXTS.values()))

    def test_the_page_and_its_command(self):
        printed = self.sweep(self.data)
        self.assertIn("</li><script>&amp;", printed)
        texts = self.read_page().texts
        self.assertIn("</li><script>&amp;", "".join(texts))
        (command,) = (text for text in texts if text.startswith("latentsweep run"))
        self.assertEqual(self.shell_words(command)[1], str(self.out / "spec.toml"))

    def test_the_spec_and_the_store(self):
        self.sweep(self.data, "--drop", COLUMN + "2")
        (study,) = tomllib.loads((self.out / "spec.toml").read_bytes().decode())["noise"]
        self.assertEqual((study["data"], study["drop"]), (str(self.data), [COLUMN + "2"]))
        manifest = json.loads((self.out / "store/manifest.json").read_bytes().decode())
        self.assertEqual(manifest["studies"][0]["options"]["drop"], [COLUMN + "2"])
        self.run_program("run", self.out / "spec.toml", "--out", "again")
        self.assertEqual(
            *(cells(at / "noise/embedding.csv") for at in (self.out, self.root / "again"))
        )

    def test_standard_input_is_not_read_as_both_spec_and_data(self):
        printed = self.run_program("run", "-", input=b"[[noise]]\ndata = '-'\n", status=2)
        self.assertRegex(printed, "line 2.*only once")

    def test_errors(self):
        printed = self.run_program("noise", self.out / "none.csv", status=2)
        self.assertIn("caf\\xe9", printed)
        self.assertIn("\\u001b[2J", printed)

    def test_job_scripts(self):
        sbatch = self.root / "sbatch"
        sbatch.write_text("#!/bin/sh\necho 1\n")
        sbatch.chmod(0o700)
        spec = "[[noise]]\ngenerate = 'clusters'\nsamples = 30\nsigmas = 0\niterations = 3\n"
        (self.root / "s.toml").write_text(spec)
        variables = {"PATH": f"{self.root}:{os.environ['PATH']}", "SLURM_ARRAY_TASK_ID": "0"}
        printed = self.run_program(
            "submit", "s.toml", "--shards", "1", "--trials", "1", "--out", self.out, env=variables
        )
        command = re.search('latentsweep status .*?\n"', printed)[0]
        self.assertEqual(self.shell_words(command), ["status", str(self.out)])
        for shell, name in ("sh", "shard.sh"), ("bash", "report.sh"):
            script = self.out / "store/jobs/1" / name
            # sbatch refuses a DOS line ending, and finds directives even within quotes.
            self.assertNotRegex(script.read_bytes(), b"\r|\n#")
            (self.out / "report.html").unlink(missing_ok=True)
            subprocess.run(
                [shell, script], cwd=self.root, env=variables, capture_output=True, check=True
            )
            self.assertTrue((self.out / "report.html").exists())
        self.assertFalse((self.root / "x").exists())

    @unittest.skipUnless(SAMPLE.exists(), "shared/cases is not beside the checkout")
    def test_the_sample(self):
        self.sweep(SAMPLE)
        self.check_no_formula()
        self.read_page()
        header, *rows = cells(self.out / "noise/classes.csv")
        self.assertEqual(
            {row[header.index("class")] for row in rows}, {"<i>A</i>", "'=1+1", "C & D"}
        )


if __name__ == "__main__":
    unittest.main(verbosity=2)
