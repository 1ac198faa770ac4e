"""Nadaraya–Watson regression with a Gaussian kernel, and its bandwidth by cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from driftlab.data.observations import Observations
from driftlab.estimators.contract import Cost, Estimator
from driftlab.estimators.settings import (
    Components,
    Lag,
    Positive,
    Settings,
    box_for,
    component_indices,
)
from driftlab.support.arrays import Array

FOLDS = 5
BINS_PER_SD = {1: 64, 2: 16}
WIDEST = 4.0  # in standard deviations; each further candidate is √2 times narrower
CANDIDATES = 15
VALIDATION_POINTS = 2000  # per fold
VALIDATION_ANCHORS = 16_000
TILE = (128, 2048)  # points by anchors: fits the processor's cache


@dataclass
class KernelDrift:
    centre: Array
    spread: Array
    anchors: Array  # standardised points
    sums: Array  # at each: the increments of each component, then the time spent
    bandwidths: Array  # per component, in standard deviations
    components: list[int]
    info: dict[str, Any]

    def drift(self, x: Array) -> Array:
        z = (x - self.centre) / self.spread
        values = np.full(x.shape, np.nan)
        for bandwidth in np.unique(self.bandwidths):
            chosen = self.bandwidths == bandwidth
            smoothed = _smooth(z, self.anchors, self.sums[:, np.r_[chosen, True]], bandwidth)[0]
            values[:, np.array(self.components)[chosen]] = smoothed
        return values


class KernelSettings(Settings):
    bandwidth: Positive | None = None  # in standard deviations; None cross-validates
    lag: Lag | None = None
    components: Components | None = None


def fit(observations: Observations, rng: Generator, settings: KernelSettings) -> KernelDrift:
    indices = component_indices(settings.components, observations.dimension)
    lag = observations.suitable_lag() if settings.lag is None else settings.lag
    bandwidth = settings.bandwidth
    data = observations.block_means().regression(lag)
    box_for(None, data.x)  # refuses constant data
    centre, spread = data.x.mean(axis=0), data.x.std(axis=0)
    z = (data.x - centre) / spread
    sums = np.column_stack([data.target[:, indices], np.ones(len(z))]) * data.duration[:, None]
    # Folds are stretches of time, because neighbouring increments are dependent.
    fold = np.arange(len(z)) * 4 * FOLDS // len(z) % FOLDS
    folds = [_binned(z[fold == k], sums[fold == k]) for k in np.unique(fold)]
    bandwidths = np.full(len(indices), bandwidth) if bandwidth else _cross_validate(folds, rng)
    anchors, totals = _binned(*map(np.concatenate, zip(*folds)))
    return KernelDrift(
        centre, spread, anchors, totals, bandwidths, indices, {"bandwidth": float(bandwidths[0])}
    )


def _binned(z: Array, sums: Array) -> tuple[Array, Array]:
    """In one or two dimensions, pool the points that share a small cell of a grid."""
    if not (bins := BINS_PER_SD.get(z.shape[1])):
        return z, sums
    cells = np.rint(z * bins)
    _, first, label = np.unique(
        cells @ [1, 2**26][: z.shape[1]], return_index=True, return_inverse=True
    )
    return cells[first] / bins, np.column_stack([np.bincount(label, column) for column in sums.T])


def _cross_validate(folds: list[tuple[Array, Array]], rng: Generator) -> Array:
    def sample(z: Array, sums: Array, most: int) -> tuple[Array, Array]:
        rows = rng.choice(len(z), most, replace=False) if len(z) > most else slice(None)
        return z[rows], sums[rows]

    d = folds[0][0].shape[1]
    losses = 0
    for k, held_out in enumerate(folds):
        z, sums = sample(*held_out, VALIDATION_POINTS)
        anchors, totals = map(np.concatenate, zip(*folds[:k], *folds[k + 1 :]))
        anchors, totals = sample(anchors, totals, VALIDATION_ANCHORS)
        fitted = _smooth(z, anchors, totals, WIDEST, CANDIDATES if d < 3 else 9)
        losses += (fitted * (fitted * sums[:, -1:] - 2 * sums[:, :-1])).sum(axis=1)
    # The best bandwidth shrinks as n^(−1/(d + 4)), and the folds saw only part of the data.
    seen = totals[:, -1].sum() / sum(sums[:, -1].sum() for _, sums in folds)
    return WIDEST * 2 ** (-np.argmin(losses, axis=0) / 2) * seen ** (1 / (d + 4))


def _smooth(z: Array, anchors: Array, sums: Array, widest: float, candidates: int = 1) -> Array:
    """Kernel means of increments per time, at `candidates` bandwidths: (candidates, n, k)."""
    scale = np.abs(sums).max(axis=0) + np.finfo(float).tiny
    sums = (sums / scale).astype(np.float32)
    totals = np.zeros((candidates, len(z), sums.shape[1]))
    for points, some, weights in _weights(z / widest, anchors / widest):
        for candidate in range(candidates):
            if candidate:
                # Squaring narrows the kernel by √2. The floor avoids slow subnormal numbers.
                np.square(np.maximum(weights, 1e-12, out=weights), out=weights)
            totals[candidate, points] += weights @ sums[some]
    return totals[..., :-1] / totals[..., -1:] * (scale[:-1] / scale[-1])


def _weights(z: Array, anchors: Array) -> Iterator[tuple[slice, slice, Array]]:
    """Tiles of exp(−|z − anchor|²/2), floored so that far from all data the mean is global."""
    left = np.column_stack([z, np.ones(len(z)), -(z**2).sum(axis=1) / 2]).astype(np.float32)
    right = np.vstack([anchors.T, -(anchors**2).sum(axis=1) / 2, np.ones(len(anchors))])
    right = right.astype(np.float32)
    for first_anchor in range(0, len(anchors), TILE[1]):
        some = slice(first_anchor, first_anchor + TILE[1])
        tile = right[:, some].copy()
        for first in range(0, len(z), TILE[0]):
            points = slice(first, first + TILE[0])
            exponent = left[points] @ tile
            yield points, some, np.exp(np.maximum(exponent, -55, out=exponent), out=exponent)


ESTIMATOR = Estimator(
    name="kernel",
    version=1,
    settings=KernelSettings,
    cost=Cost(seconds=0.1, seconds_per_value=2e-6, megabytes=300, bytes_per_value=120),
    function=fit,
    results={"kernel": KernelDrift},
)
fit = ESTIMATOR.fit  # type: ignore[assignment]  # until studies use `resolve`
