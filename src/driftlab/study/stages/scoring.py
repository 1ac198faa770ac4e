"""Errors of an estimate against the true drift."""

import math
from typing import Any

import numpy as np

from driftlab.data.observations import Observations
from driftlab.estimators.settings import inside
from driftlab.simulation.model import Model
from driftlab.support.arrays import Array

CLIP_MULTIPLE = 2  # F, as a multiple of sup |b| on the domain
GRID_POINTS = 81
COVERAGE_POINTS = 200
CANDIDATE_POINTS = 2**13  # at a time
LEVEL = 0.95
# Longer series are scored at this many evenly spaced block means.
SCORED_POINTS_1D = 2**17
SCORED_POINTS = 2**13


class Scorer:
    def __init__(self, model: Model, domain: Array, components: list[int]) -> None:
        self.model, self.domain, self.components = model, domain, components
        # The curves run along the first axis, through the centre of the domain.
        self.grid = np.tile(domain.mean(axis=1), (GRID_POINTS, 1))
        self.grid[:, 0] = np.linspace(domain[0, 0], domain[0, 1], GRID_POINTS)
        probes = np.random.default_rng(0).uniform(domain[:, 0], domain[:, 1], (4096, len(domain)))
        self.bound = CLIP_MULTIPLE * np.nanmax(np.abs(self.truth(np.r_[probes, self.grid])), axis=0)

    def truth(self, x: Array) -> Array:
        return self.model.true_drift(x)[:, self.components]

    def true_curve(self) -> dict[str, list[float]]:
        return {"grid": self.grid[:, 0].tolist(), "truth": self.truth(self.grid)[:, 0].tolist()}

    def score(self, estimate: Any, means: Observations, test: Array) -> dict[str, Any]:
        # The last two block means serve only to form increments.
        points = means.values[:-2]
        most = SCORED_POINTS_1D if means.dimension == 1 else SCORED_POINTS
        points = points[:: math.ceil(len(points) / most)]
        x, test_x = (values[inside(self.domain, values)] for values in (points, test))
        everywhere = np.concatenate([x, test_x, self.grid])
        drift = self._scored(estimate.drift(everywhere.copy()), len(everywhere))
        at_x, at_test, curve = np.split(drift, [len(x), len(x) + len(test_x)])
        if not (np.isfinite(at_x).all() and np.isfinite(at_test).all()):
            raise ValueError("the estimated drift is NaN or infinite inside the domain")
        truth, test_truth = self.truth(x), self.truth(test_x)
        if not np.isfinite(truth.sum() + test_truth.sum()):
            raise ValueError("the model's own drift is undefined in part of its domain")

        risk = np.sum((at_x - truth) ** 2) / len(points)
        clipped = at_test.clip(-self.bound, self.bound)
        row = {
            "block": means.averaged,
            "risk": risk,
            "l2_risk": np.sum((clipped - test_truth) ** 2) / len(test),
            "info": {str(k): _scalar(v) for k, v in getattr(estimate, "info", {}).items()},
            "drift": _rounded(curve),
        }
        if hasattr(estimate, "candidates") and len(x):
            best = self._candidate_errors(estimate, x, truth).min() / len(points)
            row["oracle_ratio"] = risk / best if best > 0 else None
        if hasattr(estimate, "band"):
            row |= self._band_scores(estimate, points)
        return row

    def _candidate_errors(self, estimate: Any, x: Array, truth: Array) -> Array:
        sums = []
        for first in range(0, len(x), CANDIDATE_POINTS):
            rows = slice(first, first + CANDIDATE_POINTS)
            errors = self._scored(estimate.candidates(x[rows]), len(x[rows]), True) - truth[rows]
            sums.append(np.einsum("kij,kij->k", errors, errors))
        return np.sum(sums, axis=0)

    def _band_scores(self, estimate: Any, points: Array) -> dict[str, Any]:
        central = points[inside(np.quantile(points, [0.05, 0.95], axis=0).T, points)]
        x = central[:: max(1, len(central) // COVERAGE_POINTS)]
        both = np.concatenate([self.grid, x])
        lower, upper = (self._scored(edge, len(both)) for edge in estimate.band(both, LEVEL))
        truth = self.truth(x)
        covered = (lower[GRID_POINTS:] <= truth) & (truth <= upper[GRID_POINTS:])
        return {
            "coverage": covered.mean() if len(x) else None,
            "lower": _rounded(lower[:GRID_POINTS]),
            "upper": _rounded(upper[:GRID_POINTS]),
        }

    def _scored(self, values: Any, n: int, many: bool = False) -> Array:
        values, d = np.asarray(values, dtype=float), len(self.domain)
        shape = values.shape[many:]
        if shape != (n, d) and not (d == 1 and shape == (n,)):
            raise ValueError(f"for x of shape {(n, d)} the estimate gave shape {shape}")
        values = values.reshape(*values.shape[:many], n, d)
        return values if len(self.components) == d else values[..., self.components]


def _rounded(curve: Array) -> list[float]:
    return [float(f"{value:.7g}") for value in curve[:, 0].tolist()]


def _scalar(value: Any) -> float | int | str | None:
    plain = value.item() if isinstance(value, np.generic) else value
    return plain if plain is None or isinstance(plain, float | int) else str(plain)
