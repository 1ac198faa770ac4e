"""Schmisser's (2011) penalised least squares on dyadic spline spaces."""

from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Le
from numpy.random import Generator

from driftlab.data.cleaning import clean
from driftlab.data.observations import Observations, Regression
from driftlab.estimators.contract import Estimate
from driftlab.estimators.settings import (
    Components,
    Interval,
    Lag,
    NonNegative,
    Positive,
    box_for,
    component_indices,
    inside,
)
from driftlab.estimators.spline import univariate
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

MAX_LEVEL = 9
MAX_AUTOMATIC_LEVEL = 7
MAX_TENSOR_DIMENSION = 3
Level = Annotated[int, Ge(0), Le(MAX_LEVEL)]
Degree = Annotated[int, Ge(0), Le(8)]


def fit(
    observations: Observations,
    rng: Generator,
    *,
    interval: Interval | None = None,
    diffusion_bound: Positive | None = None,
    noise_variance: NonNegative | None = None,
    penalty: Literal["section5", "theorem3"] = "section5",
    kappa: NonNegative = 3.0,
    max_level: Level | None = None,
    max_degree: Degree | None = None,
    level: Level | None = None,
    degree: Degree | None = None,
    lag: Lag | None = None,
    basis: Literal["tensor", "additive"] | None = None,
    components: Components | None = None,
) -> Estimate:
    """Minimise γ_n(t) + κ (σ₀² + v²) (2^m + r) / nΔ over splines of 2^m cells and degree r.

    `diffusion_bound` is σ₀² and `noise_variance` is v², which Theorem 3's penalty leaves out.
    Without it, τ²/(pΔ) stands for v²: τ² is the estimated noise variance, and p the block.
    `level` and `degree` fix m and r. The basis is a tensor product up to d = 3, additive above.
    """
    observations = clean(observations)
    means = observations.block_means()
    if lag is None and noise_variance is not None:
        lag = int(noise_variance > 0 or means.averaged > 1)
    data = means.regression(observations.suitable_lag() if lag is None else lag)
    box = box_for(interval, data.x)
    if not inside(box, data.x).any():
        raise InputError(f"interval: no block mean lies in {interval}")

    if level is not None:
        levels = range(level, level + 1)
    else:
        levels = range(1 + (_largest_level(observations, data) if max_level is None else max_level))
    d = observations.dimension
    top_degree = (6 if d == 1 else 3) if max_degree is None else max_degree
    degrees = range(min(1, top_degree), top_degree + 1) if degree is None else [degree]

    variance = np.zeros(d)
    if len(levels) * len(degrees) > 1:
        variance += diffusion_bound or _largest_diffusion(observations, data)
        if penalty == "section5" and noise_variance is None:
            # Theorem 2's proof has τ²/(pΔ), which is τ² at p = δ^(−1/2) and needs no units.
            stored_noise = observations.scales.noise_variance.clip(0)
            variance += stored_noise * observations.averaged / (means.averaged * means.dt)
        elif penalty == "section5":
            variance += noise_variance or 0.0

    indices = component_indices(components, d)
    estimate: Any
    if d == 1:
        estimate = univariate.select(data, box, levels, degrees, kappa * variance[0])
    else:
        from driftlab.estimators.spline import multivariate

        if basis == "tensor" and d > MAX_TENSOR_DIMENSION:
            raise InputError(f"basis: tensor products go up to {MAX_TENSOR_DIMENSION} dimensions")
        additive = basis == "additive" or d > MAX_TENSOR_DIMENSION
        prices = kappa * variance
        estimate = multivariate.select(data, box, levels, degrees, prices, indices, additive)
    estimate.zero_outside = interval is not None
    return estimate


def _largest_level(observations: Observations, data: Regression) -> int:
    """About one cell per relaxation time observed, and ten points to a cell."""
    spread = np.maximum(data.x.var(axis=0), np.finfo(float).tiny)
    relaxations = (data.duration.sum() * observations.scales.diffusion_variance / spread).max()
    cells = max(min(relaxations, len(data.x) / 10), 1)
    d = observations.dimension
    return min(int(np.log2(cells / d)), MAX_AUTOMATIC_LEVEL if d == 1 else 5) if cells > d else 0


def _largest_diffusion(observations: Observations, data: Regression) -> Array:
    """σ₀²: the mean of σ², raised by how much more the increments vary in their wildest octile."""
    thin = slice(None, None, 1 + len(data.x) // 100_000)
    duration = data.duration[thin]
    squares = ((data.target[thin] * duration[:, None]) ** 2).T
    excess = []
    for x, square in zip(data.x[thin].T, squares):
        groups = np.array_split(x.argsort(), np.clip(len(x) // 200, 1, 8))
        wildest = max(square[rows].sum() / duration[rows].sum() for rows in groups)
        excess.append(wildest * duration.sum() / square.sum())
    return observations.scales.diffusion_variance * excess
