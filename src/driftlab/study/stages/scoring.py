"""Errors of an estimate against the true drift."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from driftlab.data.observations import Observations
from driftlab.estimators.results import Estimate, HasBand, HasCandidates, HasInfo
from driftlab.estimators.settings import inside
from driftlab.simulation.model import Model
from driftlab.study.records.results import Scalar, Scores
from driftlab.support.arrays import Array

CLIP_MULTIPLE = 2  # F, as a multiple of sup |b| on the domain
SUP_PROBES = 4096  # random points of the domain, at which that supremum is sought
GRID_POINTS = 81
CURVE_DIGITS = 7  # enough to draw, and half the size of a full double in JSON
LEVEL = 0.95
CENTRAL = (0.05, 0.95)  # the quantiles of the data between which a band is judged
COVERAGE_POINTS = 200
CANDIDATE_POINTS = 2**13  # at a time, since there may be hundreds of candidates
# Longer series are scored at this many evenly spaced block means.
SCORED_POINTS_1D = 2**17
SCORED_POINTS = 2**13


class Scorer:
    def __init__(self, model: Model, domain: Array, components: list[int]) -> None:
        self.model = model
        self.domain = domain
        self.components = components
        low, high = domain.T
        # The curves run along the first axis, through the centre of the domain.
        self.grid = np.tile(domain.mean(axis=1), (GRID_POINTS, 1))
        self.grid[:, 0] = np.linspace(low[0], high[0], GRID_POINTS)
        probes = np.random.default_rng(0).uniform(low, high, (SUP_PROBES, len(domain)))
        sizes = np.abs(self.truth(np.concatenate([probes, self.grid])))
        self.clip = CLIP_MULTIPLE * np.nanmax(sizes, axis=0)

    def truth(self, x: Array) -> Array:
        return self.model.true_drift(x)[:, self.components]

    def true_curve(self) -> list[float]:
        return self.truth(self.grid)[:, 0].tolist()

    def score(self, estimate: Estimate, means: Observations, test: Array) -> Scores:
        """Risks sum over the points in the domain, and divide by the number of all points."""
        points = _scored_points(means)
        x = points[inside(self.domain, points)]
        test_x = test[inside(self.domain, test)]
        everywhere = np.concatenate([x, test_x, self.grid])
        drift = self._scored_components(estimate.drift(everywhere), len(everywhere))
        at_x, at_test, curve = np.split(drift, [len(x), len(x) + len(test_x)])
        if not (np.isfinite(at_x).all() and np.isfinite(at_test).all()):
            raise ValueError("the estimated drift is NaN or infinite inside the domain")
        truth, test_truth = self.truth(x), self.truth(test_x)
        if not np.isfinite(truth.sum() + test_truth.sum()):
            raise ValueError("the model's own drift is undefined in part of its domain")

        risk = float(np.sum((at_x - truth) ** 2) / len(points))
        clipped = at_test.clip(-self.clip, self.clip)
        l2_risk = float(np.sum((clipped - test_truth) ** 2) / len(test))
        scores = Scores(block=means.averaged, risk=risk, l2_risk=l2_risk, drift=_rounded(curve))
        if isinstance(estimate, HasInfo):
            info = {str(name): _scalar(value) for name, value in estimate.info.items()}
            scores = replace(scores, info=info)
        if isinstance(estimate, HasCandidates) and len(x):
            best_risk = self._least_squared_error(estimate, x, truth) / len(points)
            scores = replace(scores, oracle_ratio=risk / best_risk if best_risk > 0 else None)
        if isinstance(estimate, HasBand):
            scores = self._with_band(scores, estimate, points)
        return scores

    def _least_squared_error(self, estimate: HasCandidates, x: Array, truth: Array) -> float:
        sums = []
        for first in range(0, len(x), CANDIDATE_POINTS):
            rows = slice(first, first + CANDIDATE_POINTS)
            candidates = estimate.candidates(x[rows])
            errors = self._scored_components(candidates, len(x[rows]), stacked=True) - truth[rows]
            sums.append(np.einsum("kij,kij->k", errors, errors))
        return float(np.sum(sums, axis=0).min())

    def _with_band(self, scores: Scores, estimate: HasBand, points: Array) -> Scores:
        central = points[inside(np.quantile(points, CENTRAL, axis=0).T, points)]
        x = central[:: max(1, len(central) // COVERAGE_POINTS)]
        both = np.concatenate([self.grid, x])
        edges = estimate.band(both, LEVEL)
        lower, upper = (self._scored_components(edge, len(both)) for edge in edges)
        truth = self.truth(x)
        covered = (lower[GRID_POINTS:] <= truth) & (truth <= upper[GRID_POINTS:])
        return replace(
            scores,
            coverage=float(covered.mean()) if len(x) else None,
            lower=_rounded(lower[:GRID_POINTS]),
            upper=_rounded(upper[:GRID_POINTS]),
        )

    def _scored_components(self, given: ArrayLike, n: int, stacked: bool = False) -> Array:
        """From an estimate's values at n points. `stacked` ones have a first axis of candidates."""
        values, d = np.asarray(given, dtype=float), len(self.domain)
        leading, shape = (values.shape[:1], values.shape[1:]) if stacked else ((), values.shape)
        if shape != (n, d) and not (d == 1 and shape == (n,)):
            raise ValueError(f"for x of shape {(n, d)} the estimate gave shape {shape}")
        values = values.reshape(*leading, n, d)
        return values if len(self.components) == d else values[..., self.components]


def _scored_points(means: Observations) -> Array:
    points = means.values[:-2]  # the last two serve only to form increments
    most = SCORED_POINTS_1D if means.dimension == 1 else SCORED_POINTS
    return points[:: math.ceil(len(points) / most)]


def _rounded(curve: Array) -> list[float]:
    return [float(f"{value:.{CURVE_DIGITS}g}") for value in curve[:, 0].tolist()]


def _scalar(value: object) -> Scalar:
    plain = value.item() if isinstance(value, np.generic) else value
    return plain if plain is None or isinstance(plain, float | int) else str(plain)
