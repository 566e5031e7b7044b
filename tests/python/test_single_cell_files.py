"""AnnData, 10x and MatrixMarket, as files and in memory."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from command_line import DATA, needs_shared
from single_cells import (
    QUICK,
    counts,
    logged,
    names,
    write_frame,
    write_h5ad,
    write_matrix,
    write_tenx_folder,
    write_tenx_h5,
)

import latentsweep as ls

X, TYPES = counts()


def latents(data, **options):
    result = ls.noise_sweep(data, **{**QUICK, "depths": [0.5], "clusters": 3, **options})
    return result.embedding.filter(like="latent").to_numpy()


def cells(x=X):
    obs = pd.DataFrame({"cell_type": pd.Categorical(TYPES), "kept": True}, index=names("c", len(x)))
    return anndata.AnnData(
        scipy.sparse.csr_matrix(x), obs, pd.DataFrame(index=names("g", x.shape[1]))
    )


@pytest.fixture(scope="module")
def expected():
    return latents(X, labels=TYPES)


@pytest.mark.parametrize("era", ["0.6", "0.7", "0.8"])
@pytest.mark.parametrize("form", ["dense", "csr", "csc"])
def test_every_layout_of_h5ad_is_the_same_table(tmp_path, expected, form, era):
    path = write_h5ad(tmp_path / "cells.h5ad", X, TYPES, form, era)
    np.testing.assert_array_equal(latents(path, label="cell_type"), expected)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("write", [write_tenx_h5, write_tenx_folder])
def test_so_is_every_layout_of_cell_ranger(tmp_path, expected, write, version):
    np.testing.assert_array_equal(
        latents(write(tmp_path / "x", X, version), labels=TYPES), expected
    )


def test_so_are_matrix_market_and_tables_in_memory(tmp_path, expected):
    scipy.io.mmwrite(tmp_path / "rows.mtx", scipy.sparse.coo_matrix(X))
    scipy.io.mmwrite(tmp_path / "array.mtx", X.T)
    halves = scipy.sparse.coo_array(X / 2)
    repeated = scipy.sparse.coo_array((np.tile(halves.data, 2), np.tile(halves.coords, 2)), X.shape)
    for data in (
        tmp_path / "rows.mtx",
        scipy.sparse.csc_matrix(X),
        repeated,
        cells(),
        anndata.AnnData(X),
    ):
        np.testing.assert_array_equal(latents(data, labels=TYPES), expected)
    turned = latents(tmp_path / "array.mtx", labels=TYPES, transpose=True)
    np.testing.assert_array_equal(turned, expected)


def test_layers_and_raw(tmp_path, expected):
    path = write_h5ad(tmp_path / "cells.h5ad", logged(X), TYPES)
    with h5py.File(path, "a") as file:
        write_matrix(file, "layers/counts", X, "csc")
        write_matrix(file, "raw/X", X, "csr")
        write_frame(file, "raw/var", names("g", X.shape[1]))
    in_memory = cells()
    in_memory.layers["counts"], in_memory.raw = in_memory.X, cells()
    in_memory.X = logged(X)
    for data in (path, in_memory):
        for layer in ("counts", "raw"):
            np.testing.assert_array_equal(latents(data, label="cell_type", layer=layer), expected)
        assert ls.noise_sweep(data, label="cell_type", **QUICK).answer["noise"] == "gaussian"
        with pytest.raises(ValueError, match=r"no matrix .count.[\s\S]*counts.*raw"):
            latents(data, layer="count")
        with pytest.raises(ValueError, match=r"is no count[\s\S]*--layer"):
            latents(data)


def test_antibodies_and_empty_droplets_are_left_out(cli, expected):
    padded = np.pad(np.column_stack([X, np.full(len(X), 900)]), [(0, 5), (0, 0)])
    kinds = ["Gene Expression"] * X.shape[1] + ["Antibody Capture"]
    folder = write_tenx_folder(cli.folder / "raw", padded, 3, kinds)
    np.testing.assert_array_equal(latents(folder, labels=[*TYPES, *"BBBBB"]), expected)
    cli("noise", folder, "--embedding", "pca", "--trials", 1, "--depths", 1, "--out", "o")
    cli("transform", "o", folder)
    assert [line.strip(",") == "" for line in cli.output.splitlines()[-6:]] == [False] + 5 * [True]


def damage(name, change):
    def apply(path):
        with h5py.File(path, "a") as file:
            changed = change(file[name][()])
            del file[name]
            file[name] = changed

    return apply


def claim_shape(path):
    with h5py.File(path, "a") as file:
        file["X"].attrs["shape"] = (10**12, 40)


def claim_cells(path):
    with h5py.File(path, "a") as file:
        del file["X/data"]
        file.create_dataset("X/data", (10**11,), "f4", chunks=(1000,))


def link_outside(path):
    other = write_h5ad(path.with_name("other.h5ad"), X, TYPES)
    with h5py.File(path, "a") as file:
        del file["X"]
        file["X"] = h5py.ExternalLink(other, "X")


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "cut short"),
        (damage("X/indices", lambda places: places + 1), "the index 40"),
        (damage("X/indptr", lambda starts: starts[::-1]), "do not rise"),
        (damage("X/indptr", lambda starts: starts[1:]), "90 entries where 91 belong"),
        (damage("obs/cell_type/codes", lambda codes: codes + 1), "has no entry 3"),
        (damage("obs/cell_type/codes", lambda codes: codes - 1), "--missing drop"),
        (damage("X/data", lambda values: values * np.nan), "missing cell"),
        (claim_shape, "rows"),
        (claim_cells, "--memory"),
        (link_outside, "cannot be opened"),
    ],
)
def test_a_damaged_file_is_refused(cli, harm, words):
    harm(write_h5ad(cli.folder / "cells.h5ad", X, TYPES))
    said = cli("noise", "cells.h5ad", "--label", "cell_type", "--dry-run", status=2)
    assert words in said and "cells.h5ad" in said and "HDF5-DIAG" not in said


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("3 3 2\n1 1 4\n", "cut short"),
        ("3 3 1\n4 1 4\n", "line 3"),
        ("3 3 1\n1 1 four\n", "four"),
        ("3 3 1\n1 1 4\n2 2 5\n", "line 4"),
        ("9999999999 9999999999 1\n1 1 4\n", "from 0 to 2147483648"),
    ],
)
def test_damaged_matrix_market_is_refused(cli, body, words):
    (cli.folder / "x.mtx").write_text("%%MatrixMarket matrix coordinate integer general\n" + body)
    assert words in cli("inspect", "x.mtx", status=2)


@pytest.mark.parametrize("field", ["real", "pattern"])
@pytest.mark.parametrize("symmetry", ["symmetric", "general"])
def test_matrix_market_is_read_as_scipy_reads_it(cli, field, symmetry):
    square = scipy.sparse.coo_matrix(X[:40] + X[:40].T)
    scipy.io.mmwrite(cli.folder / "x.mtx", square, "a comment", field, symmetry=symmetry)
    read = scipy.io.mmread(cli.folder / "x.mtx").toarray()
    found = cli.inspect("x.mtx", "--normalize", "log1p")["column_means"]
    np.testing.assert_allclose(found, read.mean(axis=0)[np.ptp(read, axis=0) > 0])


def test_the_store_keeps_a_sparse_table_and_resumes_without_the_file(cli):
    wide = np.pad(X, [(0, 0), (0, 3000)])
    path = write_h5ad(cli.folder / "cells.h5ad", wide, TYPES)
    first = ls.noise_sweep(path, label="cell_type", out=cli.folder / "o", **QUICK)
    stored = sum(file.stat().st_size for file in (cli.folder / "o/store/data").glob("*.bin"))
    assert stored == 12 * np.count_nonzero(X) + 8 * (len(X) + 1)
    cli("run", "o/spec.toml", "--out", "again")
    path.unlink()
    cli("report", "o")
    for folder in ("o", "again"):
        assert ls.load(cli.folder / folder).answer == first.answer
    next((cli.folder / "o/store/data").glob("*.places.bin")).write_bytes(b"1234")
    assert "places.bin" in cli("report", "o", status=2)


def test_transform_takes_every_format_and_finds_genes_by_name(tmp_path):
    result = ls.noise_sweep(cells(), label="cell_type", top_variable=30, **QUICK)
    model, fitted = result.model(), result.embedding.filter(like="latent")
    for data in (
        cells()[:, ::-1],
        write_tenx_h5(tmp_path / "x.h5", X, 3),
        cells().to_df(),
        cells().X,
    ):
        np.testing.assert_allclose(model.transform(data), fitted, atol=1e-9)


def test_annotate_matches_cells_by_name():
    adata = cells(X * (np.arange(len(X)) != 4)[:, None])
    result = ls.noise_sweep(adata, label="cell_type", **QUICK)
    turned = adata[::-1].copy()
    result.annotate(turned)
    expected = result.embedding.set_index("name")
    np.testing.assert_array_equal(
        turned.obsm["X_latentsweep"][0], expected.filter(like="latent").iloc[-1]
    )
    assert np.isnan(turned.obsm["X_latentsweep"][-5]).all()
    clusters = turned.obs["latentsweep"].dropna()
    assert clusters.to_dict() == expected["cluster"].astype(str).to_dict()
    turned.obs_names = names("other", len(X))
    with pytest.raises(ValueError, match="cannot be matched"):
        result.annotate(turned)


def test_annotate_takes_the_rows_of_a_bare_matrix_in_order():
    adata = anndata.AnnData(scipy.sparse.csr_matrix(X))
    result = ls.noise_sweep(adata.X, labels=TYPES, **QUICK)
    result.annotate(adata)
    np.testing.assert_array_equal(
        adata.obsm["X_latentsweep"], result.embedding.filter(like="latent")
    )


@needs_shared
def test_cell_rangers_own_files(cli):
    folder, packed = cli.inspect(DATA / "tenx_v3"), cli.inspect(DATA / "tenx_v3.h5")
    assert folder["column_means"] == packed["column_means"]
    assert (folder["rows"], len(folder["column_means"])) == (1107, 201)
    assert sum(folder["column_means"]) * 1107 == pytest.approx(41549)


def test_annotate_does_not_guess_where_numbers_start(tmp_path):
    adata = anndata.AnnData(scipy.sparse.csr_matrix(X * (np.arange(len(X)) < 89)[:, None]))
    ls.noise_sweep(adata.X, labels=TYPES, out=tmp_path, **QUICK).annotate(adata)
    assert list(np.flatnonzero(adata.obs["latentsweep"].isna())) == [89]
    with pytest.raises(ValueError, match="cannot be matched"):
        ls.load(tmp_path).annotate(adata)


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_genes_are_not_confused_with_each_other_or_with_obs():
    adata = cells()
    adata.var_names = ["g0", *adata.var_names[:-1]]
    result = ls.noise_sweep(adata, label="cell_type", **QUICK)
    adata.obs["g1"], adata.obs["lists"] = 7.0, [[k] for k in range(len(X))]
    np.testing.assert_allclose(
        result.model().transform(adata), result.embedding.filter(like="latent"), atol=1e-9
    )


def test_cells_are_left_out_by_their_labels_and_the_rest_is_still_counts(tmp_path):
    kept = TYPES != "T"
    options = {**QUICK, "missing": "drop", "label": "cell_type"}
    batches = np.arange(len(X)) // 45
    adata = cells()
    adata.obs["donor"] = batches
    expected = ls.noise_sweep(adata[kept], group="donor", **options)

    folder = write_tenx_folder(tmp_path / "geo", X, 3)
    for file in list(folder.iterdir()):
        file.rename(file.with_name(f"GSM1_{file.name}"))
    meta = adata.obs.assign(note=[None, "x"] * 45)[kept][::-1]
    meta.to_csv(tmp_path / "meta.csv", index_label="barcode")
    for data, more in [
        (adata, {"na": "T"}),
        (adata, {"na": "T,-99"}),
        (folder, {"labels": tmp_path / "meta.csv"}),
    ]:
        found = ls.noise_sweep(data, group="donor", **options, **more)
        pd.testing.assert_frame_equal(found.embedding, expected.embedding)
        assert found.answer["noise"] == "thinning"
