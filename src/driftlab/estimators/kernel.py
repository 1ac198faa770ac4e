"""Nadaraya–Watson regression with a Gaussian kernel, and its bandwidth by cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from driftlab.data.observations import Observations
from driftlab.estimators.contract import Cost, Estimator
from driftlab.estimators.results import Info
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
STRETCHES_PER_FOLD = 4  # so that each fold sees early and late times
BINS_PER_SD = {1: 64, 2: 16}  # by dimension; in more, hardly two points would share a bin
WIDEST = 4.0  # in standard deviations, where the estimate is almost constant
CANDIDATES = 15  # each √2 times narrower than the last, down to 1/32
CANDIDATES_IN_SPACE = 9  # from three dimensions on, a kernel below 1/4 holds too few points
# Cross-validation costs points × anchors, so it uses samples of these sizes for each fold.
VALIDATION_POINTS = 2000
VALIDATION_ANCHORS = 16_000
TILE_POINTS, TILE_ANCHORS = 128, 2048  # their weights fit the processor's cache
# Floors that keep single-precision weights clear of subnormal numbers, which are slow.
LEAST_EXPONENT = -55
LEAST_BEFORE_SQUARING = 1e-12


class Totals(NamedTuple):
    """The data, as sums at some points."""

    anchors: Array  # (n, d), standardised
    sums: Array  # at each: the increments of each component, then the time spent


@dataclass
class KernelDrift:
    centre: Array
    spread: Array
    anchors: Array  # standardised points
    sums: Array  # at each: the increments of each component, then the time spent
    bandwidths: Array  # per component, in standard deviations
    components: list[int]
    info: Info

    def drift(self, x: Array) -> Array:
        z = (x - self.centre) / self.spread
        values = np.full(x.shape, np.nan)
        for bandwidth in np.unique(self.bandwidths):
            chosen = self.bandwidths == bandwidth
            with_time = np.append(chosen, True)
            totals = Totals(self.anchors, self.sums[:, with_time])
            values[:, np.array(self.components)[chosen]] = _smooth(z, totals, bandwidth)[0]
        return values


class KernelSettings(Settings):
    bandwidth: Positive | None = None  # in standard deviations; None cross-validates
    lag: Lag | None = None
    components: Components | None = None


def fit(observations: Observations, rng: Generator, settings: KernelSettings) -> KernelDrift:
    indices = component_indices(settings.components, observations.dimension)
    lag = observations.suitable_lag() if settings.lag is None else settings.lag
    data = observations.block_means().regression(lag)
    box_for(None, data.x)  # refuses constant data
    centre, spread = data.x.mean(axis=0), data.x.std(axis=0)
    z = (data.x - centre) / spread
    increments = data.target[:, indices] * data.duration[:, None]
    sums = np.column_stack([increments, data.duration])

    # Folds are made of stretches of time, because neighbouring increments are dependent.
    stretch = np.arange(len(z)) * STRETCHES_PER_FOLD * FOLDS // len(z)
    fold = stretch % FOLDS
    folds = [_binned(Totals(z[fold == k], sums[fold == k])) for k in np.unique(fold)]
    if settings.bandwidth is None:
        bandwidths = _cross_validate(folds, rng)
    else:
        bandwidths = np.full(len(indices), settings.bandwidth)
    whole = _binned(_joined(folds))
    info: Info = {"bandwidth": float(bandwidths[0])}
    return KernelDrift(centre, spread, whole.anchors, whole.sums, bandwidths, indices, info)


def _joined(parts: list[Totals]) -> Totals:
    anchors = np.concatenate([part.anchors for part in parts])
    return Totals(anchors, np.concatenate([part.sums for part in parts]))


def _binned(totals: Totals) -> Totals:
    """In one or two dimensions, pool the points that share a small cell of a grid."""
    d = totals.anchors.shape[1]
    if d not in BINS_PER_SD:
        return totals
    cells = np.rint(totals.anchors * BINS_PER_SD[d])
    cell_numbers = cells @ [1, 2**26][:d]  # sorting numbers is much quicker than sorting rows
    _, first, label = np.unique(cell_numbers, return_index=True, return_inverse=True)
    sums = np.column_stack([np.bincount(label, column) for column in totals.sums.T])
    return Totals(cells[first] / BINS_PER_SD[d], sums)


def _sampled(totals: Totals, at_most: int, rng: Generator) -> Totals:
    if len(totals.anchors) <= at_most:
        return totals
    rows = rng.choice(len(totals.anchors), at_most, replace=False)
    return Totals(totals.anchors[rows], totals.sums[rows])


def _cross_validate(folds: list[Totals], rng: Generator) -> Array:
    """For each component, the bandwidth that best predicts the increments that were held out."""
    d = folds[0].anchors.shape[1]
    candidates = CANDIDATES if d < 3 else CANDIDATES_IN_SPACE
    losses = 0
    for k, fold in enumerate(folds):
        held_out = _sampled(fold, VALIDATION_POINTS, rng)
        training = _sampled(_joined(folds[:k] + folds[k + 1 :]), VALIDATION_ANCHORS, rng)
        fitted = _smooth(held_out.anchors, training, WIDEST, candidates)
        increments, time = held_out.sums[:, :-1], held_out.sums[:, -1:]
        # Σ time × (fitted − increment / time)², less the term that is the same for all.
        losses += (fitted * (fitted * time - 2 * increments)).sum(axis=1)
    best = WIDEST * 2 ** (-np.argmin(losses, axis=0) / 2)
    # The best bandwidth shrinks as n^(−1/(d + 4)), and training saw only part of the data.
    seen = training.sums[:, -1].sum() / sum(fold.sums[:, -1].sum() for fold in folds)
    return best * seen ** (1 / (d + 4))


def _smooth(z: Array, totals: Totals, widest: float, candidates: int = 1) -> Array:
    """Kernel means of increments per time, at `candidates` bandwidths: (candidates, n, k)."""
    # Scaled to 1, sums in any unit fit single precision, which is quicker.
    scale = np.abs(totals.sums).max(axis=0) + np.finfo(float).tiny
    sums = (totals.sums / scale).astype(np.float32)
    weighted = np.zeros((candidates, len(z), sums.shape[1]))
    for points, anchors, weights in _weights(z / widest, totals.anchors / widest):
        weighted[0, points] += weights @ sums[anchors]
        for candidate in range(1, candidates):
            np.maximum(weights, LEAST_BEFORE_SQUARING, out=weights)
            np.square(weights, out=weights)  # which narrows the kernel by √2
            weighted[candidate, points] += weights @ sums[anchors]
    increments, time = weighted[..., :-1], weighted[..., -1:]
    return increments / time * (scale[:-1] / scale[-1])


def _weights(z: Array, anchors: Array) -> Iterator[tuple[slice, slice, Array]]:
    """Tiles of exp(−|z − anchor|²/2), floored so that far from all data the mean is global."""
    # The exponent is z·anchor − |anchor|²/2 − |z|²/2, which is one matrix product.
    left = np.column_stack([z, np.ones(len(z)), -(z**2).sum(axis=1) / 2])
    right = np.vstack([anchors.T, -(anchors**2).sum(axis=1) / 2, np.ones(len(anchors))])
    left, right = left.astype(np.float32), right.astype(np.float32)
    for first_anchor in range(0, len(anchors), TILE_ANCHORS):
        some_anchors = slice(first_anchor, first_anchor + TILE_ANCHORS)
        tile = right[:, some_anchors].copy()
        for first_point in range(0, len(z), TILE_POINTS):
            points = slice(first_point, first_point + TILE_POINTS)
            exponent = left[points] @ tile
            np.maximum(exponent, LEAST_EXPONENT, out=exponent)
            yield points, some_anchors, np.exp(exponent, out=exponent)


ESTIMATOR = Estimator(
    name="kernel",
    version=1,
    settings=KernelSettings,
    cost=Cost(seconds=0.1, seconds_per_value=2e-6, megabytes=300, bytes_per_value=120),
    function=fit,
    results={"kernel": KernelDrift},
)
