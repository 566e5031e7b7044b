"""AnnData and SciPy's sparse matrices, which stay sparse, and the way back into an AnnData."""

from typing import Any

import numpy as np
import pandas as pd

from ._core import Table
from ._tables import check_shape, to_annotations, to_table


def is_anndata(data: object) -> bool:
    return hasattr(data, "obs_names") and hasattr(data, "layers")


def to_data(data: Any, name: str, layer: object = None) -> Table:
    """The table that a study is given. Of an AnnData it takes that layer, or else X."""
    if is_anndata(data):
        matrix, genes = _layer(data, name, layer)
        table = to_annotations(data.obs, f"{name}.obs")
        _set_features(table, matrix, list(map(str, genes)), name, is_layer=True)
    elif hasattr(data, "tocsr") and data.ndim == 2 and data.dtype.kind in "biuf":
        _set_features(table := Table([], []), data, [""] * data.shape[1], name, is_layer=False)
    else:
        table = to_table(data, name)
    return table


def _layer(data: Any, name: str, layer: object) -> tuple[Any, Any]:
    if layer in data.layers:
        return data.layers[layer], data.var_names
    if layer == "raw" and data.raw is not None:
        return data.raw.X, data.raw.var_names
    if layer in (None, "X") and data.X is not None:
        return data.X, data.var_names
    names = ["X"] * (data.X is not None) + list(data.layers) + ["raw"] * (data.raw is not None)
    raise ValueError(f"{name} has no matrix {layer or 'X'!r}.\nGive layer one of {names}.")


def _set_features(table: Table, matrix: Any, names: list[str], name: str, is_layer: bool) -> None:
    check_shape(matrix.shape, name)
    if hasattr(matrix, "to_memory"):  # of an AnnData that is backed by its file
        matrix = matrix.to_memory()
    if hasattr(matrix, "tocsr"):
        rows = matrix.tocsr()
        starts, places, values = rows.indptr, rows.indices, rows.data
    else:
        cells = np.asarray(matrix)
        stored = cells != 0
        starts = np.append(0, stored.sum(axis=1).cumsum())
        places, values = stored.nonzero()[1], cells[stored]
    table.set_sparse(
        names,
        np.ascontiguousarray(starts, np.int64),
        np.ascontiguousarray(places, np.int32),
        np.ascontiguousarray(values, np.float64),
        is_layer,
    )


def annotate(adata: Any, embedding: pd.DataFrame, key: str, numbered: bool | None) -> None:
    """`numbered` is whether the sweep's rows had no names, where that is known."""
    if not is_anndata(adata):
        raise TypeError(f"adata is of type {type(adata).__name__}.\nGive an AnnData.")
    rows = embedding.reset_index(drop=True).reindex(
        _rows_of(adata, pd.Index(embedding["name"]), numbered)
    )
    adata.obsm[f"X_{key}"] = rows.filter(regex=r"^latent_\d+$").to_numpy(np.float64)
    if "cluster" in rows:
        clusters = pd.Categorical(rows["cluster"].astype("Int64"))
        adata.obs[key] = clusters.rename_categories(str)


def _rows_of(adata: Any, names: "pd.Index[str]", numbered: bool | None) -> Any:
    """Each cell's row among those of the sweep, or -1."""
    cells = pd.Index(adata.obs_names)
    if not numbered and names.equals(cells):
        return np.arange(len(cells))
    # A matrix without names has its rows numbered from 1, and AnnData's own numbers start at 0.
    numbers = pd.RangeIndex(1, len(cells) + 1).astype(str)
    by_name, by_number = names.isin(cells).all(), names.isin(numbers).all()
    if numbered or (numbered is None and by_number and not by_name):
        cells = numbers if by_number else numbers[:0]
    ambiguous = numbered is None and by_name and by_number
    if not ambiguous and names.is_unique and cells.is_unique and cells.isin(names).any():
        return names.get_indexer(cells)
    raise ValueError(
        f"the {len(cells)} cells of adata cannot be matched by name with the sweep's {len(names)} "
        "rows.\nGive the AnnData that was swept, with unique obs_names that are no numbers."
    )
