"""What a sweep found, as DataFrames, figures and a summary."""

import base64
import contextlib
import copy
import html
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from . import _core
from ._progress import duration_text
from ._sparse import annotate
from ._tables import to_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ._estimators import Estimator


class SweepResult:
    """The results in a sweep's folder.

    Where the folder has several studies, ``result[name]`` picks one of ``result.studies``.

    Attributes
    ----------
    folder
        Without ``out=`` it is temporary, and goes when this object does.
    status
        The trials that are done, failed and left.
    estimate
        After ``dry_run=True``, the memory and time that the sweep would take; otherwise None.
    """

    def __init__(self, result: _core.Result, plan: _core.Result | None = None) -> None:
        self.folder, self.status, self.estimate = result.folder, result.status, result.estimate
        self._result: _core.Result | None = result
        self._plan = plan  # may own the temporary folder
        self._studies = result.studies
        self._numbered: bool | None = None  # whether the data's rows had no names
        self._temporary = False
        self._models: dict[str, Estimator] = {}  # of a pickle, which outlives a temporary folder
        self._frames: dict[tuple[str, str], pd.DataFrame] = {}
        # Now, since a later sweep into this folder replaces its tables. The curves have a row for
        # each recorded step of each trial, and few want them.
        self._read_tables(but="curves")
        self._figures = {study.name: _main_figure(self.folder, study) for study in self._studies}

    @property
    def studies(self) -> list[str]:
        return [study.name for study in self._studies]

    def __iter__(self) -> Iterator[str]:
        return iter(self.studies)

    def __getitem__(self, study: str) -> Self:
        if study not in self.studies:
            raise KeyError(f"there is no study {study!r}: the studies are {self.studies}.")
        one = object.__new__(type(self))
        vars(one).update(vars(self), _studies=[self._studies[self.studies.index(study)]])
        return one

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return list(self._study.tables)

    def table(self, name: str) -> pd.DataFrame:
        """The study's file NAME.csv."""
        if name not in self._study.tables:
            raise ValueError(
                f"{self._study.name} has no table {name!r}.\n"
                f"Its tables are {', '.join(self._study.tables)}."
            )
        if (key := (name, self._study.name)) not in self._frames:
            assert self._result is not None
            self._frames[key] = to_frame(self._result.table(*key))
        return self._frames[key]

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each trial, in grid order."""
        return self.table("trials")

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each grid point: each score's mean, deviation and 95% interval."""
        return self.table("summary")

    @property
    def embedding(self) -> pd.DataFrame:
        """The recommended fit's latent values, with a row for each row that was not dropped."""
        return self.table("embedding")

    @property
    def answer(self) -> dict[str, Any]:
        """The conclusion as fields. One that the data cannot support is None; see "reason"."""
        return dict(self._study.answer)

    @property
    def conclusion(self) -> str:
        return " ".join(self._study.conclusion)

    @property
    def recommended(self) -> str | None:
        """The id of the trial whose model to use."""
        return self._study.recommended or None

    def annotate(self, adata: Any, key: str = "latentsweep") -> None:
        """Write the embedding to ``adata.obsm["X_" + key]`` and the clusters to ``adata.obs[key]``.

        Cells are matched by name, and one that the sweep left out gets NaN.
        """
        annotate(adata, self.embedding, key, self._numbered)

    def model(self, id: str | None = None) -> "Estimator":
        """The fitted estimator of a trial in `trials`, by default the recommended one."""
        from ._estimators import to_estimator

        if self._models and (kept := self._models.get(id or self._study.recommended)):
            return copy.deepcopy(kept)
        # A trial's id tells the studies apart.
        owners = [study for study in self._studies if id in set(self[study.name].trials["id"])]
        study = owners[0] if len(owners) == 1 else self._study
        trial = id or study.recommended
        return to_estimator(_core.Model.from_sweep(self.folder, trial, study.name, study.sweep))

    def plot(self, score: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw a score's means and 95% intervals along the grid; by default the main score."""
        from ._plot import plot

        return plot(self._study, self.summary, score, ax)

    def __repr__(self) -> str:
        parts = [self._headline()]
        for study in self._studies:
            parts.append(textwrap.fill(" ".join(study.conclusion), 100))
            parts.append(f"{study.name}: means ± half their 95% interval\n{study.summary.rstrip()}")
            parts.extend("\n  ".join([heading, *lines]) for heading, lines in _troubles(study))
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        parts = [_element("p", self._headline())]
        for study in self._studies:
            parts.append(_element("h4", study.name))
            parts.extend(_element("p", sentence) for sentence in study.conclusion)
            parts.append(self._figures[study.name])
            parts.append(_element("pre", f"Means ± half their 95% interval\n{study.summary}"))
            for heading, lines in [*_troubles(study), ("Notes", study.notes)]:
                items = "".join(_element("li", line) for line in lines)
                parts.append(f"<details>{_element('summary', heading)}<ul>{items}</ul></details>")
        return f"<div>{''.join(parts)}</div>"

    def __getstate__(self) -> dict[str, Any]:
        self._read_tables()
        models = self._models
        if self._temporary and self._studies and not models:
            fitted = self.trials["id"][self.trials["status"] != "failed"]
            models = {trial: self.model(trial) for trial in fitted}
        return {**vars(self), "_result": None, "_plan": None, "_models": models}

    @property
    def _study(self) -> _core.StudyResult:
        if len(self._studies) > 1:
            raise ValueError(
                f"the sweep has the studies {', '.join(self.studies)}.\n"
                f"Pick one, as in result[{self.studies[0]!r}]."
            )
        if not self._studies:
            raise ValueError(
                "there are no tables after a dry run, or a shard of an unfinished sweep.\n"
                "Run the whole sweep, or its other shards."
            )
        return self._studies[0]

    def _read_tables(self, but: str = "") -> None:
        for one in map(self.__getitem__, self):
            for name in set(one.tables) - {but}:
                one.table(name)

    def _headline(self) -> str:
        status, estimate = self.status, self.estimate
        if estimate is None:
            failed = f", {status.failed} failed" if status.failed else ""
            return f"Sweep in {self.folder}: {status.done} of {status.trials} trials done{failed}."
        time = "" if estimate.seconds is None else f" and {duration_text(estimate.seconds)}"
        return (
            f"Dry run: {estimate.trials_to_run} of {status.trials} trials to run, in about "
            f"{estimate.host_bytes / 2**20:.0f} MiB{time}."
        )


def _troubles(study: _core.StudyResult) -> list[tuple[str, list[str]]]:
    both = {"Failed trials:": study.failed, "Trials that did not converge:": study.not_converged}
    return [(heading, lines) for heading, lines in both.items() if lines]


def _main_figure(folder: Path, study: _core.StudyResult) -> str:
    """The report's own, as an image that a saved notebook keeps."""
    for name in study.figures[:1]:
        with contextlib.suppress(FileNotFoundError):
            svg = (folder / study.name / "figures" / f"{name}.svg").read_bytes()
            source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
            return f'<img alt="{html.escape(name)}" src="{source}">'
    return ""


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{html.escape(text)}</{tag}>"
