"""From a GPLVM's latent space back to its table, by the arrays of docs/store.md."""

import numpy as np

from ._tables import Floats


def posterior_mean(arrays: dict[str, Floats], latents: Floats) -> Floats:
    """`latents` are in the fit's order. A feature that the model left out gets NaN."""
    lengthscales = arrays["gplvm_lengthscales"]
    points = latents / lengthscales
    squares = [((points - z) ** 2).sum(axis=1) for z in arrays["gplvm_inducing"] / lengthscales]
    kernel = arrays["gplvm_kernel_variance"] * np.exp(-0.5 * np.column_stack(squares))
    y = kernel @ arrays["gplvm_weights"].T * arrays["fit_scale"] + arrays["centre"]
    if arrays["scaling_to_white"].size:
        y = y @ arrays["scaling_to_columns"].T @ np.linalg.pinv(arrays["scaling_to_white"])
    if arrays["scaling_factors"].size:
        y /= arrays["scaling_factors"]
    if arrays["scaling_means"].size:
        y += arrays["scaling_means"]
    table = np.full((len(y), int(arrays["feature_count"].item())), np.nan)
    table[:, arrays["feature_places"].astype(int)] = y
    return table
