"""A fit's curves over the range of its data."""

import numpy as np
import pandas as pd

from driftlab.data.columns import by_coordinate
from driftlab.fits.model import FittedModel
from driftlab.support.arrays import Array, thin

GRID_POINTS = {1: 201, 2: 41}  # per axis, by dimension
STATES = 1000  # rows in more dimensions, where a grid would be too large
SHOWN = (0.001, 0.999)  # quantiles of the data: a few far values should not set the range


def grid_axes(fit: FittedModel, points: int) -> Array:
    """Evenly spaced values of each coordinate: shape (d, points)."""
    low, high = np.quantile(fit.states, SHOWN, axis=0)
    return np.linspace(low, high, points).T


def curve_table(fit: FittedModel) -> pd.DataFrame:
    """On a grid in one or two dimensions, and at states of the data in more."""
    d = fit.data.dimension
    if d in GRID_POINTS:
        mesh = np.meshgrid(*grid_axes(fit, GRID_POINTS[d]), indexing="ij")
        x = np.stack(mesh, axis=-1).reshape(-1, d)
    else:
        x = thin(fit.states, at_most=STATES)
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
    columns = {}
    for stem, values in curves.items():
        columns.update(by_coordinate(stem, values))
    return pd.DataFrame(columns)
