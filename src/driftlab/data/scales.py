"""Rough scales of a series, from how the differences of its block means grow with the block.

For a linear drift these Allan variances have a closed form in the noise, σ² and the rate, and
they are nearly independent between dyadic block sizes. So a small likelihood fit gives all three.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from driftlab.data.blocks import bounds_of
from driftlab.models.blur import blur
from driftlab.support.arrays import Array, thin
from driftlab.support.errors import InputError

MIN_INCREMENTS = 20  # fewer give too few block sizes for three parameters
MIN_EVIDENCE = 8.0  # twice the log likelihood ratio, which white noise seldom reaches
FASTEST = 2.0  # the largest rate, per step: faster motion looks like white noise
SLOWEST = 0.02  # the smallest rate, per longest block: slower motion looks like a free walk
FREEDOM = 0.7  # degrees of freedom per difference, since neighbouring ones overlap
LEAST_SIZES = 4  # of blocks: one more than there are parameters
REWEIGHTINGS = 5  # enough for a rough fit
SAMPLE = 100_000  # values: plenty for a variance
CHUNK = 2**15  # values, which fit the processor's cache
CHANCE = 6  # over √n: a few standard errors of a ratio of variances
# Shares of an increment's variance. Noise biases a regression far more than blur does.
HARMLESS_NOISE, HARMLESS_BLUR = 0.03, 0.2


@dataclass(frozen=True)
class Scales:
    """One entry per coordinate."""

    noise_variance: Array  # of one stored value; negative where a camera blurs the motion
    diffusion_variance: Array  # σ²
    rate: Array
    dt: float
    increments: int
    evidence: Array  # against white noise

    @property
    def clean(self) -> bool:
        """Whether noise and blur are too small to bias a plain regression of increments."""
        share = 2 * self.noise_variance / (self.diffusion_variance * self.dt)
        chance = CHANCE / np.sqrt(self.increments)
        little_noise = share < HARMLESS_NOISE + chance
        little_blur = share > -HARMLESS_BLUR - chance / 4
        return bool((little_noise & little_blur).all())

    def balanced_block(self) -> int:
        """Stored values per block such that noise and diffusion add equally to an increment."""
        squared = (self.noise_variance / (self.diffusion_variance * self.dt)).max()
        return int(np.clip(np.rint(np.sqrt(max(squared, 0))), 1, self.increments / 10))


class _LinearFit(NamedTuple):
    """An Ornstein–Uhlenbeck process seen as means over whole steps, with the step as the unit."""

    white: float  # the variance of the noise on top
    diffusion: float  # σ²
    rate: float
    deviance: float


def estimate(values: Array, bounds: Array, dt: float, block: float) -> Scales:
    """From tracks without gaps, with mean step `dt`. The user asked for means of `block` values."""
    variances, counts = _allan_variances(values, bounds)
    _refuse_uninformative(variances, counts)
    unit, increments = variances[0], int(counts[0])
    # Whoever asks for blocks says that the motion is slower than they are, however faint it is.
    fastest = FASTEST / max(block, 1)
    fits = [_fit(column / column[0], counts, fastest) for column in variances.T]
    white, diffusion, rate, evidence = np.transpose(fits)
    if evidence.max() < MIN_EVIDENCE:
        if block <= 1 or values.shape[1] > 1:
            raise InputError(
                "successive values are uncorrelated: the sampling is too coarse, or the noise too "
                "strong, to identify a drift"
            )
        # Assume motion that is just too faint to see, on a time scale between block and record.
        rate = np.full(1, (block * increments) ** -0.5)
        faint_variance = 4 * white * np.sqrt(rate / increments)
        diffusion = 2 * rate * faint_variance
    # The fit takes each value for a mean over its step. A point has that much less noise.
    noise = (white - diffusion * blur(span=1)) * unit
    diffusion = diffusion * unit
    rate = np.maximum(rate, np.minimum(_least_rate(values, noise, diffusion), fastest))
    return Scales(noise, diffusion / dt, rate / dt, dt, increments, evidence)


def _refuse_uninformative(variances: Array, counts: Array) -> None:
    increments = int(counts[0]) if len(counts) else 0
    if increments < MIN_INCREMENTS:
        raise InputError(
            f"too few points to identify a drift: it takes at least {MIN_INCREMENTS} pairs of "
            f"successive values, and the data has {increments}"
        )
    if not variances[0].all():
        which = f" of coordinate {variances[0].argmin() + 1}" if variances.shape[1] > 1 else ""
        raise InputError(f"the values{which} are constant, so they say nothing about a drift")


def _least_rate(values: Array, noise: Array, diffusion: Array) -> Array:
    """Short blocks may not show the rate, but a stationary process has a mean one of σ²/2 var X."""
    sample = thin(values, SAMPLE)
    largest_variance = sample.var(axis=0) * (1 + CHANCE / np.sqrt(len(sample))) - noise.clip(0)
    mean_rate = diffusion / (2 * np.where(largest_variance > 0, largest_variance, np.inf))
    return 0.8 * mean_rate  # a margin for the error of σ²


def _allan_variances(values: Array, bounds: Array) -> tuple[Array, Array]:
    """Mean squared differences of neighbouring means of 1, 2, 4, … values, and their numbers."""
    variances, counts = [], []
    while (count := len(values) - len(bounds) + 1) >= 2:
        variances.append(_squared_steps(values, bounds[1:-1] - 1) / count)
        counts.append(count)
        lengths = np.diff(bounds)
        if (odd := lengths % 2 == 1).any():
            values = np.delete(values, bounds[1:][odd] - 1, axis=0)
        values = values[::2] + values[1::2]
        values /= 2
        bounds = bounds_of(lengths // 2)
    return np.array(variances), np.array(counts)


def _squared_steps(values: Array, track_ends: Array) -> Array:
    """Their sum within tracks, for each coordinate."""
    total, rows = np.zeros(values.shape[1]), max(CHUNK // values.shape[1], 1)
    for first in range(0, len(values) - 1, rows):
        piece = values[first : first + rows + 1]
        squares = (piece[1:] - piece[:-1]) ** 2
        start, stop = track_ends.searchsorted([first, first + rows])
        squares[track_ends[start:stop] - first] = 0
        total += np.ones(len(squares)) @ squares
    return total


def _fit(variances: Array, counts: Array, fastest: float) -> tuple[float, float, float, float]:
    """White noise, σ² and rate in units of the step, and the evidence against pure noise."""
    variances = np.maximum(variances, 1e-12)
    sizes = 2.0 ** np.arange(len(counts))
    freedom = FREEDOM * counts
    pure_noise = np.average(variances * sizes, weights=freedom) / sizes
    fit = _fit_linear(variances, sizes, freedom, fastest)
    evidence = _deviance(variances, pure_noise, freedom) - fit.deviance
    # A nonlinear drift has slower modes too. Drop long blocks until one rate explains the rest.
    kept = len(sizes)
    while kept > LEAST_SIZES and fit.deviance > 2 * kept:
        kept -= 1
        fit = _fit_linear(variances[:kept], sizes[:kept], freedom[:kept], fastest)
    return fit.white, fit.diffusion, fit.rate, float(evidence)


def _deviance(variances: Array, expected: Array, freedom: Array) -> Array:
    """Of variances that are scaled χ² variables."""
    ratios = variances / expected
    return (ratios - 1 - np.log(ratios)) @ freedom


@lru_cache(maxsize=64)
def _allan_variances_of_motion(count: int, fastest: float) -> tuple[Array, Array]:
    """A grid of rates, and those of Ornstein–Uhlenbeck processes with σ = 1: (rates, sizes)."""
    sizes = 2.0 ** np.arange(count)
    rates = np.geomspace(SLOWEST / sizes[-1], fastest, 8 * count + 40)
    x = rates[:, None] * sizes
    exact = (2 * x + 4 * np.expm1(-x) - np.expm1(-2 * x)) / x**3
    return rates, sizes * np.where(x < 1e-3, 2 / 3, exact)  # near 0 the terms cancel


def _fit_linear(variances: Array, sizes: Array, freedom: Array, fastest: float) -> _LinearFit:
    """Reweighted least squares for y = white·u + diffusion·v, on a grid of rates."""
    rates, v = _allan_variances_of_motion(len(sizes), fastest)
    y, u = variances, 2 / sizes
    expected = np.broadcast_to(y, v.shape)
    for _ in range(REWEIGHTINGS):
        weights = freedom / expected**2
        weighted = weights * v
        uu, uy = weights @ (u * u), weights @ (u * y)
        uv, vy, vv = weighted @ u, weighted @ y, np.vecdot(weighted, v)
        # Cramer's rule, with neither variance below zero.
        determinant = np.maximum(uu * vv - uv**2, 1e-300)
        white = np.clip((vv * uy - uv * vy) / determinant, 0, uy / uu)
        diffusion = np.maximum(vy - uv * white, 1e-9 * vy) / vv
        expected = white[:, None] * u + diffusion[:, None] * v
    deviances = _deviance(y, expected, freedom)
    best = deviances.argmin()
    return _LinearFit(white[best], diffusion[best], rates[best], deviances[best])
