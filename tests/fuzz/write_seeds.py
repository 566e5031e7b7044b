"""Writes a fuzzer's first inputs, and the words that it may insert.

Usage: write_seeds.py TARGET FOLDER DICTIONARY. Each fuzzer's source says what its input is.
"""

import gzip
import struct
import sys
from pathlib import Path

NUMBERS = ["NA", "NaN", "inf", "1e308", "1e-400", "-0", "1,5", "1.234,5", "1 000", "50%", "2020"]
NUMBERS += ["16384", "1000000", "100000000", "4294967296", "9223372036854775807", "2021-03-04"]

USES = 8  # as `Use::count` in harness.cpp

# Tables so long that the reader estimates their rows, with the choices that lengthen them.
LONG_TEXT = b"a,b\n1,2\n3,4\n5,6\n7,8\n"
LONG_ARFF = b"attribute a real\n@data\n" + b"1\n" * 20
LONG_TABLES = {
    "delimited": (sum(LONG_TEXT) % 512 + 512, LONG_TEXT),
    "arff": (sum(LONG_ARFF) % 512, LONG_ARFF),
    "npy": (4, b"{'descr': '|i1', 'fortran_order': False, 'shape': (9000, 8)}\n\1\2\3"),
    "zip": (
        0,
        b"xl/s\n<sheetData>"
        + b"".join(b"<row><c r='XFD%d'><v>1</v></c></row>" % row for row in range(1, 9))
        + b"</sheetData>",
    ),
}


def delimited():
    table = "id,µg,y,kind\n1,0.5,2,a\n2,1.5,-3e2,b\n3,NA,7,a\n"
    texts = [
        table,
        table.replace(",", ";").replace(".", ",").replace("\n", ";\r\n"),
        table.replace(",", "\t").replace("\n", "\r"),
        "Title\n# comment\n\n" + table + "\nTotal\n",
        "sep=|\n" + table.replace(",", "|"),
        '"a","b"\n"r1",1,"1,234.5"\n"r ""2""\n",3,"4"\n',
        "  1.0   2.0  3\t\n -4.5   5.0  6\t\n",
        "gene,s1,s2,s3\nA,1,Undetermined,3\nB,4,5,6\nkind,x,y,x\n",
        "day,x\n2020-01-02,1\n2020-01-03,2\n",
        "1 0 0\n0 1 0\n0 0 1\n",
        "a\nb\na\n",
    ]
    seeds = [text.encode() for text in texts]
    seeds += [table.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")]
    seeds.append(gzip.compress(table.encode(), mtime=0))
    words = [",", ";", "\t", "\r\n", '"', '""', "'", "#", "\ufeff", "\u2212", "\xa0", "\x1a", "?"]
    return seeds, words + ["Undetermined", "#N/A", "#DIV/0!", "TRUE", "Unnamed: 0", "sep=", "ID"]


def arff():
    header = "attribute 'a b' real\n@attribute n integer\n@attribute c {x,'y z'}\n"
    header += '@attribute s string\n@attribute d date "yyyy"\n@data\n'
    rows = [
        "1,2,x,'it\\'s',2020\n% comment\n?,3,'y z',\"t\",?\n4 5 x u 2021\n",
        "{0 1,2 x}\n{}\n{1 2, 3 'a'},{2}\n",
    ]
    texts = [header + each for each in rows]
    texts.append("attribute a numeric\r\n@attribute b numeric\r\n@data\r\n1,2\r\n3,5,{1}\r\n")
    words = ["@attribute z real\n", "@data\n", "relational", "{", "}", "?", "%", "\\", "'", '"']
    return [text.encode() for text in texts], words


def array_header(descr, shape, fortran=False):
    return repr({"descr": descr, "fortran_order": fortran, "shape": shape}).encode()


def npy():
    doubles = struct.pack("<6d", 1, 2.5, -3, 4, 0, 6)
    fields = [("x", "<f4"), (("title", "µ"), ">i2"), ("", "|V2"), ("s", "|S3"), ("t", "<M8[s]")]
    arrays = [
        (array_header("<f8", (3, 2)), doubles),
        (array_header(">f2", (2, 3), fortran=True), doubles),
        (array_header("|b1", (3, 3)), b"\1\0\0\0"),
        (array_header("<u8", (4,)), doubles),
        (array_header("<U2", (3,)), "1 2ab".encode("utf-32-le")),
        (array_header("<M8[D]", (2, 2)), struct.pack("<q", 19000)),
        (array_header(fields, (3,)), struct.pack("<fh2x3sq", 1, 2, b"abc", 10**9)),
        (array_header([("m", "<f8", (2,)), ("n", [("a", "|O")])], (1,)), doubles),
    ]
    words = ["True", "False", "('a', '<f8'), ", "<c16", "<m8[ns]", "[10M]", "[Y]", "\\u20ac", "L"]
    return [header + b"\n" + values for header, values in arrays], words


def zip_():
    def row(number, *cells):
        return f"<row r='{number}'>{''.join(cells)}</row>"

    def stored_array(name, descr, shape, values):
        header = array_header(descr, shape)
        return name + b"\n\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + values

    cells = [
        "<c t='s'><v>0</v></c>",
        "<c t='inlineStr'><is><t>_x0041_</t><rPh><t>p</t></rPh></is></c>",
        "<c r='A3'><v>1.5</v></c>",
        "<c r='C3' s='1'><v>45000.5</v></c>",
        "<c><f>1+1</f><v>2</v></c>",
        "<c t='b'><v>1</v></c>",
        "<c t='e'><v>#N/A</v></c>",
        "<c><v>7</v></c>",
    ]
    rows = row(1, *cells[:2]) + row(3, *cells[2:4]) + row(4, *cells[4:])
    links = "<Relationship Id='a' Type='x/worksheet' Target='/xl/s'/>"
    texts = [
        f"xl/s\n<w><col min='2' max='2' hidden='1'/><sheetData>{rows}</sheetData></w>",
        f"xl/s\n<sheetData><row>{cells[7] * 2}</row><row>{cells[4] * 2}</row></sheetData>",
        "xl/sharedStrings.xml\n<sst><si><r><t>a&amp;</t></r><r><t>_xD83D__xDE00_</t></r></si>"
        "<si><t>b</t></si></sst>",
        "xl/styles.xml\n<s><numFmts>"
        "<numFmt numFmtId='164' formatCode='[h]:mm\"x\"\\ ;@'/></numFmts>"
        "<cellXfs><xf/><xf numFmtId='164'/><xf numFmtId='22'/></cellXfs></s>",
        "xl/workbook.xml\n<w xmlns:r='r'><workbookPr date1904='1'/><calcPr fullCalcOnLoad='1'/>"
        "<sheet name='x' r:id='a'/><sheet name='y' state='hidden' r:id='a'/></w>",
        f"xl/_rels/workbook.xml.rels\n<r>{links}</r>\f"
        "_rels/.rels\n<Relationship Id='w' Type='officeDocument' Target='xl/workbook.xml'/>",
    ]
    table = stored_array(b"x.npy", "|i1", (2, 2), b"\1\2\3\5")
    labels = stored_array(b"y.npy", "|S1", (2,), b"ab")
    one_hot = stored_array(b"k.npy", "|u1", (2, 2), b"\1\0\0\1")
    archives = [table, table + b"\f" + labels, table + b"\f" + one_hot]
    words = [*cells, "<row>", "</row>", "</row><row>", "<row r='9'/>", " hidden='1'", " r='XFD2'"]
    words += ["<f/>", "<si/>", "<!DOCTYPE a [<!ENTITY e 'x'>]>", "<![CDATA[1]]>", "&#10;", "\f"]
    return [text.encode() for text in texts] + archives, words


def main(target, folder, dictionary):
    seeds, words = {"delimited": delimited, "arff": arff, "npy": npy, "zip": zip_}[target]()
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        # An archive of arrays must not be completed to a workbook, which is the first choice.
        choices = 1 if target == "zip" and b".npy" in seed else 0
        for use in range(USES):
            Path(folder, f"seed-{number}-{use}").write_bytes(
                struct.pack("<HI", choices, use) + seed
            )
    choices, table = LONG_TABLES[target]
    Path(folder, "seed-long").write_bytes(struct.pack("<HI", choices, 0) + table)
    if target == "delimited":
        # A finding that only clang's UBSan sees, with --transpose --header yes --columns 2,3.
        Path(folder, "seed-no-samples").write_bytes(struct.pack("<HI", 0, 28178) + b"a\nb\nc\n")
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in words + NUMBERS)
    Path(dictionary).write_text("".join(f'"{word}"\n' for word in escaped))


if __name__ == "__main__":
    main(*sys.argv[1:])
