"""The report's figures, drawn with matplotlib."""

from typing import Any

import pandas as pd

from ._core import Curve, StudyResult

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("plot() needs matplotlib: pip install matplotlib") from error

_REFERENCE_STYLES: list[Any] = ["--", ":", "-.", (0, (10, 3)), (0, (5, 2, 1, 2, 1, 2))]


def plot(study: StudyResult, summary: pd.DataFrame, score: str | None, ax: Axes | None) -> Axes:
    curve = _curve(study, summary, score)
    if ax is None:
        ax = pyplot.subplots(layout="constrained")[1]
    others = [axis for axis in study.axes if axis != curve.axis and summary[axis].nunique() > 1]
    groups = [rows for _, rows in summary.groupby(others, sort=False)] if others else [summary]
    for rank, rows in enumerate(groups):
        label = ", ".join(f"{axis} {rows[axis].iloc[0]}" for axis in others) or curve.score
        rows = rows.sort_values(curve.axis)
        mean, low, high = (rows[f"{curve.score}_{part}"] for part in ("mean", "low", "high"))
        errors = [mean - low, high - mean]
        line = ax.errorbar(rows[curve.axis], mean, errors, marker="o", capsize=3, label=label)[0]
        # Beside several lines, a reference takes the colour of each.
        _draw_references(ax, curve, rows, line.get_color() if others else None, named=rank == 0)

    if curve.logarithmic_axis:
        ticks = sorted(set(summary[curve.axis]))
        if ticks[0] == 0 and len(ticks) > 1:
            ax.set_xscale("symlog", base=2, linthresh=ticks[1], linscale=0.5)
        elif ticks[0] > 0:
            ax.set_xscale("log")
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.set_xticks([], minor=True)
    ax.set(title=curve.title, xlabel=curve.axis_label, ylabel=curve.score_label)
    if len(ax.get_legend_handles_labels()[1]) > 1:
        ax.legend()
    return ax


def _curve(study: StudyResult, summary: pd.DataFrame, score: str | None) -> Curve:
    """The report's own figure of that score, or else a plain one along the same axis."""
    means = summary.filter(regex="_mean$").dropna(axis=1, how="all")
    scores = [name.removesuffix("_mean") for name in means.columns]
    curves: list[Curve] = [curve for curve in study.curves if curve.score in scores]
    if not curves:
        raise ValueError("no trial has a score to draw.\nSee the column message of result.trials.")
    for curve in curves:
        if score in (None, curve.score):
            return curve
    if score not in scores:
        raise ValueError(f"there is no score {score!r}.\nThe scores are {', '.join(scores)}.")
    plain = {"score": score, "title": "", "score_label": score, "references": []}
    return Curve(**vars(curves[0]) | plain)


def _draw_references(ax: Axes, curve: Curve, rows: pd.DataFrame, colour: Any, named: bool) -> None:
    def values(name: str) -> "pd.Series[float]":
        return rows.reindex(columns=[name if name in rows else f"{name}_mean"]).iloc[:, 0]

    names = dict(curve.references)
    bands = {name: (f"{name}_low", f"{name}_high") for name in names}
    bands = {name: edges for name, edges in bands.items() if set(edges) <= set(names)}
    edges = {edge for pair in bands.values() for edge in pair}
    lines = [name for name in names if name not in edges and values(name).notna().any()]
    for rank, name in enumerate(lines):
        style = _REFERENCE_STYLES[rank % len(_REFERENCE_STYLES)]
        label = names[name] if named else None
        x = rows[curve.axis]
        line = ax.plot(x, values(name), linestyle=style, marker="_", color=colour, label=label)[0]
        if name in bands:
            low, high = map(values, bands[name])
            ax.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
