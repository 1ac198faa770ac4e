"""A fit's curves over the range of its data."""

import numpy as np
import pandas as pd

from driftlab.data.columns import by_coordinate
from driftlab.fits.model import FittedModel
from driftlab.support.arrays import Array, thin

GRID_POINTS = {1: 201, 2: 41}  # per axis, by the size of the state
STATES = 1000  # rows in more dimensions, where a grid would be too large
SHOWN = (0.001, 0.999)  # quantiles of the data: a few far values should not set the range


def grid_axes(fit: FittedModel, points: int) -> Array:
    """Evenly spaced values of each coordinate: shape (d, points)."""
    return np.linspace(*fit.region.limits(SHOWN), points).T


def state_axes(fit: FittedModel, points: int) -> Array:
    """The same, followed at order 2 by each velocity."""
    if fit.velocities is None:
        return grid_axes(fit, points)
    low, high = np.quantile(fit.velocities, SHOWN, axis=0)
    return np.vstack([grid_axes(fit, points), np.linspace(low, high, points).T])


def split(fit: FittedModel, z: Array) -> tuple[Array, Array | None]:
    """Whole states as the x and v that a fit takes."""
    z, d = fit.data.wrapped(z), fit.data.dimension
    return z[..., :d], z[..., d:] if fit.order == 2 else None


def curve_table(fit: FittedModel) -> pd.DataFrame:
    """On a grid if the state has one or two entries, and at states of the data in more."""
    d, size = fit.data.dimension, fit.data.dimension * fit.order
    if size in GRID_POINTS:
        mesh = np.meshgrid(*state_axes(fit, GRID_POINTS[size]), indexing="ij")
        z = np.stack(mesh, axis=-1).reshape(-1, size)
    else:
        z = thin(fit.whole_states, at_most=STATES)
    x, v = split(fit, z)
    curves = {"x": z[:, :d]} if v is None else {"x": z[:, :d], "v": v}
    curves["drift"] = fit.drift(x, v=v)
    if fit.gives("band"):
        curves["lower"], curves["upper"] = fit.band(x, v=v)
    if fit.gives("diffusion"):
        curves["sigma"] = np.linalg.norm(fit.diffusion(x, v=v).reshape(-1, d, d), axis=2)
        if fit.order == 1:
            curves["D"] = curves["sigma"] ** 2 / 2
    if fit.gives("diffusion_band") and d == 1:
        curves["sigma_lower"], curves["sigma_upper"] = fit.diffusion_band(x, v=v)
    if size == 1:
        curves["potential"] = fit.potential(z)
        if fit.gives("diffusion"):
            curves["density"] = fit.density(x)
    if fit.gives("free_energy"):
        curves.update(
            zip(["free_energy", "free_energy_lower", "free_energy_upper"], fit.free_energy(x))
        )
    columns = {}
    for stem, values in curves.items():
        columns.update(by_coordinate(stem, values))
    return pd.DataFrame(columns)
