"""Files that gave wrong answers under default settings, and real ones that must raise no alarm."""

import pytest
from command_line import DATA, FAULTS, needs_shared

pytestmark = needs_shared
KIND = ["--label", "kind"]


@pytest.mark.parametrize(
    ("words", "most"),
    [
        ([FAULTS / "blobs.csv", *KIND], 0),
        ([FAULTS / "blobs_two_units.csv", *KIND], 0),
        ([FAULTS / "blobs_accession.csv", *KIND], 0),
        ([FAULTS / "blobs_year.csv", *KIND], 0),
        ([DATA / "penguins.csv", "--label", "species", "--missing", "drop"], 0.04),
        ([FAULTS / "blobs_sentinel99.csv", *KIND, "--na", "-99", "--missing", "model"], 0.05),
        ([FAULTS / "ct_minus_one.csv", *KIND, "--na", "-1", "--missing", "model"], 0.05),
    ],
)
def test_the_clusters_are_found(cli, words, most):
    assert cli.error_rate(*words) <= most


@pytest.mark.parametrize(
    ("words", "check", "remedy"),
    [
        ([FAULTS / "blobs_sentinel99.csv"], "codes", "--na -99"),
        ([FAULTS / "ct_minus_one.csv"], "codes", "--na -1"),
        ([DATA / "pbmc_raw.txt", "--transpose"], "counts", "--normalize"),
        ([DATA / "pbmc_raw.txt", "--transpose", "--top-variable", "50"], "counts", "--normalize"),
        ([FAULTS / "already_logged.csv", "--normalize", "library-log"], "counts", "raw counts"),
        (
            [FAULTS / "barcodes_counts.csv", "--transpose", "--normalize", "library-log"]
            + ["--labels", FAULTS / "barcodes_labels.csv"],
            "order",
            "same names",
        ),
    ],
)
def test_a_check_stops_the_study_until_it_is_accepted(cli, words, check, remedy):
    assert cli.checks(*words) == [check]
    said = cli.plan("noise", *words, status=2)
    assert remedy in said
    assert f"--accept {check}" in said
    cli.plan("noise", *words, "--accept", check)


@pytest.mark.parametrize(
    ("name", "clock"), [("clock_jitter", "timestamps"), ("white_sorted", "g1")]
)
def test_white_noise_with_a_clock_teaches_nothing(cli, name, clock):
    words = ["--widths", "16", "--trials", "1", "--device", "cpu", "--out", "o"]
    assert f'"{clock}" (a clock' in cli("width", FAULTS / f"{name}.csv", *words)
    assert float(cli.rows("o/width/trials.csv")[0]["test_loss"]) > 0.68


@pytest.mark.parametrize(
    ("words", "rows", "features", "classes"),
    [
        (["symbol_and_entrez.tsv", "--transpose"], 45, 20, []),
        (["entrez_header.csv", "--header", "yes"], 45, 20, []),
        (["htseq_counters.tsv", "--transpose"], 60, 16, []),
        (["gene_named_id.csv", "--transpose"], 20, 8, []),
        (["date_string.arff"], 30, 3, []),
        (["nominal_codes.arff"], 30, 3, []),
        (["na_class.arff", "--label", "region"], 30, 3, [10, 10, 10]),
        (["merged.xlsx", "--label", "k"], 30, 4, [10, 10, 10]),
        (["alternate_styles.xlsx"], 30, 3, []),
        (["bool.xlsx"], 30, 4, []),
    ],
)
def test_the_shape_is_right(cli, words, rows, features, classes):
    seen = cli.inspect(FAULTS / words[0], *words[1:])
    assert (seen["rows"], len(seen["columns"])) == (rows, features)
    assert (list(seen["classes"].values()), seen["missing_cells"]) == (classes, 0)
    if "entrez" in words[0]:
        assert seen["column_means"][0] == pytest.approx(28.466667)


def test_what_a_file_leaves_open_is_asked(cli):
    assert "--header" in cli("inspect", FAULTS / "entrez_header.csv", status=2)
    assert "--encoding" in cli("inspect", FAULTS / "cyrillic.csv", status=2)
    seen = cli.inspect(FAULTS / "cyrillic.csv", "--encoding", "windows-1251")
    assert seen["columns"] == ["длина", "масса"]


# With the options that each needs, the features that it has, and whether its units differ.
REAL = {
    "breast_cancer.csv": (["--label", "benign"], 30, True),
    "eeg_eye_state.arff": (["--label", "eyeDetection"], 14, True),  # a few spikes
    "eeg_eye_state.csv": (["--label", "class"], 14, True),
    "guo_qpcr.csv": (["--label", "1"], 48, False),
    "oil_test.txt": (["--labels", DATA / "oil_test_labels.txt"], 12, False),
    "oil_train.txt": (["--labels", DATA / "oil_train_labels.txt"], 12, False),
    "pbmc_raw.txt": (["--transpose", "--normalize", "library-log"], 230, False),
    "penguins.csv": (["--label", "species", "--missing", "drop"], 4, True),
    "wine.csv": (["--label", "cultivar"], 13, True),
    "winequality_red.csv": (["--label", "quality"], 11, True),
}


def test_every_readable_file_of_real_data_is_tried():
    readable = {path.name for path in DATA.iterdir() if path.suffix in (".csv", ".txt", ".arff")}
    assert {name for name in readable if "_labels" not in name} == set(REAL)


@pytest.mark.parametrize("name", REAL)
def test_real_data_raises_no_alarm(cli, name):
    words, features, units_differ = REAL[name]
    seen = cli.inspect(DATA / name, *words)
    assert (seen["checks"], seen["warnings"], len(seen["columns"])) == ([], [], features)
    assert "clock" not in str(seen["ignored"])
    assert ("different units" in str(seen["assumed"])) == units_differ
