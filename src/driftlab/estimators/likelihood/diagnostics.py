"""Signs that the data is not a stationary diffusion, in plain words.

Each check needs an effect that is both beyond chance and large enough to matter.
"""

import numpy as np

from driftlab.data.blocks import Blocks
from driftlab.data.observations import Observations
from driftlab.statespace.gaussian import LONG_RECORD, PARTS_OF_A_RECORD
from driftlab.support.arrays import Array

LAGS = 10
PARTS = 8
WILD = 5.5  # standard deviations
NEIGHBOURS = 64
LAG_GROUPS = np.array([1, 2, 3, 5, 9, 17, 33])  # each group of lags is twice as long as the last
WHITE = 3.1  # standard deviations of the test statistic: white noise passes 999 times in 1000


def check(
    observations: Observations, blocks: Blocks, states: Array, innovations: Array, robust: bool
) -> list[str]:
    findings = [
        _memory(innovations),
        _jumps(observations, innovations, robust),
        _changing_level(blocks, states) or _changing_spread(innovations),
    ]
    return [finding for finding in findings if finding]


def autocorrelation(innovations: Array, lags: int) -> Array:
    """At lags 1, 2, …, for each coordinate. Pairs across the start of a track do not count."""
    columns = innovations.T.clip(-4, 4, order="C")
    columns[np.isnan(columns)] = 0
    n = len(innovations)
    products = np.array([[z[lag:] @ z[: n - lag] for z in columns] for lag in range(lags + 1)])
    return products[1:] / products[0]


def is_white(innovations: Array, limit: float = WHITE) -> bool:
    """A χ² test of the correlations, summed over groups of lags so that many small ones count."""
    n = int(np.count_nonzero(~np.isnan(innovations[:, 0])))
    # A long record's last pass may be at the fit to a part of it, whose errors must not show.
    n = min(n, max(LONG_RECORD, n // PARTS_OF_A_RECORD))
    groups = LAG_GROUPS[max(n // 10, 2) >= LAG_GROUPS]
    correlations = autocorrelation(innovations, groups[-1] - 1)
    sums = np.add.reduceat(correlations, groups[:-1] - 1)
    statistic, freedom = np.sum(n * sums**2 / np.diff(groups)[:, None]), sums.size
    # The cube root of a χ² variable is nearly normal (Wilson and Hilferty).
    variance = 2 / (9 * freedom)
    return bool((statistic / freedom) ** (1 / 3) < 1 - variance + limit * np.sqrt(variance))


def _memory(innovations: Array) -> str | None:
    correlations = autocorrelation(innovations, min(LAGS, len(innovations) - 1))
    if np.abs(correlations).max() < max(0.08, 4.5 / np.sqrt(len(innovations))):
        return None
    lag, axis = np.unravel_index(np.abs(correlations).argmax(), correlations.shape)
    return (
        f"The motion has inertia or memory beyond the fit: its errors of prediction correlate at "
        f"{correlations[lag, axis]:+.2f} with their values {lag + 1} step(s) before. The model "
        "leaves that out, so the drift and its bands may mislead."
    )


def _jumps(observations: Observations, innovations: Array, robust: bool) -> str | None:
    count = int(((innovations**2).sum(axis=1) > WILD**2 + 4 * (innovations.shape[1] - 1)).sum())
    if observations.stamps is None:
        # A block mean dilutes a single wild value, so compare raw steps with their neighbours too.
        sizes = np.diff(observations.values, axis=0)
        np.abs(sizes, out=sizes)
        sizes[observations.bounds[1:-1] - 1] = np.nan
        groups = sizes[: len(sizes) // NEIGHBOURS * NEIGHBOURS].T.reshape(-1, NEIGHBOURS)
        count = max(count, int((groups.max(axis=1) > 11 * groups.mean(axis=1)).sum()))
    if count <= len(innovations) // 200_000:
        return None
    weight = "were given less weight" if robust else "kept their full weight, as `robust` is off"
    return (
        f"{count} step(s) are far too large for a diffusion: the data has jumps, outliers or "
        f"heavy-tailed noise. They {weight}."
    )


def _changing_level(blocks: Blocks, states: Array) -> str | None:
    bounds = np.r_[np.flatnonzero(np.isinf(blocks.steps)), len(states)]
    longest = np.diff(bounds).argmax()
    track = states[bounds[longest] : bounds[longest + 1]]
    if len(track) < max(len(states) / 2, 4 * PARTS):
        return None
    means = np.array([part.mean(axis=0) for part in np.array_split(track, 2 * PARTS)])
    # Von Neumann's ratio is about 2 for independent means.
    if ((np.diff(means, axis=0) ** 2).mean(axis=0) > 0.6 * means.var(axis=0, ddof=1)).all():
        return None
    return (
        "The series may not be stationary: its level changes as slowly as the record is long. "
        "A trend or a change of regime can pass for drift."
    )


def _changing_spread(innovations: Array) -> str | None:
    squares = np.minimum(innovations[~np.isnan(innovations[:, 0])] ** 2, 16)
    if len(squares) < 20 * PARTS:
        return None
    variances = np.array([part.mean(axis=0) for part in np.array_split(squares, PARTS)])
    ratio = (variances.max(axis=0) / variances.min(axis=0).clip(1e-6)).max()
    if np.log(ratio) < max(np.log(1.6), 7 * np.sqrt(2 * PARTS / len(squares))):
        return None
    return (
        f"The data is not stationary: at the same state, its fluctuations are {np.sqrt(ratio):.1f} "
        "times larger in one part of the record than in another."
    )
