"""Single models, as scikit-learn estimators."""

import copyreg
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, overload

import numpy as np

from . import _core
from ._arrays import to_floats
from ._core import Table
from ._options import Item, to_options
from ._prediction import posterior_mean
from ._progress import Display
from ._sklearn import ConvergenceWarning, NotFittedError, Transformer, validate_data
from ._sparse import is_anndata, to_data
from ._tables import Floats, row_names, to_matrix, to_table

if TYPE_CHECKING:
    import torch


@dataclass(kw_only=True, eq=False, repr=False)
class _Estimator(Transformer):
    _kind: ClassVar[str]
    _keys: ClassVar = {"random_state": "seed"}  # of the options, where parameters differ
    _fixed: ClassVar[dict[str, str]] = {}  # options that are no parameter

    missing: str = "error"
    accept: str | Sequence[str] | None = None
    device: str = "auto"
    threads: int | None = None
    random_state: int | np.random.RandomState | np.random.Generator | None = 1
    verbose: bool = False

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _fit(self, data: Any, more_tables: Callable[[], dict[str, Table]] = dict) -> Self:
        # A fit that fails or is interrupted must not leave the old model beside the new columns.
        for name in [name for name in vars(self) if name == "_model" or name.endswith("_")]:
            delattr(self, name)
        self._from_sweep = False
        tables = {"data": self._table(data, fitting=True), **more_tables()}
        given = {self._keys.get(key, key): value for key, value in self.get_params(False).items()}
        given |= self._fixed | {
            "seed": _seed(self.random_state),
            "columns": None if is_anndata(data) else _all_numbers(tables["data"]) or None,
        }
        del given["verbose"]
        if hasattr(data, "toarray"):  # a sparse matrix's zeros are values, and no code
            given["undetected"] = 0
        with closing(Display(not self.verbose)) as display, self._naming_nan(*tables.values()):
            model = _core.Model.fit(self._kind, to_options(given), tables, display)
        self._adopt(model)
        self.options_.pop("columns", None)
        if warning := model.warning():
            warnings.warn(warning, ConvergenceWarning, stacklevel=3)
        return self

    def _adopt(self, model: _core.Model) -> None:
        self.options_ = model.options()
        self.scores_ = model.scores()
        self.device_ = model.device()
        self._n_features_out = self.options_["latents"]
        # The engine trims and fills in names, and scikit-learn compares them as they were given.
        if not hasattr(self, "feature_names_in_") and (features := model.features()):
            self.feature_names_in_ = np.array(features, dtype=object)
        self._describe(model.arrays())
        self._model = model

    def _describe(self, arrays: dict[str, Floats]) -> None:
        """Sets the fitted attributes of this kind of model."""
        raise NotImplementedError

    def _table(self, data: Any, fitting: bool) -> Table:
        if is_anndata(data):
            return to_data(data, "X", None if fitting else self.options_.get("layer"))
        convert = to_data if self._kind == "noise" else to_table
        if validate_data is None or self._from_sweep:
            # A sweep chose its features among a table's columns, and its model finds them again.
            table = convert(data, "X")
            if not fitting and not hasattr(self, "feature_names_in_"):
                for column in table.columns:
                    column.name = ""
            return table
        if np.ma.is_masked(data):  # scikit-learn would lift the mask
            data = data.astype(np.float64).filled(np.nan)
        # The engine judges the cells, in the command line's words.
        form = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}
        form["ensure_min_samples"] = 2 if fitting else 1
        table = convert(validate_data(self, data, reset=fitting, **form), "X")
        table.row_names = row_names(data)  # so that a u in another order is noticed
        names = getattr(self, "feature_names_in_", [])
        for column, name in zip(table.columns, names, strict=False):
            column.name = name
        return table

    def _fitted(self) -> _core.Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet.\n  Call fit first."
            )
        return self._model

    def _transform(self, data: Any) -> Floats:
        model = self._fitted()
        options = to_options({key: getattr(self, key) for key in ("missing", "accept", "threads")})
        if isinstance(data, str | os.PathLike):
            return to_matrix(model.transform(data, options))
        with self._naming_nan(table := self._table(data, fitting=False)):
            return to_matrix(model.transform(table, options))

    @contextmanager
    def _naming_nan(self, *tables: Table) -> Iterator[None]:
        """scikit-learn's users, and its checks, look for this word."""
        try:
            yield
        except ValueError as error:
            columns = (column.numbers for table in tables for column in table.columns)
            if self.missing == "error" and any(np.isnan(cells).any() for cells in columns):
                error.args = (f"{error}\n  The input holds NaN, which is a missing cell.",)
            raise


@dataclass(kw_only=True, eq=False, repr=False)
class ContrastiveICA(_Estimator):
    """Nonlinear ICA by contrastive learning, with an auxiliary variable u or with time frames.

    The parameters are the options of `latentsweep width`, with one value each, and None is the
    default that depends on the data or the recipe. `width` is its `widths`, and `random_state` its
    `seed`. No row is held out for scoring, unless `split` or `train_rows` says so. `verbose` shows
    what was assumed about the data, and a progress bar.

    Attributes
    ----------
    train_loss_, test_loss_ : float
        The final logistic loss. `test_loss_` is None where no rows are held out.
    loss_curve_ : array of shape (checkpoints, 3)
        The step, the training loss, and the held-out loss or NaN.
    options_, scores_ : dict
        Every option as it was resolved, and the scores, by their names in a sweep.
    device_ : str
        What it was trained on.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    _kind = "width"
    _keys: ClassVar = _Estimator._keys | {"width": "widths"}

    width: int = 64
    latents: int | None = None
    recipe: str = "tuned"
    depth: int | None = None
    activation: str = "relu"
    steps: int = 3000
    batch: int = 256
    learning_rate: float | None = None
    head: str | None = None
    start: str | None = None
    schedule: str | None = None
    weight_decay: float | None = None
    input_noise: float | None = None
    negatives: str = "fresh"
    restarts: int = 1
    frames: int | None = None
    aux_type: str | None = None
    split: str | None = None
    train_rows: int | None = None
    scale: str = "robust"
    precision: str = "auto"

    def fit(self, X: Any, y: Any = None, *, u: Any = None) -> Self:
        """`y` is u: classes of any type, or columns of numbers. Without it, X is in time order.

        In a Pipeline `y` is the last step's target, so it is ignored where `u` or `frames` is set.
        """
        u = y if u is None and self.frames is None else u
        return self._fit(X, lambda: {} if u is None else {"aux_file": to_table(u, "u")})

    def fit_transform(self, X: Any, y: Any = None, *, u: Any = None) -> Floats:
        """`fit`, then `transform` of the same rows."""
        return self.fit(X, y, u=u).transform(X)

    def transform(self, X: Any) -> Floats:
        """The components of each row of a table or a file, computed on the CPU."""
        return self._transform(X)

    def to_torch(self, recording: int | None = None) -> "torch.nn.Module":
        """h with its scaling, in float64, for a tensor that has the features in their order.

        A sweep's model of several recordings has a scaling for each: choose one, from 0.
        """
        from ._torch_encoder import Encoder

        arrays = self._fitted().arrays()
        count = len(arrays.get("recordings", [0]))
        if recording not in range(count) and (recording is not None or count > 1):
            raise ValueError(
                f"recording is {recording}, and the model has a scaling for each of {count}.\n"
                f"  Give a recording from 0 to {count - 1}."
            )
        return Encoder(arrays, recording or 0)

    def _describe(self, arrays: dict[str, Floats]) -> None:
        self.n_features_in_ = len(arrays["features_used"])
        self.train_loss_ = self.scores_["train_loss"]
        self.test_loss_ = self.scores_.get("test_loss")
        self.loss_curve_ = np.where(arrays["curve"] < 0, np.nan, arrays["curve"])


@dataclass(kw_only=True, eq=False, repr=False)
class BayesianGPLVM(_Estimator):
    """A Bayesian Gaussian process latent variable model, with an ARD RBF kernel.

    The parameters are the options of `latentsweep noise`, with one value each, and None is the
    default that depends on the data. No noise is added. `random_state` is its `seed`. With
    `missing="model"`, NaN is a cell that was not observed. `verbose` shows what was assumed about
    the data, and a progress bar.

    Latent dimensions come with the most relevant first, everywhere.

    Attributes
    ----------
    latent_means_, latent_variances_ : arrays of shape (rows, latents)
        q(x) of the training rows, without any that `missing="drop"` left out.
    inducing_points_ : array of shape (inducing, latents)
    lengthscales_ : array of shape (latents,)
    kernel_variance_, noise_variance_, elbo_ : float
        In the data's units after `scale`.
    n_iter_ : int
    options_, scores_, device_, n_features_in_, feature_names_in_
        As in `ContrastiveICA`.
    """

    _kind = "noise"

    latents: int | None = None
    inducing: int | None = None
    iterations: int | None = None
    iteration_cap: int | None = None
    precision: str = "auto"
    fit_rows: int | None = None
    fit_columns: int | None = None
    normalize: str | None = None
    top_variable: int | None = None
    scale: str = "auto"

    def fit(self, X: Any, y: Any = None) -> Self:
        """`X` holds the observations, which GPy calls Y. `y` is ignored."""
        return self._fit(X)

    @overload
    def transform(self, X: Any, *, return_variance: Literal[False] = False) -> Floats: ...
    @overload
    def transform(self, X: Any, *, return_variance: Literal[True]) -> tuple[Floats, Floats]: ...
    def transform(self, X: Any, *, return_variance: bool = False) -> Floats | tuple[Floats, Floats]:
        """The mean of q(x) for each row of a table or a file, and on request its variance.

        Each row is placed on its own, on the CPU, with the model held fixed.
        """
        means, variances = map(np.ascontiguousarray, np.hsplit(self._transform(X), 2))
        return (means, variances) if return_variance else means

    def inverse_transform(self, X: Any) -> Floats:
        """The posterior mean of the data at latent points, in its units after `normalize`.

        A feature that the fit left out, as constant or by `top_variable`, is NaN. With batches, it
        is the difference from a batch's mean.
        """
        arrays = self._fitted().arrays()
        order = np.argsort(arrays["gplvm_lengthscales"], kind="stable")
        latents = to_floats(X, "X", np.float64)
        if latents.ndim != 2 or latents.shape[1] != len(order):
            raise ValueError(
                f"X has the shape {latents.shape}.\n  Give rows of {len(order)} latent values."
            )
        return posterior_mean(arrays, latents[:, np.argsort(order)])

    def _describe(self, arrays: dict[str, Floats]) -> None:
        order = np.argsort(arrays["gplvm_lengthscales"], kind="stable")
        self.n_features_in_ = int(arrays["feature_count"].item())
        self.latent_means_ = arrays["gplvm_means"][:, order]
        self.latent_variances_ = arrays["gplvm_variances"][:, order]
        self.inducing_points_ = arrays["gplvm_inducing"][:, order]
        self.lengthscales_ = arrays["gplvm_lengthscales"][order]
        self.kernel_variance_ = (arrays["gplvm_kernel_variance"] * arrays["fit_scale"] ** 2).item()
        self.noise_variance_ = self.scores_["noise_variance"]
        self.elbo_ = self.scores_["elbo"]
        self.n_iter_ = int(self.scores_["iterations"])


@dataclass(kw_only=True, eq=False, repr=False)
class PrincipalComponents(_Estimator):
    """The model of a sweep with `embedding="pca"`. Its parameters are as in `BayesianGPLVM`.

    Attributes
    ----------
    latent_means_ : array of shape (rows, latents)
        The components of the training rows, in the data's units after `scale`.
    options_, scores_, device_, n_features_in_, feature_names_in_
        As in `ContrastiveICA`.
    """

    _kind = "noise"
    _fixed: ClassVar = {"embedding": "pca"}

    latents: int | None = None
    normalize: str | None = None
    top_variable: int | None = None
    scale: str = "auto"

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` is ignored."""
        return self._fit(X)

    def transform(self, X: Any) -> Floats:
        """The components of each row of a table or a file."""
        return self._transform(X)

    def _describe(self, arrays: dict[str, Floats]) -> None:
        self.n_features_in_ = int(arrays["feature_count"].item())
        self.latent_means_ = arrays["pca_scores"]


Estimator = ContrastiveICA | BayesianGPLVM | PrincipalComponents


def to_estimator(model: _core.Model) -> Estimator:
    """Of a sweep's trial."""
    options = model.options()
    estimators = ContrastiveICA(), PrincipalComponents(), BayesianGPLVM()
    estimator = next(
        one
        for one in estimators
        if one._kind == model.kind() and one._fixed.items() <= options.items()
    )
    for name in estimator.get_params():
        if (key := estimator._keys.get(name, name)) in options:
            setattr(estimator, name, options[key])
    estimator._from_sweep = True
    estimator._adopt(model)
    return estimator


# Pickle's protocols 0 and 1 cannot make a compiled class by themselves.
copyreg.pickle(_core.Model, lambda model: model.__reduce_ex__(2)[:3])

# Pickles name the public place.
ContrastiveICA.__module__ = BayesianGPLVM.__module__ = "latentsweep"
PrincipalComponents.__module__ = "latentsweep"


def _all_numbers(table: Table) -> list[Item]:
    """Every column of numbers, by its name or else its position, so that no rule leaves one out."""
    uses = Counter(column.name for column in table.columns)
    return [
        column.name if column.name and uses[column.name] == 1 else position
        for position, column in enumerate(table.columns, 1)
        if len(column.numbers) > 0
    ]


def _seed(state: object) -> object:
    largest = np.iinfo(np.int32).max
    if isinstance(state, np.random.Generator):
        return state.integers(largest)
    if isinstance(state, np.random.RandomState):
        return state.randint(largest)
    return np.random.randint(largest) if state is None else state
