"""The exact likelihood of a free walk seen through noise: all that a short track can show.

Steps of durations Δ have the covariance σ²·diag(Δ) + r·T, where T has 2 on its diagonal and −1
beside it. r is the noise's variance less σ² times the blur of the exposure, so it may be negative.
One rotation makes the steps independent, with the variances σ²(1 + ratio·λ), where ratio = r/σ².
The coordinates share σ and the noise.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh_tridiagonal
from scipy.special import chdtrc, lambertw

from driftlab.data.observations import Observations
from driftlab.models.blur import blur
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

DEVIANCE_95 = NormalDist().inv_cdf(0.975) ** 2
# Above the least ratio, in steps: from no noise, in moves of 2%, to nothing but noise.
EXCESS_RATIOS = np.r_[0, np.geomspace(1e-3, 1e5, 900)]
FALSE_ALARMS = 0.005  # the chance that a free walk is called directed
EXPOSURE_ROUNDING = 1.01  # an exposure of a whole frame may pass a step that was rounded down


class Figure(NamedTuple):
    """An estimate with its 95% interval."""

    value: float
    low: float
    high: float

    def root(self) -> "Figure":
        return Figure(*np.sqrt(np.clip(self, 0, None)).tolist())


@dataclass(frozen=True)
class Walk:
    variance: Figure  # σ²
    noise_variance: Figure
    offset: float  # r

    def squared_displacement(self, lags: Array, dimension: int) -> Array:
        return dimension * (self.variance.value * lags + 2 * self.offset)

    def is_outrun_by(self, data: Observations) -> bool:
        """Whether the tracks end further from their starts than this walk would."""
        firsts, lasts, clock = data.bounds[:-1], data.bounds[1:] - 1, data.clock()
        firsts, lasts = firsts[lasts > firsts], lasts[lasts > firsts]
        squares = ((data.values[lasts] - data.values[firsts]) ** 2).sum(axis=1)
        variances = self.squared_displacement(clock[lasts] - clock[firsts], dimension=1)
        return bool(chdtrc(len(firsts) * data.dimension, sum(squares / variances)) < FALSE_ALARMS)


def fit_walk(data: Observations, exposure: float | None) -> Walk:
    """From cleaned data without missing rows. The intervals are those of the profile likelihood.

    An exposure that is not known may be up to a whole step. The estimate of the noise then assumes
    none, and the upper end of its interval the longest.
    """
    eigenvalues, squares = _independent_steps(data)
    if not squares.any():
        raise InputError("the values are constant")
    shortest = data.steps().min()
    if exposure is not None and exposure > EXPOSURE_ROUNDING * shortest:
        raise InputError(f"exposure: it cannot be longer than the step, {shortest:.6g}")
    ratios = data.dt * EXCESS_RATIOS - blur(shortest if exposure is None else exposure)
    shapes = 1 + ratios[:, None] * eigenvalues
    count = len(squares) * data.dimension
    variances = (squares / shapes).sum(axis=1) / count  # the best σ² for each ratio
    deviances = count * np.log(variances) + data.dimension * np.log(shapes).sum(axis=1)
    best = deviances.argmin()

    # Dividing σ² by u adds count·(u − 1 − log u) to the deviance. Lambert's W inverts that.
    room = deviances[best] + DEVIANCE_95 - deviances
    inside = room > 0
    argument = -np.exp(-1 - room[inside] / count)
    ends = np.array([variances[inside] / -lambertw(argument, branch).real for branch in (-1, 0)])
    noise_ratios = (ratios + blur(exposure or 0.0)).clip(0)
    least_noise = (ends * noise_ratios[inside]).min()
    most_noise = (ends * data.dt * EXCESS_RATIOS[inside]).max()  # under the longest exposure
    least = 0.0 if inside[-1] else ends.min()  # the data may be nothing but noise
    return Walk(
        variance=Figure(variances[best], least, ends.max()),
        noise_variance=Figure(variances[best] * noise_ratios[best], least_noise, most_noise),
        offset=variances[best] * ratios[best],
    )


def _independent_steps(data: Observations) -> tuple[Array, Array]:
    """λ, and the square of each rotated step, summed over the coordinates."""
    eigenvalues, squares = [], []
    for values, times in zip(data.tracks, data.times):
        if len(values) < 2:
            continue
        roots = np.sqrt(np.diff(times))
        own, rotation = eigh_tridiagonal(2 / roots**2, -1 / (roots[1:] * roots[:-1]))
        steps = rotation.T @ (np.diff(values, axis=0) / roots[:, None])
        eigenvalues.append(own)
        squares.append((steps**2).sum(axis=1))
    return np.concatenate(eigenvalues), np.concatenate(squares)
