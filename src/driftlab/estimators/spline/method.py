"""Schmisser's (2011) penalised least squares on dyadic spline spaces."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Le
from numpy.random import Generator

from driftlab.data.observations import Observations, Regression
from driftlab.estimators.contract import Cost, Estimator
from driftlab.estimators.results import Estimate
from driftlab.estimators.settings import (
    Components,
    Interval,
    Lag,
    NonNegative,
    Positive,
    Settings,
    box_for,
    component_indices,
    inside,
)
from driftlab.estimators.spline import univariate
from driftlab.support.arrays import Array, thin
from driftlab.support.errors import InputError

MAX_LEVEL = 9
SAMPLE = 100_000  # increments: plenty for a mean square in each octile
MAX_AUTOMATIC_LEVEL = 7
MAX_TENSOR_DIMENSION = 3
Level = Annotated[int, Ge(0), Le(MAX_LEVEL)]
Degree = Annotated[int, Ge(0), Le(8)]


class SplineSettings(Settings):
    interval: Interval | None = None  # the estimate is zero outside it
    diffusion_bound: Positive | None = None  # σ₀²
    noise_variance: NonNegative | None = None  # v²
    penalty: Literal["section5", "theorem3"] = "section5"  # Theorem 3's leaves out v²
    kappa: NonNegative = 3.0
    max_level: Level | None = None
    max_degree: Degree | None = None
    level: Level | None = None  # fixes m
    degree: Degree | None = None  # fixes r
    lag: Lag | None = None
    basis: Literal["tensor", "additive"] | None = None  # None: additive only above d = 3
    components: Components | None = None


def fit(observations: Observations, rng: Generator, settings: SplineSettings) -> Estimate:
    """Minimise γ_n(t) + κ (σ₀² + v²) (2^m + r) / nΔ over splines of 2^m cells and degree r."""
    d = observations.dimension
    means = observations.block_means()
    data = means.regression(_lag(observations, means, settings))
    box = box_for(settings.interval, data.x)
    if not inside(box, data.x).any():
        raise InputError(f"interval: no block mean lies in {settings.interval}")

    levels = _levels(observations, data, settings)
    degrees = _degrees(d, settings)
    prices = np.zeros(d)  # of one coefficient, for each component
    if len(levels) * len(degrees) > 1:
        variance = np.zeros(d)
        variance += settings.diffusion_bound or _largest_diffusion(observations, data)
        variance += _noise_term(observations, means, settings)
        prices = settings.kappa * variance

    indices = component_indices(settings.components, d)
    zero_outside = settings.interval is not None
    if d == 1:
        line = univariate.select(data, box, levels, degrees, prices[0])
        return replace(line, zero_outside=zero_outside)

    from driftlab.estimators.spline import multivariate  # it imports SciPy, which is slow

    if settings.basis == "tensor" and d > MAX_TENSOR_DIMENSION:
        raise InputError(f"basis: tensor products go up to {MAX_TENSOR_DIMENSION} dimensions")
    additive = settings.basis == "additive" or d > MAX_TENSOR_DIMENSION
    surface = multivariate.select(data, box, levels, degrees, prices, indices, additive)
    return replace(surface, zero_outside=zero_outside)


def _lag(observations: Observations, means: Observations, settings: SplineSettings) -> int:
    if settings.lag is not None:
        return settings.lag
    if settings.noise_variance is None:
        return observations.suitable_lag()
    return int(settings.noise_variance > 0 or means.averaged > 1)


def _levels(observations: Observations, data: Regression, settings: SplineSettings) -> range:
    if settings.level is not None:
        return range(settings.level, settings.level + 1)
    if settings.max_level is not None:
        return range(settings.max_level + 1)
    return range(_largest_level(observations, data) + 1)


def _degrees(dimension: int, settings: SplineSettings) -> Sequence[int]:
    if settings.degree is not None:
        return [settings.degree]
    highest = settings.max_degree
    if highest is None:
        # A tensor product's size is a power of the degree, so it stops at cubics.
        highest = 6 if dimension == 1 else 3
    return range(min(1, highest), highest + 1)


def _noise_term(
    observations: Observations, means: Observations, settings: SplineSettings
) -> Array | float:
    """v² in the penalty."""
    if settings.penalty == "theorem3":
        return 0.0
    if settings.noise_variance is not None:
        return settings.noise_variance
    # Theorem 2's proof has τ²/(pΔ), for noise of variance τ² and blocks of p points. That is τ²
    # at p = δ^(−1/2), and needs no units.
    stored_noise = observations.scales.noise_variance.clip(0)
    return stored_noise * observations.averaged / (means.averaged * means.dt)


def _largest_level(observations: Observations, data: Regression) -> int:
    """About one cell per relaxation time observed, and ten points to a cell."""
    spread = np.maximum(data.x.var(axis=0), np.finfo(float).tiny)
    relaxations = (data.duration.sum() * observations.scales.diffusion_variance / spread).max()
    cells = max(min(relaxations, len(data.x) / 10), 1)
    d = observations.dimension
    return min(int(np.log2(cells / d)), MAX_AUTOMATIC_LEVEL if d == 1 else 5) if cells > d else 0


def _largest_diffusion(observations: Observations, data: Regression) -> Array:
    """σ₀²: the mean of σ², raised by how much more the increments vary in their wildest octile."""
    duration = thin(data.duration, SAMPLE)
    squares = ((thin(data.target, SAMPLE) * duration[:, None]) ** 2).T
    excess = []
    for x, square in zip(thin(data.x, SAMPLE).T, squares):
        groups = np.array_split(x.argsort(), np.clip(len(x) // 200, 1, 8))
        wildest = max(square[rows].sum() / duration[rows].sum() for rows in groups)
        excess.append(wildest * duration.sum() / square.sum())
    return observations.scales.diffusion_variance * excess


ESTIMATOR = Estimator(
    name="spline",
    version=1,
    settings=SplineSettings,
    cost=Cost(seconds=0.01, seconds_per_value=2e-7, megabytes=300, bytes_per_value=80),
    function=fit,
    results={
        "univariate": univariate.PiecewisePolynomial,
        "multivariate": "driftlab.estimators.spline.multivariate:MultivariateSpline",
    },
)
