"""A fit's curves over the range of its data."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from driftlab.data.columns import by_coordinate
from driftlab.support.arrays import Array

if TYPE_CHECKING:
    from driftlab.fits.result import Fit

GRID_POINTS = {1: 201, 2: 41}
STATES = 1000


def grid_axes(fit: "Fit", points: int) -> Array:
    """Evenly spaced values of each coordinate: shape (d, points)."""
    low, high = np.quantile(fit.states, [0.001, 0.999], axis=0)
    return np.linspace(low, high, points).T


def curve_table(fit: "Fit") -> pd.DataFrame:
    """On a grid in one or two dimensions, and at states of the data in more."""
    d = fit.data.dimension
    if d in GRID_POINTS:
        mesh = np.meshgrid(*grid_axes(fit, GRID_POINTS[d]), indexing="ij")
        x = np.stack(mesh, axis=-1).reshape(-1, d)
    else:
        x = fit.states[:: 1 + len(fit.states) // STATES]
    curves = {"x": x, "drift": fit.drift(x)}
    if fit.gives("band"):
        curves["lower"], curves["upper"] = fit.band(x)
    if fit.gives("diffusion"):
        curves["sigma"] = np.linalg.norm(fit.diffusion(x).reshape(-1, d, d), axis=2)
        curves["D"] = curves["sigma"] ** 2 / 2
    if d == 1:
        curves["potential"] = fit.potential(x)
        if fit.gives("diffusion"):
            curves["density"] = fit.density(x)
    named = (by_coordinate(stem, values) for stem, values in curves.items())
    return pd.DataFrame({name: column for part in named for name, column in part.items()})
