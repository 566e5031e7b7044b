"""Draws the figures of docs/papers.md from the gathered trials."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from intervals import (
    READINGS,
    TRAININGS,
    generated,
    means,
    percentile_interval,
    resampled_means,
    t_interval,
)
from matplotlib.figure import Figure
from trials import ROOT, Trials, Values

# Okabe and Ito's colours. The markers and dashes alone also tell the curves apart.
STYLES = [("#0072B2", "o", "-"), ("#D55E00", "s", "--"), ("#009E73", "^", "-.")]
GREY = "#555555"


def draw_curve(
    axes: Any, curve: dict[float, Values], label: str, style: int, shift: float = 0
) -> None:
    """Single trials, and their mean with its 95% interval. A shift keeps curves apart."""
    colour, marker, dashes = STYLES[style]
    places = np.array(list(curve)) + shift
    centres = np.array([values.mean() for values in curve.values()])
    halves = np.array([t_interval(values)[1] for values in curve.values()]) - centres
    counts = [len(values) for values in curve.values()]
    singles = np.concatenate(list(curve.values()))
    axes.plot(np.repeat(places, counts), singles, marker, color=colour, ms=2, mew=0, alpha=0.35)
    axes.errorbar(
        places,
        centres,
        halves,
        color=colour,
        marker=marker,
        ls=dashes,
        ms=4,
        capsize=2,
        label=label,
    )


def draw_widths(axes: Any, curves: dict[str, dict[float, Values]]) -> None:
    for style, (label, curve) in enumerate(curves.items()):
        shift = 0.16 * (style - (len(curves) - 1) / 2)
        draw_curve(axes, {np.log2(w): values for w, values in curve.items()}, label, style, shift)
    widths = sorted({width for curve in curves.values() for width in curve})
    axes.set_xticks(np.log2(widths), [f"{width:g}" for width in widths])
    axes.set_xlabel("Width")


def draw_generated(figure: Any) -> None:
    trials = Trials.load("width")
    panels = figure.subplots(1, 2, sharey=True, width_ratios=[4, 3])
    for axes, study in zip(panels, ("tcl", "mvcl"), strict=True):
        sizes = {f"N = {n:,}": generated(trials, study, n) for n in (5000, 10000)}
        draw_widths(axes, {label: own.curve("width", "mi") for label, own in sizes.items()})
        baseline = sizes["N = 5,000"].where(width=4).scores("fastica_mi").mean()
        axes.axhline(baseline, color=GREY, ls=":", label="FastICA, N = 5,000")
        axes.set_title(study.upper())
    panels[0].set_ylabel("Mutual information (nats)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)


def draw_training(figure: Any) -> None:
    trials = Trials.load("width")
    sizes = sorted({(n, steps) for n, steps, _ in TRAININGS}, key=lambda s: (s[1], -s[0]))
    panels = figure.subplots(1, len(sizes), sharey=True)
    for axes, (samples, steps) in zip(panels, sizes, strict=True):
        curves = {}
        for negatives in ("fresh", "fixed"):
            curve = generated(trials, "tcl", samples, steps, negatives).curve("width", "mi")
            curves[f"{negatives.capitalize()} negatives"] = {
                width: values for width, values in curve.items() if 16 <= width <= 128
            }
        draw_widths(axes, curves)
        axes.set_title(f"N = {samples:,}, {steps:,} steps")
    panels[0].set_ylabel("Mutual information (nats)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)


def draw_eeg(figure: Any) -> None:
    trials = Trials.load("width")
    names = {"svm_error": "SVM", "logistic_error": "Logistic", "knn_error": "15 neighbours"}
    *panels, losses = figure.subplots(1, 3)
    splits = {split: trials.where(study="eeg", split=split) for split in ("random", "blocked")}
    for axes, (split, own) in zip(panels, splits.items(), strict=True):
        draw_widths(axes, {name: own.curve("width", score) for score, name in names.items()})
        majority = own.where(width=4).scores("majority_error").mean()
        axes.axhline(majority, color=GREY, ls=":", label="Commonest class")
        axes.set(title=f"{split.capitalize()} split", ylabel="Held-out error", ylim=(0, 0.55))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower left", ncols=4)
    draw_widths(
        losses, {s.capitalize(): own.curve("width", "test_loss") for s, own in splits.items()}
    )
    losses.axhline(np.log(2), color=GREY, ls=":", label="Guessing")
    losses.set(title="Both splits", ylabel="Held-out loss")
    losses.legend(loc="upper left")


def draw_noise(figure: Any) -> None:
    trials = Trials.load("noise")
    panels = figure.subplots(1, len(READINGS), sharey=True)
    for axes, reading in zip(panels, READINGS, strict=True):
        own = trials.where(study=reading.study)
        rates = own.curve("sigma", "p_false")
        draw_curve(axes, rates, "GPLVM", 0)
        draw_curve(axes, own.curve("sigma", "pca_p_false"), "PCA", 2, 0.012)
        bound = reading.bound(means(rates))
        band = map(percentile_interval, reading.bound(resampled_means(rates)).values())
        colour, _, dashes = STYLES[1]
        axes.plot(list(bound), list(bound.values()), dashes, color=colour, label="Lower bound")
        axes.fill_between(list(bound), *zip(*band, strict=True), color=colour, alpha=0.2, lw=0)
        axes.set(title=reading.name, xlabel="Added noise σ")
    panels[0].set(ylabel="Share of cells misclustered", ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)


FIGURES: dict[str, Callable[[Any], None]] = {
    "generated": draw_generated,
    "training": draw_training,
    "eeg": draw_eeg,
    "noise": draw_noise,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "docs/papers", help="their folder")
    parser.add_argument("--format", choices=["svg", "png"], default="svg")
    args = parser.parse_args()
    matplotlib.rcParams.update(
        {
            "svg.hashsalt": "papers",  # the same trials then give the same files
            "svg.fonttype": "none",
            "font.size": 9,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "lines.linewidth": 1.3,
        }
    )
    args.out.mkdir(parents=True, exist_ok=True)
    for name, draw in FIGURES.items():
        figure = Figure(figsize=(8.5, 3.3), layout="constrained")
        draw(figure)
        figure.savefig(args.out / f"{name}.{args.format}", dpi=140, metadata={"Date": None})


if __name__ == "__main__":
    main()
