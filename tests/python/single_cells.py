"""Small tables of counts, and the files that the field's tools make of them."""

import gzip

import h5py
import numpy as np
import scipy.io
import scipy.sparse

QUICK = {"trials": 1, "device": "cpu", "quiet": True, "embedding": "pca", "clustering": "tied"}
TYPES = ["B", "NK", "T"]


def counts(rows=90, genes=40, seed=0, depth=1.0):
    random = np.random.default_rng(seed)
    classes = np.arange(rows) % 3
    rates = np.random.default_rng(1).gamma(1, 1, genes) * (
        1 + 6 * (np.arange(genes) % 3 == classes[:, None])
    )
    x = random.poisson(depth * rates * random.uniform(0.4, 2, (rows, 1)))
    return x.astype(float), np.array(TYPES)[classes]


def names(prefix, count):
    return [f"{prefix}{k}" for k in range(count)]


def logged(x):
    return np.log1p(1e4 * x / x.sum(axis=1, keepdims=True))


def write_matrix(parent, name, x, form, era="0.8"):
    if form == "dense":
        parent[name] = x.astype(np.float32)
        return
    matrix = getattr(scipy.sparse, f"{form}_matrix")(x.astype(np.float32))
    group = parent.create_group(name)
    for part in ("data", "indices", "indptr"):
        group.create_dataset(part, data=getattr(matrix, part), compression="gzip")
    if era == "0.6":
        group.attrs.update(h5sparse_format=form, h5sparse_shape=x.shape)
    else:
        group.attrs.update({"encoding-type": f"{form}_matrix", "shape": x.shape})


def write_frame(parent, name, index):
    parent[f"{name}/_index"] = index
    parent[name].attrs["_index"] = "_index"


def write_h5ad(path, x, types, form="csr", era="0.8"):
    """As anndata has written it since that version."""
    cells, genes = names("c", len(x)), names("g", x.shape[1])
    categories, codes = np.unique(types, return_inverse=True)
    categories, codes = categories.astype("S"), codes.astype(np.int8)
    with h5py.File(path, "w") as file:
        write_matrix(file, "X", x, form, era)
        if era == "0.6":
            file["obs"] = np.array(
                list(zip(cells, codes, strict=True)), [("index", "S8"), ("cell_type", "i1")]
            )
            file["var"] = np.array([(gene,) for gene in genes], [("index", "S8")])
            file["uns/cell_type_categories"] = categories
            return path
        write_frame(file, "obs", cells)
        write_frame(file, "var", genes)
        file["obs"].attrs["column-order"] = ["cell_type"]
        if era == "0.7":
            file["obs/cell_type"], file["obs/__categories/cell_type"] = codes, categories
            file["obs/cell_type"].attrs["categories"] = file["obs/__categories/cell_type"].ref
        else:
            file["obs/cell_type/codes"], file["obs/cell_type/categories"] = codes, categories
    return path


def write_tenx_h5(path, x, version):
    genes, matrix = np.array(names("g", x.shape[1]), "S"), scipy.sparse.csc_matrix(x.T.astype("i4"))
    with h5py.File(path, "w") as file:
        group = file.create_group("matrix" if version == 3 else "GRCh38")
        for part in ("data", "indices", "indptr", "shape"):
            group[part] = getattr(matrix, part)
        group["barcodes"] = np.array(names("c", len(x)), "S")
        group["features/name" if version == 3 else "gene_names"] = genes
        if version == 3:
            group["features/feature_type"] = np.array(["Gene Expression"] * len(genes), "S")
    return path


def write_tenx_folder(folder, x, version, kinds=None):
    folder.mkdir()
    scipy.io.mmwrite(folder / "matrix.mtx", scipy.sparse.coo_matrix(x.T.astype(int)))
    (folder / "barcodes.tsv").write_text("".join(f"{cell}\n" for cell in names("c", len(x))))
    lines = [f"ENSG{k}\tg{k}" for k in range(x.shape[1])]
    if version == 2:
        (folder / "genes.tsv").write_text("\n".join(lines) + "\n")
        return folder
    kinds = kinds or ["Gene Expression"] * len(lines)
    (folder / "features.tsv").write_text("".join(map("{}\t{}\n".format, lines, kinds)))
    for file in list(folder.iterdir()):
        file.with_name(file.name + ".gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    return folder
