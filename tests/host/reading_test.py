"""Files as users save them give the right values, or the right message.

Usage: reading_test.py PROGRAM SUITE
"""

import collections
import csv
import gzip
import io
import json
import math
import statistics
import subprocess
import sys
import tempfile
import tomllib
import unittest
from pathlib import Path

PROGRAM = Path(sys.argv.pop(1)).resolve()
SHARED = Path(__file__).resolve().parents[3] / "shared"
DATA, CASES = SHARED / "data", SHARED / "cases"
QUICK = ["--sigmas", "0", "--trials", "1", "--inducing", "4", "--iterations", "2"]
QUICK += ["--device", "cpu"]
SKIPPED = 77


def cells(path, **dialect):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, **dialect))


def columns_of(header, *rows):
    return dict(zip(header, zip(*rows, strict=True), strict=True))


class Reading(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_program(self, *words, status=0, **more):
        done = subprocess.run([PROGRAM, *words], cwd=self.root, capture_output=True, **more)
        self.assertEqual(done.returncode, status, done.stderr.decode())
        return done

    def inspect(self, *words, **more):
        return json.loads(self.run_program("inspect", *words, "--json", **more).stdout)

    def sweep(self, *words):
        """What it printed."""
        self.out = Path(tempfile.mkdtemp(dir=self.root))
        done = self.run_program("noise", *words, *QUICK, "--out", self.out)
        return (done.stdout + done.stderr).decode()

    def refusal(self, *words):
        return self.run_program("noise", *words, *QUICK, "--out", "no", status=2).stderr.decode()

    def check(self, seen, features, labels=()):
        """`features` has each column's cells, in Python's spelling or NA."""
        self.assertEqual(seen["columns"], list(features))
        self.assertEqual(seen["classes"], collections.Counter(labels))
        self.assertEqual(seen["missing_cells"], sum(c.count("NA") for c in features.values()))
        for mean, (name, column) in zip(seen["column_means"], features.items(), strict=True):
            self.assertEqual(seen["rows"], len(column))
            numbers = [float(cell) for cell in column if cell != "NA"]
            rounding = 1e-12 * max(map(abs, numbers))
            self.assertTrue(math.isclose(mean, statistics.fmean(numbers), abs_tol=rounding), name)

    def mean(self, seen, name):
        return seen["column_means"][seen["columns"].index(name)]


class SharedFiles(Reading):
    def test_labels_that_look_like_numbers(self):
        path = CASES / "numeric_labels.csv"
        seen, features = self.inspect(path, "--label", "kind"), columns_of(*cells(path))
        self.check(seen, features, features.pop("kind"))
        self.assertEqual(set(seen["classes"]), {"1", "10", "1.5"})
        self.assertIn("60 rows of 6 features", self.sweep(path, "--label", "kind"))
        classes = columns_of(*cells(self.out / "noise/classes.csv"))["class"]
        self.assertEqual(set(classes), {"1", "10", "1.5"})

    def test_one_mistyped_number(self):
        self.assertIn('line 22, column "g4"', self.refusal(CASES / "typo.csv", "--label", "kind"))

    def test_a_file_cut_short(self):
        for rule in "error", "drop", "model":
            message = self.refusal(CASES / "cut_short.csv", "--missing", rule)
            self.assertRegex(message, "(?s)line 61: .*cut short")

    def test_names_with_markup(self):
        """writing_test.py follows them into the results."""
        path = CASES / "markup_labels.csv"
        features = columns_of(*cells(path))
        self.check(self.inspect(path, "--label", "kind"), features, features.pop("kind"))

    def test_wine(self):
        path = DATA / "winequality_red.csv"
        rows = [[cell.replace(",", ".") for cell in row] for row in cells(path, delimiter=";")]
        features = columns_of(*rows)
        asked = {name: features[name] for name in ("Id", "density")}
        self.check(self.inspect(path, "--columns", "Id,density"), asked)
        del features["Id"]
        seen = self.inspect(path, "--label", "quality")
        self.check(seen, features, features.pop("quality"))
        self.assertEqual((seen["rows"], seen["ignored"]), (1599, {"Id": "IDs"}))
        self.assertAlmostEqual(self.mean(seen, "density"), 0.996747, 6)
        self.assertIn('Left out: column "Id" (IDs)', self.sweep(path, "--label", "quality"))

    def test_genes_in_rows(self):
        path = DATA / "pbmc_raw.txt"
        barcodes, *rows = cells(path, delimiter="\t")
        seen = self.inspect(path, "--transpose")
        self.check(seen, {gene: counts for gene, *counts in rows})
        self.assertEqual((seen["rows"], len(seen["columns"])), (80, 230))
        self.assertAlmostEqual(self.mean(seen, "MS4A1"), 0.3875, 12)
        self.assertIn("--transpose", "".join(self.inspect(path)["warnings"]))
        self.sweep(path, "--transpose", "--normalize", "library-log")
        self.assertEqual([row[0] for row in cells(self.out / "noise/embedding.csv")[1:]], barcodes)

    def test_penguins(self):
        words = DATA / "penguins.csv", "--label", "species"
        seen, features = self.inspect(*words), columns_of(*cells(words[0]))
        del features["island"], features["sex"], features["year"]
        self.check(seen, features, features.pop("species"))
        self.assertEqual(seen["ignored"], {"island": "text", "sex": "text", "year": "years"})
        self.assertAlmostEqual(self.mean(seen, "body_mass_g"), 4201.754386, 6)
        self.assertRegex(self.refusal(*words), "(?s)8 missing cells.*line 5.*--missing")
        printed = self.sweep(*words, "--missing", "drop")
        self.assertRegex(printed, r'342 rows.*"island", "sex" \(text\)')

    def test_oil(self):
        files = {"oil_test.txt": "oil_test_labels.txt", "oil_train.txt": "oil_train_labels.txt"}
        for data, labels in files.items():
            rows, marks = (
                [line.split() for line in (DATA / name).read_text().splitlines()]
                for name in (data, labels)
            )
            seen = self.inspect(DATA / data, "--labels", DATA / labels)
            features = columns_of([f"column {i + 1}" for i in range(12)], *rows)
            self.check(seen, features, [str([*map(float, row)].index(1) + 1) for row in marks])
            self.assertEqual(seen["rows"], 1000)
        self.assertEqual(seen["classes"], {"1": 343, "2": 316, "3": 341})

    def test_eeg(self):
        features = columns_of(*cells(DATA / "eeg_eye_state.csv"))
        labels = features.pop("class")
        seen = self.inspect(DATA / "eeg_eye_state.csv", "--label", "class")
        self.check(seen, features, labels)
        arff = self.inspect(DATA / "eeg_eye_state.arff", "--label", "eyeDetection")
        for key in "rows", "column_means", "classes":
            self.assertEqual(arff[key], seen[key])

    def test_guo(self):
        features = columns_of(*cells(DATA / "guo_qpcr.csv"))
        seen = self.inspect(DATA / "guo_qpcr.csv", "--label", "1")
        self.check(seen, features, features.pop(""))
        self.assertEqual((seen["rows"], len(seen["columns"]), len(seen["classes"])), (437, 48, 10))


HEADER = ["kind", "Größe", "mass", "count"]
ROWS = [
    ["café", "1.25", "1234.5", "12"],
    ["wild type", "-0.5", "987.25", "7"],
    ["café", "NA", "20450.75", "1500"],
    ["wild type", "3.125", "1000000.5", "0"],
    ["café", "2e-3", "15.5", "33"],
    ["wild type", "0.75", "NA", "2048"],
    ["café", "-4.5", "640.125", "91"],
]


def saved(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def respelled(mark=".", groups="", missing="NA"):
    def spell(cell):
        if cell == "NA":
            return missing
        whole, point, fraction = cell.partition(".")
        if whole.isdigit():
            whole = f"{int(whole):,}".replace(",", groups)
        return whole + (point and mark) + fraction

    return [HEADER, *([kind, *map(spell, rest)] for kind, *rest in ROWS)]


CLEAN = saved()
NAMED_ROWS = [[f"s{i}", *row] for i, row in enumerate(ROWS)]
FORMS = {
    "clean": CLEAN,
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "spaces": saved(delimiter=" "),
    "aligned": "".join(
        "".join(f"{json.dumps(c, ensure_ascii=False) if ' ' in c else c:>14}" for c in row) + "\n"
        for row in (HEADER, *ROWS)
    ),
    "declared separator": "sep=;\n" + saved(delimiter=";"),
    "decimal commas": saved(respelled(","), delimiter=";"),
    "decimal commas in quotes": saved(respelled(",")),
    "decimal commas and tabs": saved(respelled(","), delimiter="\t"),
    "grouped by commas": saved(respelled(".", ",")),
    "grouped by points": saved(respelled(",", "."), delimiter=";"),
    "grouped by apostrophes": saved(respelled(".", "'"), delimiter=";"),
    "grouped by narrow spaces": saved(respelled(",", "\u202f"), delimiter=";"),
    "all in quotes": saved(quoting=csv.QUOTE_ALL),
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "Excel's Unicode text": saved(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "UTF-16, big end first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "CRLF": saved(lineterminator="\r\n"),
    "CR": saved(lineterminator="\r"),
    "CR CRLF": saved(lineterminator="\r\r\n"),
    "no last line ending": CLEAN.rstrip(),
    "titles": "Plate 3\nExported 2024-03-01, by hand\n\n" + CLEAN,
    "padded titles": "Plate 3,,,\n,,,\n" + CLEAN,
    "comments": "# a, b\n" + CLEAN.replace("12\n", "12\n# 1, 2, 3, 4\n") + "# end\n",
    "empty rows": "\n" + CLEAN.replace("12\n", "12\n\n,,,\n") + ",,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": saved([HEADER]) + saved(ROWS).replace("\n", ",\n"),
    "a row of dashes for units": saved([HEADER, ["", "-", "-", "-"], *ROWS]),
    "a rule below the header": saved([HEADER, ["----"] * 4, *ROWS], delimiter="\t"),
    "copied from Markdown": f"```csv\n{CLEAN}```\n",
    "spaces around cells": CLEAN.replace(",", " , "),
    "short header": saved([HEADER, *NAMED_ROWS], delimiter="\t"),
    "row names": saved([["", *HEADER], *NAMED_ROWS]),
    "row numbers": saved([["", *HEADER], *([i, *row] for i, row in enumerate(ROWS))]),
    "IDs": saved([["ID", *HEADER], *([900 - 7 * i, *row] for i, row in enumerate(ROWS))]),
    "gzip": gzip.compress(CLEAN.encode()),
    "ARFF": "@relation r\n@attribute kind {café,'wild type'}\n"
    + "".join(f"@attribute {name} numeric\n" for name in HEADER[1:])
    + "@data\n"
    + saved(respelled(missing="?")[1:]).replace("wild type", "'wild type'"),
}
for word in "", "NaN", "nan", "N/A", "#N/A", "null", "NULL", "None", "?", ".", "-":
    FORMS[f"missing as {word!r}"] = saved(respelled(missing=word))

SPEC = """seed = 3
trials = 1

[[noise]]
name = "first"
data = "table.csv"
label = "kind"
columns = ["Größe", "count"]
missing = "drop"
sigmas = [0, 0.5]
latents = 1
inducing = 4
iterations = 2
"""
SPEC_FORMS = {
    "UTF-8 with a mark": SPEC.encode("utf-8-sig"),
    "UTF-16": SPEC.encode("utf-16"),
    "CRLF": SPEC.replace("\n", "\r\n"),
    "CR": SPEC.replace("\n", "\r"),
    "no last line ending": SPEC.rstrip(),
    "comments and empty lines": "# My sweep\n\n" + SPEC.replace("\n", " # why\n\n"),
    "indented": SPEC.replace("\n", " \n\t"),
    "single quotes": SPEC.replace('"', "'"),
    "trailing comma": SPEC.replace("0.5]", "0.5,]"),
}


class SavedAgain(Reading):
    def save(self, content, name="table.csv"):
        (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def check_table(self, seen, header=HEADER):
        features = columns_of(header, *ROWS)
        self.check(seen, features, features.pop(header[0]))

    def test_forms(self):
        for form, content in FORMS.items():
            with self.subTest(form):
                self.check_table(self.inspect(self.save(content), "--label", "kind"))

    def test_text_in_another_encoding_needs_its_name(self):
        for encoding in "utf-16-le", "cp1252", "mac_roman":
            name = self.save(CLEAN.encode(encoding))
            self.assertRegex(self.refusal(name), "(?s)line 1: .*--encoding")
            spelt = {"utf-16-le": "utf-16le", "mac_roman": "macintosh"}.get(encoding, encoding)
            self.check_table(self.inspect(name, "--label", "kind", "--encoding", spelt))

    def test_standard_input(self):
        for content in CLEAN.encode(), FORMS["gzip"], FORMS["Excel's Unicode text"]:
            self.check_table(self.inspect("-", "--label", "kind", input=content))

    def test_no_header(self):
        seen = self.inspect(self.save(saved(ROWS)), "--label", "1")
        self.check_table(seen, [f"column {i + 1}" for i in range(4)])
        self.assertIn("no header", "".join(seen["assumed"]))

    def test_samples_in_columns(self):
        for rows in [HEADER, *ROWS], [["", *HEADER], *NAMED_ROWS]:
            name = self.save(saved(zip(*rows, strict=True)))
            self.check_table(self.inspect(name, "--transpose", "--label", "kind"))

    def test_names_match_whatever_their_case_and_spaces(self):
        words = "--label", " KIND ", "--columns", "GRÖßE, Mass ,COUNT"
        self.check_table(self.inspect(self.save(CLEAN), *words))

    def test_the_option_that_a_refusal_names_settles_it(self):
        counts = 'a,b\n"1,234",5\n17,6\n'
        years = "2001,2002\n" + "".join(f"0.{i},1.{i}\n" for i in range(1, 6))
        for text, place, option, value, means in (
            (counts, "line 2", "--decimal", ".", [625.5, 5.5]),
            (counts, "line 2", "--decimal", ",", [9.117, 5.5]),
            ("a;b\n1.234;5\n17;6\n", "line 2", "--decimal", ",", [625.5, 5.5]),
            (years, "line 1", "--header", "yes", [0.3, 1.3]),
            (years, "line 1", "--header", "no", [333.75, 334.75]),
            ("a,b\n20.5,5\nUndetermined,6\n", "line 3", "--undetected", "40", [30.25, 5.5]),
        ):
            with self.subTest(text):
                self.assertRegex(self.refusal(self.save(text)), f"(?s){place}.*{option}")
                seen = self.inspect("table.csv", option, value)
                self.assertEqual([round(mean, 9) for mean in seen["column_means"]], means)

    def test_negatives_as_in_accounts_are_not_left_out_unremarked(self):
        for cell in "(2.5)", "2.5-":
            seen = self.inspect(self.save(f"a,b\n1.5,{cell}\n2.5,{cell}\n"))
            self.assertIn('"b" is left out as text', "".join(seen["warnings"]))

    def test_points_that_may_group_thousands_are_remarked(self):
        seen = self.inspect(self.save("a\tb\n1.234\t5.678\n2.345\t6.789\n"))
        self.assertIn("--decimal comma", "".join(seen["assumed"]))

    def test_a_spreadsheets_error_is_no_comment(self):
        for cell in "#DIV/0!", "#NAME?", "####":
            message = self.refusal(self.save(f"a,b\n1.5,2\n# careful!\n{cell},3\n2.5,1\n"))
            self.assertIn(f'line 4, column "a": "{cell}" is not a number', message)

    def test_totals_without_a_name_stop_a_study(self):
        table = "a,b\n1.5,2\n2.5,30\n3.5,9\n0.5,1\n"
        for last, word in ("8,42", "sum"), ("2,10.5", "mean"):
            message = self.refusal(self.save(table + last))
            self.assertIn(f"line 6: the last sample is the {word}", message)
        self.assertNotIn("last sample", str(self.inspect(self.save(table + "8,10.5"))))

    def test_a_name_may_start_like_a_comment(self):
        name = self.save("% made by hand\n,s,t\n% CD4,1.5,2.5\n# of cells,30,40\nmass,1,2\n")
        features = {"% CD4": ("1.5", "2.5"), "# of cells": ("30", "40"), "mass": ("1", "2")}
        self.check(self.inspect(name, "--transpose"), features)

    def test_decimal_commas_between_spaces_separate_nothing(self):
        for top in "", "Table 1: cells, by day\n", "# run 2, 3\n":
            seen = self.inspect(self.save(top + "A 91 -63,68\nB -64 28,27\nA 62 48,95\n"))
            self.check(
                seen, {"column 2": ("91", "-64", "62"), "column 3": ("-63.68", "28.27", "48.95")}
            )

    def test_a_few_rising_counts_are_a_feature(self):
        seen = self.inspect(self.save("a,3,20,41\nb,7,2,5\n"), "--transpose")
        self.check(seen, {"a": ("3", "20", "41"), "b": ("7", "2", "5")})
        seen = self.inspect(self.save("gene,11,12,13\nb,7,2,5\n"), "--transpose")
        self.check(seen, {"b": ("7", "2", "5")})

    def test_an_instruments_export(self):
        text = (
            "* Block Type = 96\n* Run = 3\n\n[Results]\nWell|Sample Name|Target|CT|Tm\n"
            + "".join(
                f"{i + 1}|{{0}}{i}|g|{ct}|{80 + i % 3}.1\n"
                for i, ct in enumerate(["20.5", "Undetermined", "22.5"] * 3)
            )
            + "\nAnalysis Type|Singleplex\nRQ Min/Max Confidence Level|95.0\n"
        )
        features = {"CT": ("20.5", "40", "22.5") * 3, "Tm": ("80.1", "81.1", "82.1") * 3}
        for separator in "\t,;":
            for stem in "s", "Sample ":
                name = self.save(text.format(stem).replace("|", separator))
                self.check(self.inspect(name, "--undetected", "40"), features)

    def run_spec(self, content):
        out = Path(tempfile.mkdtemp(dir=self.root))
        self.run_program("run", self.save(content, "s.toml"), "--device", "cpu", "--out", out)
        spec = tomllib.loads((out / "spec.toml").read_text(encoding="utf-8"))
        return spec, cells(out / "first/embedding.csv")

    def test_transform_says_what_it_takes_from_the_sweep(self):
        rows = "".join(f"{i % 5}.5;{i % 3}.25\n" for i in range(12))
        (self.root / "titled.csv").write_text("Plate\nof today\n" + rows)
        (self.root / "plain.csv").write_text(rows)
        (self.root / "commas.csv").write_text(rows.replace(";", ","))
        options = "--skip 2 --delimiter ; --sigmas 0 --trials 1 --iterations 2 --out o"
        self.run_program("noise", "titled.csv", *options.split())
        done = self.run_program("transform", "o", "plain.csv")
        self.assertEqual(len(done.stdout.splitlines()), 1 + 12)
        self.assertIn("the sweep's --delimiter ';'", done.stderr.decode())
        done = self.run_program("transform", "o", "commas.csv", status=2)
        self.assertIn("the sweep's --delimiter ';'", done.stderr.decode())

    def test_forms_of_a_spec(self):
        self.save(CLEAN)
        clean = self.run_spec(SPEC)
        self.assertEqual(clean[0]["noise"][0]["sigmas"], [0, 0.5])
        self.assertEqual(len(clean[1]), 7)
        for form, content in SPEC_FORMS.items():
            with self.subTest(form):
                self.assertEqual(self.run_spec(content), clean)

    def test_slips_in_a_spec_are_located(self):
        self.save(CLEAN)
        for right, wrong, line in ("[0, 0.5]", "0,5", 10), ('"kind"', "“kind”", 7):
            for ending in "\n", "\r\n":
                name = self.save(SPEC.replace(right, wrong).replace("\n", ending), "s.toml")
                self.assertIn(
                    f"line {line}", self.run_program("run", name, status=2).stderr.decode()
                )


if __name__ == "__main__":
    if sys.argv[1:] == ["SharedFiles"] and not any(DATA.glob("*")):
        print("Skipped: there are no files in shared/data beside the checkout.")
        sys.exit(SKIPPED)
    unittest.main(verbosity=2)
