"""What one group gives: its row of the table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from driftlab.data.observations import Observations
from driftlab.fits.groups import displacement
from driftlab.fits.groups.displacement import Displacement
from driftlab.fits.groups.walk import Figure, Walk
from driftlab.fits.result import Fit

FREE_WALK = "free walk"
COMMON_FIGURES = ("D", "sigma", "noise_sd", "mean_rate")


@dataclass(frozen=True)
class Group:
    """One condition or one track.

    Attributes:
        label: Its name in the data.
        n: Its points, without the missing ones.
        tracks: How many tracks it has.
        status: "fitted", "too short" or "failed".
        model: "free walk", "formula", or the name of the method.
        note: Why it was not fitted, or else the warnings of its fit.
        figures: Each as (value, low, high), by its column in the table.
        displacement: The mean squared displacement, observed and implied.
        fit: The whole fit, unless the model is a free walk.
    """

    label: str
    n: int
    tracks: int
    status: Literal["fitted", "too short", "failed"]
    model: str = ""
    note: str = ""
    figures: Mapping[str, Figure] = field(default_factory=dict)
    displacement: Displacement | None = None
    fit: Fit | None = None


def of_walk(data: Observations, walk: Walk) -> tuple[dict[str, Figure], Displacement]:
    lags = displacement.lags_of(data)
    figures = {
        "D": Figure(*(variance / 2 for variance in walk.variance)),
        "sigma": walk.variance.root(),
        "noise_sd": walk.noise_variance.root(),
    }
    implied = walk.squared_displacement(lags * data.dt, data.dimension)
    return figures, Displacement(lags * data.dt, displacement.observed(data, lags), implied)


def of_fit(data: Observations, fit: Fit) -> tuple[dict[str, Figure], Displacement]:
    figures = _diffusion_and_noise(fit) | _mean_rate(fit)
    if fit.gives("parameters"):
        for name, row in fit.parameters.iterrows():
            # The prefix keeps a parameter called D or n apart from those columns.
            figures[f"parameter_{name}"] = Figure(row["estimate"], row["low"], row["high"])
    lags = displacement.lags_of(data)
    implied = displacement.implied(fit, lags, data.dt)
    return figures, Displacement(lags * data.dt, displacement.observed(data, lags), implied)


def _diffusion_and_noise(fit: Fit) -> dict[str, Figure]:
    """With several coordinates: D, σ² and the noise's variance averaged, and then each D."""
    intervals = fit.intervals if fit.gives("intervals") else {}

    def variances(name: str, value: object) -> list[Figure]:
        ends = intervals.get(name, (np.nan, np.nan))
        table = np.column_stack(np.broadcast_arrays(np.atleast_1d(np.asarray(value)), *ends))
        return [Figure(*row) for row in (table**2).tolist()]

    figures = {}
    if fit.gives("noise_sd"):
        figures["noise_sd"] = _mean(variances("noise_sd", fit.noise_sd)).root()
    if fit.gives("diffusion"):
        each = variances("sigma", fit.sigma)
        figures["sigma"] = _mean(each).root()
        if fit.order == 1:
            halves = [Figure(*(variance / 2 for variance in figure)) for figure in each]
            figures["D"] = _mean(halves)
            if len(halves) > 1:
                figures |= {f"D{axis + 1}": figure for axis, figure in enumerate(halves)}
    return figures


def _mean(figures: list[Figure]) -> Figure:
    """The mean of the ends is wide enough however the errors go together."""
    return Figure(*np.mean(figures, axis=0).tolist())


def _mean_rate(fit: Fit) -> dict[str, Figure]:
    """Of the well that lies nearest to most of the data."""
    wells = [point for point in fit.fixed_points if point.mean_rate is not None]
    if not wells:
        return {}
    distances = [np.linalg.norm(fit.data.wrapped(fit.states) - well.x, axis=1) for well in wells]
    well = wells[np.bincount(np.argmin(distances, axis=0)).argmax()]
    assert well.mean_rate is not None
    low, high = well.mean_rate_interval or (np.nan, np.nan)
    return {"mean_rate": Figure(well.mean_rate, low, high)}
