"""Tables that NumPy, pandas and openpyxl saved, as `inspect` reads them.

Usage: saved_by_peers_test.py PROGRAM
"""

import datetime
import gzip
import io
import json
import struct
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

try:
    import numpy as np
    import openpyxl
    import pandas as pd
    from openpyxl.chart import BarChart, Reference
    from openpyxl.utils.datetime import CALENDAR_MAC_1904
except ImportError as error:
    print(f"Skipped: {sys.executable} lacks {error.name}. ./check installs it.")
    sys.exit(77)

PROGRAM = Path(sys.argv.pop(1)).resolve()
X = np.random.default_rng(1).normal([3, -20, 50], [1, 5, 9], size=(30, 3))
NAMES = ["Gata4", "µ & <b>", "Ct, mean"]
KINDS = ["T cell", "β", "β"] * 10
CLASSES = {"T cell": 10, "β": 20}


class Peers(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def call(self, *arguments, status=0):
        command = [PROGRAM, "inspect", "--json", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return json.loads(done.stdout) if status == 0 else done.stderr

    def expect(self, values, *arguments):
        read = self.call(*arguments)
        values = np.asarray(values, dtype=float).reshape(len(values), -1)
        self.assertEqual((read["rows"], len(read["columns"])), values.shape)
        self.assertEqual(read["missing_cells"], np.isnan(values).sum())
        means = np.nanmean(values, axis=0)
        np.testing.assert_allclose(read["column_means"], means, rtol=1e-12, equal_nan=False)
        return read

    def test_arrays_of_each_type_and_order(self):
        for code in ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"):
            for byte_order, order in ("<C", ">F"):
                with self.subTest(byte_order + code):
                    values = (abs(X) if code[0] == "u" else X).astype(byte_order + code, order)
                    np.save(self.folder / "a.npy", values)
                    self.expect(values, "a.npy")
        for values in (X.mean(axis=0) < X, X[:, 0], np.where(X > 60, np.nan, X)):
            np.save(self.folder / "a.npy", values)
            self.expect(values, "a.npy")

    def test_each_version_in_gzip(self):
        for version in (1, 2, 3):
            with gzip.open(self.folder / "a.npy.gz", "wb") as file:
                np.lib.format.write_array(file, X, (version, 0))
            self.expect(X, "a.npy.gz")

    def test_named_fields(self):
        fields = [("kind", "U7"), ("day", "M8[D]"), *((name, "f8") for name in NAMES)]
        records = np.zeros(len(X), np.dtype(fields, align=True))
        records["kind"], records["day"] = KINDS, np.arange(19000, 19030)
        for name, column in zip(NAMES, X.T, strict=True):
            records[name] = column
        np.save(self.folder / "a.npy", records)
        read = self.expect(X, "a.npy", "--label", "kind")
        self.assertEqual((read["columns"], read["classes"]), (NAMES, CLASSES))
        self.assertEqual(list(read["ignored"]), ["day"])

    def test_data_and_labels_in_one_archive(self):
        for save in (np.savez, np.savez_compressed):
            save(self.folder / "a.npz", y=KINDS, X=X, about={"by": "us"})
            self.assertEqual(self.expect(X, "a.npz", "--labels", "a.npz")["classes"], CLASSES)
        np.savez(self.folder / "a.npz", raw=2 * X, X=X, y=KINDS)
        self.assertIn('"raw" (30, 3), "X" (30, 3)', self.call("a.npz", status=2))
        read = self.expect(X, "a.npz", "--sheet", "X", "--labels", "a.npz")
        self.assertEqual(read["classes"], CLASSES)

    def test_a_frame_in_a_workbook(self):
        values = np.where(X > 60, np.nan, X)
        frame = pd.DataFrame(values, columns=NAMES, index=[f"cell {i}" for i in range(30)])
        frame.insert(0, "kind", KINDS)
        frame.insert(1, "when", pd.date_range("2024-03-01", periods=30, freq="7h"))
        for place in ({}, {"startrow": 3, "startcol": 2}, {"index": False}):
            with self.subTest(**place):
                frame.to_excel(self.folder / "a.xlsx", engine="openpyxl", **place)
                read = self.expect(values, "a.xlsx", "--label", "kind")
                self.assertEqual((read["columns"], read["classes"]), (NAMES, CLASSES))
                self.assertIn("when", read["ignored"])

    def test_an_instruments_export(self):
        book = openpyxl.Workbook()
        book.epoch = CALENDAR_MAC_1904
        book.active.title = "Setup"
        book.active.append(["Block type", "96-well"])
        sheet = book.create_sheet("Results")
        for row in (["Run of plate 7"], [], ["time", *NAMES]):
            sheet.append(row)
        sheet.merge_cells("A1:D1")
        for i, row in enumerate(X.tolist()):
            sheet.append([datetime.time(9, i), *row])
        sheet["XFD100000"].number_format = "0.0"
        sheet.row_dimensions[9].hidden = True
        chart = BarChart()
        chart.add_data(Reference(sheet, 2, 4, 2, 33))
        book.create_chartsheet().add_chart(chart)
        book.save(self.folder / "a.xlsx")
        self.assertIn('"Setup", "Results"', self.call("a.xlsx", status=2))
        read = self.expect(X, "a.xlsx", "--sheet", "results")
        self.assertEqual(read["columns"], NAMES)
        self.assertIn("hidden rows", json.dumps(read))

        sheet["C7"] = "=B7*2"
        book.save(self.folder / "a.xlsx")
        self.assertIn("cell C7", self.call("a.xlsx", "--sheet", "2", status=2))

    def test_an_archive_that_expands_hugely(self):
        packed = io.BytesIO()
        np.savez_compressed(packed, X=np.zeros((4500, 2000)))
        size = struct.pack("<I", zipfile.ZipFile(packed).getinfo("X.npy").file_size)
        understated = packed.getvalue().replace(size, struct.pack("<I", 1000))
        self.assertNotEqual(understated, packed.getvalue())
        for contents in (packed.getvalue(), understated):
            (self.folder / "a.npz").write_bytes(contents)
            self.assertRegex(self.call("a.npz", status=2), "more than 250 times|is damaged")


if __name__ == "__main__":
    unittest.main()
