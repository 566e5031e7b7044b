"""The report and its figures, in headless Chromium at a desktop's width and a phone's.

Usage: browser_test.py PROGRAM
"""

import csv
import importlib.util
import random
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = Path(sys.argv.pop(1)).resolve()
CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")
SKIPPED = 77

SPEC = """
trials = 3
[[width]]
generate = "tcl"
widths = [4, 8]
samples = [300, 600]
steps = 40
probe_points = 20
[[width]]
name = "file"
data = "cells.csv"
label = "kind"
frames = 4
widths = [4, 8]
steps = 20
[[noise]]
data = "cells.csv"
label = "kind"
sigmas = [0, 1, 2, 3]
latents = 3
inducing = 6
iterations = 15
max_error = 0.3
[[noise]]
name = "unlabelled"
data = "cells.csv"
sigmas = [0, 2]
latents = 1
inducing = 4
iterations = 5
"""
FIGURES = {
    "width": "mi mcc test_loss train_loss learning_curves sources leakage gamma log_bound",
    "file": "test_loss agreement knn_error svm_error logistic_error learning_curves",
    "noise": "p_false latent_by_class latent_by_cluster confusion relevance",
    "unlabelled": "disagreement latent_by_cluster confusion relevance",
}

# Each text that leaves its picture, covers another, or is too small to read.
BAD_TEXTS = """() => [...document.querySelectorAll('svg')].flatMap(svg => {
  const frame = svg.getBoundingClientRect();
  const scale = frame.width / svg.viewBox.baseVal.width;
  const texts = [...svg.querySelectorAll('text')].map(
    t => [t.textContent, t.getBoundingClientRect()]);
  const shared = (a, b) => Math.min(Math.min(a.right, b.right) - Math.max(a.left, b.left),
                                    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top));
  return texts.flatMap(([text, box], i) => [
    scale < 0.6 && `small: ${text}`,
    Math.max(frame.left - box.left, box.right - frame.right, frame.top - box.top,
             box.bottom - frame.bottom) > 1 && `outside: ${text}`,
    ...texts.slice(0, i).map(([other, at]) => shared(box, at) > 2 && `${text} covers ${other}`),
  ]).filter(Boolean);
})"""


class Browser(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        from playwright.sync_api import sync_playwright

        driver = cls.enterClassContext(sync_playwright())
        cls.browser = driver.chromium.launch(executable_path=CHROMIUM)
        cls.addClassCleanup(cls.browser.close)
        cls.root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        draw = random.Random(1).gauss
        kinds = [
            "<b>bold</b>",
            "A name that is far too long for any legend to hold",
            *"abcdefghijkl",
        ]
        with (cls.root / "cells.csv").open("w", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(["kind", "x", "y", "z", "year"])
            for row in range(140):
                k = row % len(kinds)
                writer.writerow([kinds[k], draw(k), draw(k % 4), draw(), 2000 + row % 3])
        (cls.root / "s.toml").write_text(SPEC)
        cls.call("run", "s.toml", "--device", "cpu", "--out", "whole")

    @classmethod
    def call(cls, *words):
        done = subprocess.run([PROGRAM, *words], cwd=cls.root, capture_output=True, text=True)
        if done.returncode != 0:
            raise AssertionError(done.stderr)

    def faults(self, page, file):
        """Opens the file, offline."""
        found = []
        listeners = {
            "console": lambda message: found.append(message.text),
            "pageerror": lambda error: found.append(str(error)),
            "request": lambda asked: asked.url == file.as_uri() or found.append(asked.url),
        }
        for event, listener in listeners.items():
            page.on(event, listener)
        page.goto(file.as_uri())
        found += page.evaluate(BAD_TEXTS)
        if page.locator("parsererror").count() > 0:
            found.append("not XML")
        for event, listener in listeners.items():
            page.remove_listener(event, listener)
        return found

    def page(self, width):
        page = self.browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        self.addCleanup(page.close)
        return page

    def check_report(self, name):
        """Returns the page's text."""
        for width in 1300, 375:
            page = self.page(width)
            self.assertEqual(self.faults(page, self.root / name / "report.html"), [])
            self.assertLessEqual(page.evaluate("document.documentElement.scrollWidth"), width)
            self.assertLess(page.locator(".lead").first.bounding_box()["y"], 400)
            self.assertGreater(page.locator("figure").count(), 0)
        for address in page.eval_on_selector_all(
            "a", "all => all.map(a => a.getAttribute('href'))"
        ):
            self.assertTrue(address[0] == "#" or (self.root / name / address).is_file(), address)
        return page.inner_text("body")

    def test_a_whole_sweep(self):
        text = self.check_report("whole")
        for part in "No width can be", "(years)", "did not converge", "inducing = 6", "cpu":
            self.assertIn(part, text)
        self.assertIn("<b>bold</b>", text)
        self.assertIn("latentsweep run ", text)

    def test_each_figure_is_a_file(self):
        page = self.page(1300)
        for study, names in FIGURES.items():
            for name in names.split():
                file = self.root / "whole" / study / "figures" / f"{name}.svg"
                self.assertEqual(self.faults(page, file), [], file)
                self.assertNotRegex(file.read_text(), re.compile(r'"[^"]*\b(nan|inf)\b'))

    def test_one_trial_replaces_the_figures_of_more(self):
        shutil.copytree(self.root / "whole", self.root / "one")
        self.call("run", "s.toml", "--device", "cpu", "--trials", "1", "--out", "one")
        self.assertIn("one trial gives no interval", self.check_report("one").lower())
        self.assertFalse((self.root / "one/file/figures/agreement.svg").exists())

    def test_half_a_sweep(self):
        self.call("run", "s.toml", "--device", "cpu", "--shard", "0/2", "--out", "half")
        self.call("report", "half")
        self.assertIn("The sweep is unfinished", self.check_report("half"))

    def test_planted_faults_are_seen(self):
        file = self.root / "faulty.html"
        file.write_text(
            '<img src="absent.png"><script>throw new Error("planted")</script>'
            '<svg width="99" height="99" viewBox="0 0 99 99"><text x="90" y="50">first</text>'
            '<text x="80" y="50">second</text></svg>'
        )
        found = "\n".join(self.faults(self.page(375), file))
        for part in "absent.png", "planted", "outside: first", "second covers first":
            self.assertIn(part, found)


if __name__ == "__main__":
    if CHROMIUM is None or importlib.util.find_spec("playwright") is None:
        print("Skipped: it needs Chromium, and the package playwright.")
        sys.exit(SKIPPED)
    unittest.main(verbosity=2)
