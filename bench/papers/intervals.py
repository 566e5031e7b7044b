"""Computes the comparisons of docs/papers.md from the gathered trials.

Each has a 95% interval, and a wider one that holds at 95% for its whole family at once
(Bonferroni). A difference is resolved when the wider one leaves out 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import stats
from trials import RESULTS, Trials, Values, write_rows

ALPHA = 0.05
RESAMPLES = 100_000
REFERENCE_NOISE = 0.01  # the bound's σ₂, since the qPCR data has a scale of 1
GENERATED = [(study, samples) for study in ("tcl", "mvcl") for samples in (5000, 10000)]
# Rows, steps and negatives.
TRAININGS = [
    (5000, 3000, "fixed"),
    (1000, 3000, "fresh"),
    (1000, 3000, "fixed"),
    (5000, 9000, "fresh"),
    (5000, 9000, "fixed"),
]
EEG_SCORES = ["svm_error", "logistic_error", "knn_error", "test_loss"]
OTHER_CLUSTERERS = ["p_false_tied", "p_false_diagonal", "p_false_spherical", "p_false_kmeans"]

Family = tuple[str, dict[str, Values]]  # its name, and each comparison's paired differences
Row = dict[str, object]


@dataclass(frozen=True)
class Reading:
    """One of the noise paper's ways to calibrate its bound."""

    name: str
    study: str
    rayleigh: bool
    inherent_noise: float
    calibration: tuple[float, float]

    def divergence(self, sigma: float) -> float:
        mean_squared = sigma**2 * np.pi / 2 if self.rayleigh else 0
        variance = sigma**2 * (2 - np.pi / 2 if self.rayleigh else 1) + self.inherent_noise**2
        ratio = variance / REFERENCE_NOISE**2
        return float(ratio + mean_squared / REFERENCE_NOISE**2 - 1 - np.log(ratio)) / 2

    def bound(self, rates: dict[float, Values]) -> dict[float, Values]:
        """The curve through each set of mean rates; NaN where its calibration is invalid."""
        a1, a2 = (self.divergence(sigma) for sigma in self.calibration)
        log1, log2 = (np.log(rates[sigma]) for sigma in self.calibration)
        valid = (log1 / log2 > 1) & (log1 / log2 < a2 / a1)
        # Eq 8 makes log P a straight line in 1/a.
        slope = np.where(valid, (log1 - log2) / (1 / a1 - 1 / a2), np.nan)
        return {
            sigma: np.exp(log1 + slope * (1 / self.divergence(sigma) - 1 / a1))
            for sigma in rates
            if sigma > 0 or self.inherent_noise > 0
        }


READINGS = [
    Reading("Gaussian, main text", "qpcr-gaussian", False, 0, (0.25, 0.35)),
    Reading("Gaussian, appendix", "qpcr-gaussian", False, 0.25, (0, 0.1)),
    Reading("Rayleigh", "qpcr-rayleigh", True, 0, (0.25, 0.35)),
]


def t_interval(values: Values, alpha: float = ALPHA) -> tuple[float, float]:
    half = stats.t.isf(alpha / 2, len(values) - 1) * stats.sem(values)
    return float(values.mean() - half), float(values.mean() + half)


def percentile_interval(draws: Values, alpha: float = ALPHA) -> tuple[float, float]:
    low, high = np.nanquantile(draws, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)


def paired(first: Values, second: Values) -> Values:
    shared = min(len(first), len(second))
    return first[:shared] - second[:shared]


def generated(
    trials: Trials, study: str, samples: int, steps: int = 3000, negatives: str = "fresh"
) -> Trials:
    return trials.where(study=study, samples=samples, steps=steps, negatives=negatives)


def generated_families(trials: Trials) -> Iterator[Family]:
    mi = {key: generated(trials, *key).curve("width", "mi") for key in GENERATED}
    yield "rise", {f"{s} N={n} mi 64-4": paired(c[64], c[4]) for (s, n), c in mi.items()}
    yield (
        "fall",
        {
            f"{s} N={n} mi {width:g}-64": paired(c[width], c[64])
            for (s, n), c in mi.items()
            for width in c
            if width > 64
        },
    )
    more_rows = {}
    for study in ("tcl", "mvcl"):
        gains = {w: paired(mi[study, 10000][w], mi[study, 5000][w]) for w in mi[study, 10000]}
        mean_gains = np.mean([values for w, values in gains.items() if w <= 128], axis=0)
        more_rows[f"{study} mi N=10000-5000, widths to 128"] = mean_gains
        for wide in (128, 256):
            more_rows[f"{study} (mi {wide}-64) N=10000-5000"] = paired(gains[wide], gains[64])
    yield "more rows", more_rows
    for score in ("mi", "test_loss"):
        curves = {t: generated(trials, "tcl", *t).curve("width", score) for t in TRAININGS}
        yield (
            f"training {score}",
            {
                f"N={n} steps={steps} {negatives} 128-{narrow}": paired(c[128], c[narrow])
                for (n, steps, negatives), c in curves.items()
                for narrow in (64, 32)
            },
        )


def eeg_families(trials: Trials) -> Iterator[Family]:
    """Every pair of widths, so that the best may be picked afterwards."""
    for split in ("random", "blocked"):
        for score in EEG_SCORES:
            curve = trials.where(study="eeg", split=split).curve("width", score)
            pairs = {f"{b:g}-{a:g}": paired(curve[b], curve[a]) for a, b in combinations(curve, 2)}
            yield f"eeg {split} {score}", pairs


def baseline_families(trials: Trials) -> Iterator[Family]:
    for study in ("qpcr-gaussian", "qpcr-rayleigh", "oil"):
        own, pca = (trials.where(study=study).curve("sigma", s) for s in ("p_false", "pca_p_false"))
        yield f"{study} GPLVM-PCA", {f"sigma={s:g}": own[s] - pca[s] for s in own}


def comparison(
    family: str,
    name: str,
    trials: int,
    mean: float,
    alone: tuple[float, float],
    joint: tuple[float, float],
) -> Row:
    return {
        "family": family,
        "comparison": name,
        "trials": trials,
        "mean": mean,
        "low": alone[0],
        "high": alone[1],
        "family_low": joint[0],
        "family_high": joint[1],
        "resolved": int(joint[0] > 0 or joint[1] < 0),
    }


def paired_rows(family: str, members: dict[str, Values]) -> Iterator[Row]:
    for name, values in members.items():
        joint = t_interval(values, ALPHA / len(members))
        row = comparison(family, name, len(values), values.mean(), t_interval(values), joint)
        yield row | {"trials_below_0": np.sum(values < 0), "valid_share": ""}


def means(rates: dict[float, Values]) -> dict[float, Values]:
    return {sigma: values.mean(keepdims=True) for sigma, values in rates.items()}


def resampled_means(rates: dict[float, Values]) -> dict[float, Values]:
    """Whole trials are drawn, which keeps the levels paired."""
    table = np.array(list(rates.values()))
    count = table.shape[1]
    weights = np.random.default_rng(1).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return dict(zip(rates, table @ weights.T / count, strict=True))


def bound_rows(trials: Trials, reading: Reading, family: str, scores: list[str]) -> Iterator[Row]:
    """Each score less the bound, which is calibrated on p_false, and again in each resample."""
    own = trials.where(study=reading.study)
    calibrating = own.curve("sigma", "p_false")
    bound = reading.bound(means(calibrating))
    drawn_bound = reading.bound(resampled_means(calibrating))
    tested = [
        (score, sigma)
        for score in scores
        for sigma in bound
        if score != "p_false" or sigma not in reading.calibration
    ]
    for score, sigma in tested:
        rates = own.curve("sigma", score)
        margins = resampled_means(rates)[sigma] - drawn_bound[sigma]
        yield comparison(
            f"{reading.name} {family}",
            f"{score} sigma={sigma:g}",
            len(rates[sigma]),
            (rates[sigma].mean() - bound[sigma]).item(),
            percentile_interval(margins),
            percentile_interval(margins, ALPHA / len(tested)),
        ) | {"trials_below_0": "", "valid_share": np.isfinite(margins).mean()}


def main() -> None:
    width, noise = Trials.load("width"), Trials.load("noise")
    families = [*generated_families(width), *eeg_families(width), *baseline_families(noise)]
    rows = [row for family in families for row in paired_rows(*family)]
    for reading in READINGS:
        rows += bound_rows(noise, reading, "rate-bound", ["p_false"])
        rows += bound_rows(noise, reading, "other clusterers-bound", OTHER_CLUSTERERS)
    write_rows(RESULTS / "comparisons.csv", rows)


if __name__ == "__main__":
    main()
