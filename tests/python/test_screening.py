"""Each kind of misleading table, in seeded shapes of our own."""

import numpy as np
import pandas as pd
import pytest
from command_line import DATA, QUICK_NOISE, needs_shared
from sklearn.datasets import load_digits, load_iris

import latentsweep as ls

SEEDS = range(4)
QUICK = {"sigmas": 0, "trials": 1, "inducing": 4, "iterations": 2, "device": "cpu", "quiet": True}


def noise(rng, rows=60, columns=5):
    return pd.DataFrame(rng.normal(size=(rows, columns)).round(4)).add_prefix("g")


def counts(rng, rows=40, genes=12):
    depth = np.geomspace(1, 8, rows)[rng.permutation(rows), None]
    frame = pd.DataFrame(rng.poisson(depth * rng.uniform(1, 9, genes))).add_prefix("gene")
    return frame.set_axis([f"c{i}x" for i in rng.permutation(rows)])


def with_column(frame, rng, name, values):
    frame.insert(int(rng.integers(frame.shape[1] + 1)), name, values)
    return frame


CLOCKS = {
    "jitter": lambda t, rng: 0.004 * t + rng.normal(0, 0.001, t.size),
    "a shaky clock": lambda t, rng: t + rng.normal(0, 1, t.size),
    "a coarse clock": lambda t, rng: 1.7e9 + t // 38,
    "ties": lambda t, rng: t // 8 / 4,
    "a counter that wraps": lambda t, rng: t % 128,
    "restarts": lambda t, rng: t % 200 * 0.1,
    "a countdown": lambda t, rng: 90.5 - t / 7,
    "a sort key": lambda t, rng: np.sort(rng.normal(size=t.size)),
}


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("kind", CLOCKS)
def test_width_leaves_out_a_clock_unless_it_is_named(cli, kind, header):
    rng = np.random.default_rng(list(CLOCKS).index(kind))
    frame = with_column(noise(rng, 600), rng, "t", CLOCKS[kind](np.arange(600), rng).round(5))
    name = cli.save(frame, header=header, sep=rng.choice([",", ";", "\t"]))
    said = cli.plan("width", name)
    column = '"t"' if header else list(frame).index("t") + 1
    assert f"of 5 features. Left out: column {column} (a clock" in said
    assert "of 6 features." in cli.plan("width", name, "--columns", "1,2,3,4,5,6")
    assert "of 6 features." in cli.plan("noise", name)


def test_a_clock_is_judged_within_each_recording(cli):
    frame = noise(np.random.default_rng(1), 600)
    frame["who"] = np.tile(["a", "b"], 300)
    frame["t"] = np.arange(600) / 8 + np.tile([0, 1000], 300)
    assert "(a clock" in cli.plan("width", cli.save(frame), "--group", "who")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_slow_signal_is_no_clock(cli, seed):
    frame = noise(np.random.default_rng(seed), 600).cumsum()
    frame["wave"] = np.sin(np.arange(600) / 50)
    assert cli.inspect(cli.save(frame))["ignored"] == {}


@pytest.mark.parametrize(("ratio", "scale"), [(29, "center"), (31, "standard")])
def test_units_differ_from_thirtyfold(ratio, scale):
    x = np.random.default_rng(0).normal(size=(40, 4))
    x *= [1, 1, ratio - 2, ratio] / x.std(axis=0)
    assert ls.BayesianGPLVM(iterations=2, inducing=4).get_params()["scale"] == "auto"
    with pytest.warns(UserWarning):
        assert ls.BayesianGPLVM(iterations=2, inducing=4).fit(x).options_["scale"] == scale


@pytest.mark.parametrize("code", [-99, -1, 999, 9999, 0, -999.9])
@pytest.mark.parametrize("seed", SEEDS[:2])
def test_a_code_is_found_and_becomes_missing(cli, seed, code):
    rng = np.random.default_rng(seed)
    frame = noise(rng) + 30
    holes = np.zeros(frame.shape, bool)
    holes[rng.choice(60, 3, replace=False), rng.integers(5)] = True
    name = cli.save(frame.mask(holes, code))
    assert cli.checks(name) == ["codes"]
    assert f"--na {code} " in cli.plan("width", name, status=2)
    seen = cli.inspect(name, "--na", code)
    assert (seen["checks"], seen["missing_cells"]) == ([], 3)
    np.testing.assert_allclose(seen["column_means"], frame.mask(holes).mean())
    with pytest.raises(ValueError, match="accept"):
        ls.noise_sweep(frame.mask(holes, code).to_numpy(), **QUICK)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_long_tails_of_counts_are_no_codes(cli, seed):
    rng = np.random.default_rng(seed)
    means = rng.lognormal(0.5, 1.5, 3000)
    frame = pd.DataFrame(rng.negative_binomial(0.4, 0.4 / (0.4 + means), (150, 3000)))
    words = [cli.save(frame.add_prefix("gene")), "--normalize", "library-log"]
    assert cli.checks(*words) == []
    for code in -1, 999:
        frame.iloc[:3, np.argmin(abs(means - 5))] = code
        cli.save(frame.add_prefix("gene"))
        assert "codes" in cli.checks(words[0])


def test_several_codes_do_not_hide_each_other(cli):
    frame = noise(np.random.default_rng(0))
    frame.iloc[:6, 0] = [-99, -98, -97] * 2
    assert "--na -99,-98,-97 " in cli.plan("noise", cli.save(frame), status=2)


def test_rows_that_were_filtered_keep_their_ids_and_a_sort_key_stays(cli):
    rng = np.random.default_rng(0)
    kept, mass = (np.sort(rng.choice(span, 100, replace=False)) for span in (300, 9000))
    seen = cli.inspect(cli.save(noise(rng, 100).assign(n=kept, mass=mass)))
    assert (seen["ignored"]["n"], seen["columns"][-1]) == ("IDs", "mass")


def test_the_value_for_undetected_is_no_code(cli):
    frame = (noise(np.random.default_rng(0)) + 20).astype(object)
    frame.iloc[:4, 0] = "Undetermined"
    assert cli.checks(cli.save(frame), "--undetected", "40") == []


@pytest.mark.parametrize("load", [load_digits, load_iris])
def test_scikit_learns_data_raises_no_alarm(cli, load):
    seen = cli.inspect(cli.save(load(as_frame=True).data))
    assert (seen["checks"], seen["warnings"], seen["assumed"]) == ([], [], [])
    assert set(seen["ignored"].values()) <= {"constant"}


@needs_shared
@pytest.mark.parametrize("logarithm", [np.log1p, lambda x: np.log2(1 + x)])
def test_log_normalised_cells_raise_no_alarm(cli, logarithm):
    cells = pd.read_csv(DATA / "pbmc_raw.txt", sep="\t").T
    seen = cli.inspect(cli.save(logarithm(cells.div(cells.sum(axis=1), axis=0) * 1e4), index=True))
    assert (seen["checks"], seen["assumed"], len(seen["columns"])) == ([], [], 230)
    assert "clock" not in str(seen["ignored"])


@pytest.mark.parametrize("fit_to_counts", [True, False])
def test_new_rows_must_be_of_the_fits_kind(cli, fit_to_counts):
    raw = counts(np.random.default_rng(0))
    names = cli.save(raw, "raw.csv"), cli.save(np.log1p(raw), "logged.csv")
    own, other = names if fit_to_counts else names[::-1]
    words = ["--normalize", "library-log"] if fit_to_counts else []
    cli("noise", own, *words, *QUICK_NOISE, "--out", "o")
    cli("transform", "o", own)
    assert "--accept counts" in cli("transform", "o", other, status=2)
    cli("transform", "o", other, "--accept", "counts")


@pytest.mark.parametrize("seed", SEEDS)
def test_years_go_and_grades_stay(cli, seed):
    rng = np.random.default_rng(seed)
    frame = with_column(noise(rng), rng, "when", rng.integers(1990, 2025, 60))
    frame = with_column(frame, rng, "grade", rng.integers(1, 6, 60))
    assert cli.inspect(cli.save(frame))["ignored"] == {"when": "years"}
    # An instrument's readings may all lie there.
    assert cli.inspect(cli.save((noise(rng) * 15 + 1980).round()))["ignored"] == {}


@pytest.mark.parametrize("title", ["", "cell"])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_second_file_is_joined_by_name(cli, transposed, title):
    rng = np.random.default_rng(2)
    frame = noise(rng).set_axis([f"cell-{i}" for i in rng.permutation(60)]).rename_axis(title)
    labels = pd.Series(np.where(frame["g0"] > 0, "up", "down"), frame.index, name="kind")
    frame["g0"] += np.where(labels == "up", 9, -9)
    data = [cli.save(frame.T if transposed else frame, index=True)] + ["--transpose"] * transposed
    shuffled = labels.sample(frac=1, random_state=1)
    assert cli.error_rate(*data, "--labels", cli.save(shuffled, "y.csv", index=True)) == 0
    renamed = shuffled.rename(lambda name: name.replace("-", "."))
    assert cli.checks(*data, "--labels", cli.save(renamed, "y.csv", index=True)) == ["order"]
    counted = labels.reset_index(drop=True)
    assert cli.checks(*data, "--labels", cli.save(counted, "y.csv", index=True)) == []


def test_python_joins_labels_by_their_index():
    rng = np.random.default_rng(2)
    labels = pd.Series(rng.choice(["a", "b"], 60), [f"c{i}" for i in range(60)])
    frame = noise(rng).set_axis(labels.index).add(9 * (labels == "a"), axis=0)
    result = ls.noise_sweep(frame, labels=labels.sample(frac=1, random_state=1), **QUICK)
    assert result.summary["pca_p_false_mean"][0] == 0


@pytest.mark.parametrize("name", ["Entrez", "number"])
@pytest.mark.parametrize("first", [True, False])
def test_genes_numbers_are_no_sample(cli, name, first):
    rng = np.random.default_rng(0)
    cells = counts(rng)
    genes = cells.T.rename_axis("symbol")
    genes.insert(0 if first else 40, name, rng.choice(200_000, 12, replace=False))
    seen = cli.inspect(cli.save(genes, index=True), "--transpose")
    np.testing.assert_allclose(seen["column_means"], cells.mean())
    assert name in seen["ignored"]
    result = ls.noise_sweep(genes, transpose=True, normalize="library-log", **QUICK)
    assert list(result.embedding["name"]) == list(cells.index)


@pytest.mark.parametrize("seed", SEEDS)
def test_among_deep_counts_genes_numbers_are_told_from_a_deeper_sample(cli, seed):
    rng = np.random.default_rng(seed)
    means = rng.lognormal(5, 2, (300, 1)) * rng.lognormal(0, 0.4, (300, 12))
    genes = pd.DataFrame(rng.poisson(means * ([50] + [1] * 11))).add_prefix("T")
    genes = genes.rename(lambda i: f"gene{i}")
    assert cli.inspect(cli.save(genes, index=True), "--transpose")["rows"] == 12
    genes.insert(0, "NCBI", rng.integers(1, 120_000, 300))
    assert cli.inspect(cli.save(genes, index=True), "--transpose")["rows"] == 12


@pytest.mark.parametrize("transposed", [False, True])
def test_a_counting_tools_totals_go_and_a_gene_called_id_stays(cli, transposed):
    rng = np.random.default_rng(0)
    frame = counts(rng).rename(columns={"gene0": "Id2", "gene1": "Id-1", "gene2": "ID"})
    for name in "N_unmapped", "N_multimapping", "__no_feature":
        with_column(frame, rng, name, rng.integers(1000, 9000, 40))
    name = cli.save(frame.T if transposed else frame, index=True)
    assert len(cli.inspect(name, *["--transpose"] * transposed)["columns"]) == 12


@pytest.mark.parametrize("title", ["Results from plate seven", "Table 1: mouse cells"])
def test_a_title_does_not_pass_for_the_header(cli, title):
    rows = noise(np.random.default_rng(0), 20, 4).to_csv(sep=" ", index=False, header=False)
    (cli.folder / "t.txt").write_text(f"{title}\n{rows}")
    assert "--skip 1" in cli("inspect", "t.txt", status=2)
    assert cli.inspect("t.txt", "--skip", "1")["rows"] == 20


@pytest.mark.parametrize("value", ["CT", "expression"])
def test_the_line_that_converts_a_long_table_works(cli, value, monkeypatch):
    wide = (noise(np.random.default_rng(0), 30, 11) + 25).rename(lambda i: f"s{i:02}")
    long = wide.rename_axis("Sample").reset_index().melt("Sample", None, "Target", value)
    said = cli("inspect", cli.save(long), status=2)
    monkeypatch.chdir(cli.folder)
    line = said[said.index("pandas.") : said.index('"wide.csv")') + len('"wide.csv")')]
    eval(line, {"pandas": pd, "path": "table.csv"})
    seen = cli.inspect("wide.csv")
    np.testing.assert_allclose(seen["column_means"], wide[seen["columns"]].mean())
    assert (seen["rows"], cli.inspect("table.csv", "--accept", "layout")["rows"]) == (30, 330)


def test_flow_cytometry_is_named(cli):
    (cli.folder / "tube").write_bytes(b"FCS3.1    " + b"     256" * 6 + b"/$PAR/2/" * 900)
    assert "fcsparser.parse" in cli("inspect", "tube", status=2)


def test_estimators_use_every_column():
    rng = np.random.default_rng(0)
    frame = noise(rng, 300, 2).assign(id=np.arange(300), year=rng.integers(1990, 2020, 300))
    with pytest.warns(UserWarning):
        ica = ls.ContrastiveICA(steps=2, recipe="paper").fit(frame)
    with pytest.warns(UserWarning):
        gplvm = ls.BayesianGPLVM(iterations=2, inducing=4).fit(frame.to_numpy())
    assert ica.options_["latents"] == gplvm.options_["latents"] == 4
