"""Every form of input means the same sweep, and bad input is refused."""

from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from small_sweeps import NOISE, WIDTH, Array, assert_same_trials, clusters, mixture

import latentsweep as ls

Y = np.rint(10 * clusters()[0]) + 40  # whole and small, so that every type holds it
CLASSES = clusters()[1]
Colour = Enum("Colour", ["RED", "GREEN", "BLUE"])


@pytest.fixture(scope="module")
def expected() -> pd.DataFrame:
    return ls.noise_sweep(Y, labels=CLASSES, **NOISE).trials


FORMS: dict[str, Callable[[Array], Any]] = {
    "uint8": lambda y: y.astype(np.uint8),
    "float16": lambda y: y.astype(np.float16),
    "long double": lambda y: y.astype(np.longdouble),
    "big-endian": lambda y: y.astype(">f4"),
    "objects": lambda y: y.astype(object),
    "Fortran": np.asfortranarray,
    "reversed strides": lambda y: np.repeat(y[::-1], 2, axis=1)[::-1, ::2],
    "read-only": lambda y: np.broadcast_to(y, y.shape),
    "lists": lambda y: y.tolist(),
    "records": lambda y: pd.DataFrame(y).to_records(index=False),
    "DataFrame": pd.DataFrame,
    "nullable": lambda y: pd.DataFrame(y).astype("Int32"),
    "text beside": lambda y: pd.DataFrame(y).assign(note="x", day=pd.Timestamp(0)),
    "CSR": sparse.csr_matrix,
    "COO": sparse.coo_array,
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_data(form: str, expected: pd.DataFrame) -> None:
    assert_same_trials(ls.noise_sweep(FORMS[form](Y), labels=CLASSES, **NOISE).trials, expected)


@pytest.mark.parametrize(
    "names",
    [
        [1, "1", b"1"],
        ["NA", "None", "nan"],
        [(0, 1), (1, 0), ()],
        [2**60, 2**60 + 1, 2**60 + 2],
        [0.1, np.inf, -1],
        list(Colour),
        list(pd.date_range("2020-01-01", periods=3)),
    ],
    ids=str,
)
def test_labels_of_any_type(names: list[Any], expected: pd.DataFrame) -> None:
    labels = [names[k] for k in CLASSES]
    assert_same_trials(ls.noise_sweep(Y, labels=labels, **NOISE).trials, expected)


def test_containers_of_labels(expected: pd.DataFrame) -> None:
    one_hot = np.eye(3)[CLASSES]
    for labels in (
        pd.Categorical(CLASSES),
        pd.DataFrame(CLASSES),
        one_hot,
        sparse.csr_array(one_hot),
    ):
        assert_same_trials(ls.noise_sweep(Y, labels=labels, **NOISE).trials, expected)


def test_a_frames_names_are_kept(expected: pd.DataFrame) -> None:
    index = [f"=é,<{i}>\udcff" for i in range(len(Y))]
    frame = pd.DataFrame(Y, pd.Index(index, dtype=object), list("abcd"))
    frame = frame.assign(kind=[f"0{k}" for k in CLASSES], batch=1.5)
    result = ls.noise_sweep(frame, label="kind", drop="batch", **NOISE)
    assert_same_trials(result.trials, expected)
    assert list(result.embedding["name"]) == index
    assert set(result.table("classes")["class"]) == {"00", "01", "02"}
    assert set(result.table("confusion")["assigned"]) >= {"00", "01", "02"}


def test_names_that_the_tables_guard_come_back_as_given() -> None:
    y, classes = clusters()
    names = ["=1+1", "'=1+1", " @a", "a;=b", "a\n-b", "-1", "'-1", "<i>发</i>", "\tx", "#y "]
    index = names + [f"row {i}" for i in range(len(y) - len(names))]
    labels = [names[i] for i in classes]
    result = ls.noise_sweep(pd.DataFrame(y, index=index), labels=labels, **NOISE)
    assert list(result.embedding["name"]) == index
    assert set(result.table("classes")["class"]) == {"=1+1", "'=1+1", " @a"}


def test_labels_in_another_order_are_refused() -> None:
    with pytest.raises(ValueError, match="the names do not join the two"):
        ls.noise_sweep(pd.DataFrame(Y), labels=pd.Series(CLASSES)[::-1], **NOISE)


def test_missing_cells() -> None:
    gaps = np.zeros(Y.shape, bool)
    gaps[0, 1] = True
    whole = ls.noise_sweep(Y[1:], **NOISE).trials
    nullable = pd.DataFrame(Y).astype("Int64").mask(gaps)
    for data in np.where(gaps, np.nan, Y), np.ma.array(Y.astype(int), mask=gaps), nullable:
        with pytest.raises(ValueError, match="1 missing cell"):
            ls.noise_sweep(data, **NOISE)
        assert_same_trials(ls.noise_sweep(data, missing="drop", **NOISE).trials, whole)
    with pytest.raises(ValueError, match="1 missing cell"):
        ls.noise_sweep(Y, labels=[None, *CLASSES[1:]], **NOISE)


def test_forms_of_aux_and_sources(tmp_path: Path) -> None:
    x, u, sources = mixture()
    expected = ls.width_sweep(x, aux=u, sources=sources, **WIDTH).trials
    assert expected["mcc"].notna().all()
    frame = pd.DataFrame(x, columns=["a", "b"]).assign(u=u)
    paths = [tmp_path / name for name in ("x,u.csv", "u.csv", "sources.csv")]
    for table, path in zip(
        (frame, frame[["u"]], pd.DataFrame(sources).add_prefix("s")), paths, strict=True
    ):
        table.to_csv(path, index=False)
    for data, aux in [
        (x, list(u)),
        (x, paths[1]),
        (x, str(paths[1])),
        (frame, "u"),
        (frame, frame.columns[2:]),
        (frame.to_numpy(), 3),
        (paths[0], ["u"]),
    ]:
        assert_same_trials(
            ls.width_sweep(data, aux=aux, sources=paths[2], **WIDTH).trials, expected
        )


@pytest.mark.parametrize(
    "widths",
    [(4, 8), range(4, 9, 4), np.array([4, 8]), np.array([4.0, 8.0]), {8, 4}, "4:8:4"],
    ids=str,
)
def test_forms_of_lists(widths: Any) -> None:
    options = {
        **WIDTH,
        "widths": widths,
        "seed": np.array(3),
        "learning_rate": np.array([0.1, 0.2], np.float32),
    }
    summary = ls.width_sweep(mixture()[0], frames=np.int8(4), depth=None, **options).summary
    assert list(summary["width"]) == [4, 4, 8, 8]
    assert list(summary["learning_rate"]) == [0.1, 0.2, 0.1, 0.2]


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        ({"data": Y + 1j}, ValueError, "data holds complex"),
        ({"data": pd.DataFrame(Y).assign(z=1j)}, ValueError, "data holds complex"),
        ({"data": [[1, 2], [3]]}, ValueError, "rows of different lengths"),
        ({"data": pd.Series([[1, 2], [3]])}, ValueError, "rows of different lengths"),
        ({"data": np.ones((3, 4, 5))}, ValueError, "data has 3 dimensions"),
        ({"data": np.ones((0, 4))}, ValueError, "data is empty"),
        ({"data": pd.DataFrame(index=[1])}, ValueError, "data is empty"),
        ({"data": []}, ValueError, "data is empty"),
        ({"data": 3}, TypeError, "of type int, not a table"),
        ({"data": np.where(Y.max() == Y, np.inf, Y)}, ValueError, "finite"),
        ({"data": "a\0b"}, ValueError, "null character"),
        ({"data": None}, ValueError, "generate"),
        ({"labels": CLASSES[1:]}, ValueError, "29 rows"),
        ({"labels": []}, ValueError, "labels is empty"),
        ({"labels": [{}] * 30}, TypeError, "hashable"),
        ({"sigmas": [[0, 1]]}, TypeError, "flat list"),
        ({"sigmas": []}, ValueError, "--sigmas"),
        ({"sigmas": [np.nan]}, ValueError, "--sigmas"),
        ({"trials": 10**30}, ValueError, "--trials"),
        ({"trials": True}, ValueError, "--trials"),
        ({"shards": 2}, ValueError, "goes with an executor"),
        ({"executor": 2}, TypeError, "Executor"),
    ],
)
def test_bad_input(
    arguments: dict[str, Any], error: type[Exception], text: str, tmp_path: Path
) -> None:
    with pytest.raises(error, match=text):
        ls.noise_sweep(**{**NOISE, "data": Y, "out": tmp_path / "out", **arguments})
    assert not (tmp_path / "out").exists()
