"""Errors of an estimate against the true drift."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from driftlab.data.observations import Observations
from driftlab.estimators.results import (
    Estimate,
    HasBand,
    HasCandidates,
    HasCovariates,
    HasDeviations,
    HasDiffusion,
    HasInfo,
    HasParameters,
    HasTerms,
    ParameterEstimate,
    ScoresCandidates,
    TermEstimate,
)
from driftlab.estimators.settings import inside
from driftlab.simulation.model import Model
from driftlab.study.records.results import Scalar, Scores
from driftlab.study.records.sample import Sample, pack
from driftlab.study.stages.equations import parameter_measures, selection_measures
from driftlab.study.stages.target import States, Target, spread
from driftlab.support.arrays import Array
from driftlab.support.errors import SetupError

CLIP_MULTIPLE = 2  # F, as a multiple of sup |b| on the domain
SUP_PROBES = 4096  # random points of the domain, at which that supremum is sought
GRID_POINTS = 81
CURVE_DIGITS = 7  # enough to draw, and half the size of a full double in JSON
LEVEL = 0.95
CENTRAL = (0.05, 0.95)  # the quantiles of the data between which a band is judged
COVERAGE_POINTS = 200
CANDIDATE_POINTS = 2**13  # at a time, since there may be hundreds of candidates
KEPT_POINTS = 1024  # of the test points, for the losses


class Scorer:
    def __init__(
        self,
        model: Model,
        domain: Array,
        components: list[int],
        parameters: Mapping[str, float] | None = None,
    ) -> None:
        self.parameters = parameters or {}
        self.target = Target(model, domain, components)
        low, high = domain.T
        # The curves run along the first axis, through the centre of the domain.
        self.grid = np.tile(domain.mean(axis=1), (GRID_POINTS, 1))
        self.grid[:, 0] = np.linspace(low[0], high[0], GRID_POINTS)
        self.on_grid = self.target.at_rest(self.grid)
        probes = np.random.default_rng(0).uniform(low, high, (SUP_PROBES, len(domain)))
        sizes = np.abs(self.target.drift(self.target.at_rest(np.concatenate([probes, self.grid]))))
        self.largest_drift = np.nanmax(sizes, axis=0)

    def true_curve(self) -> list[float]:
        return self.target.drift(self.on_grid)[:, 0].tolist()

    def score(self, estimate: Estimate, observations: Observations, test: Array) -> Scores:
        """Risks sum over the points in the domain, and divide by the number of all points."""
        self._check_order(estimate)
        target = self.target
        tests = target.test_states(test)
        means, block = target.block_means(observations)
        points = tests if target.order == 2 else means  # the data shows no velocities
        tested = target.holds(tests)
        scored, scored_tests = points.at(target.holds(points)), tests.at(tested)
        x = scored.z

        everywhere = _inputs(estimate, scored, scored_tests, self.on_grid)
        drift = self._scored_components(estimate.drift(everywhere), everywhere)
        at_x, at_test, curve = np.split(drift, [len(x), len(drift) - GRID_POINTS])
        if not (np.isfinite(at_x).all() and np.isfinite(at_test).all()):
            raise ValueError("the estimated drift is NaN or infinite inside the domain")
        truth, test_truth = target.drift(scored), target.drift(scored_tests)
        if not np.isfinite(truth.sum() + test_truth.sum()):
            raise ValueError("the model's own drift is undefined in part of its domain")

        risk = float(np.sum((at_x - truth) ** 2) / len(points.z))
        clip = self._clip(test_truth)
        l2_risk = float(np.sum((at_test.clip(-clip, clip) - test_truth) ** 2) / len(test))
        scores = Scores(block=block, risk=risk, l2_risk=l2_risk, drift=_rounded(curve))
        if isinstance(estimate, HasInfo):
            info = {str(name): _scalar(value) for name, value in estimate.info.items()}
            scores = replace(scores, info=info)
        if isinstance(estimate, HasCandidates) and len(x):
            best_risk = self._least_squared_error(estimate, x, truth) / len(points.z)
            scores = replace(scores, oracle_ratio=risk / best_risk if best_risk > 0 else None)

        scores = replace(scores, measures=self._measures(estimate, observations, tests))

        chosen = spread(len(test), KEPT_POINTS)
        rows = np.flatnonzero(np.bincount(chosen, minlength=len(test))[tested])
        kept = scored_tests.at(rows)
        sample = Sample(
            points=len(chosen),
            x=pack(kept.z),
            drift=pack(at_test[rows]),
            true_drift=pack(test_truth[rows]),
        )
        if isinstance(estimate, HasBand):
            scores, lower, upper = self._with_band(scores, estimate, points, kept)
            sample = replace(sample, lower=pack(lower), upper=pack(upper))
        if isinstance(estimate, HasDiffusion):
            sample = self._with_sigma(sample, estimate, kept)
        return replace(scores, sample=sample)

    def _measures(self, estimate: Estimate, data: Observations, tests: States) -> dict[str, float]:
        target = self.target
        measures: dict[str, float] = {}
        if isinstance(estimate, HasDeviations) and target.is_bounded and len(target.domain) == 1:
            # Other cells need not import it.
            from driftlab.study.stages.claims import claim_measures

            measures |= claim_measures(estimate, data, target)
        if isinstance(estimate, HasParameters) and _lists(estimate.parameters, ParameterEstimate):
            measures |= parameter_measures(estimate.parameters, self.parameters)
        if isinstance(estimate, HasTerms) and _lists(estimate.terms, TermEstimate):
            measures |= selection_measures(estimate.terms, target, tests)
        return measures

    def _check_order(self, estimate: Estimate) -> None:
        order = 2 if getattr(estimate, "order", 1) == 2 else 1
        if order != self.target.order:
            raise ValueError(
                f"the model has order {self.target.order}, and the estimate has order {order}. An "
                "estimate of order 2 has the attribute `order = 2`, and takes states (x, v)"
            )

    def _clip(self, test_truth: Array) -> Array:
        """The domain bounds neither the velocity nor the time, so the test points count too."""
        largest = np.fmax(self.largest_drift, np.abs(test_truth).max(axis=0, initial=0))
        return CLIP_MULTIPLE * (self.largest_drift if self.target.is_bounded else largest)

    def _least_squared_error(self, estimate: HasCandidates, x: Array, truth: Array) -> float:
        if isinstance(estimate, ScoresCandidates):
            return float(estimate.squared_errors(x, truth).min())
        sums = []
        for first in range(0, len(x), CANDIDATE_POINTS):
            rows = slice(first, first + CANDIDATE_POINTS)
            candidates = estimate.candidates(x[rows])
            errors = self._scored_components(candidates, x[rows], stacked=True) - truth[rows]
            sums.append(np.einsum("kij,kij->k", errors, errors))
        return float(np.sum(sums, axis=0).min())

    def _with_band(
        self, scores: Scores, estimate: HasBand, points: States, kept: States
    ) -> tuple[Scores, Array, Array]:
        """With the band's two edges at the kept points."""
        central = points.at(inside(np.quantile(points.z, CENTRAL, axis=0).T, points.z))
        judged = central.at(slice(None, None, max(1, len(central.z) // COVERAGE_POINTS)))
        everywhere = _inputs(estimate, self.on_grid, judged, kept)
        edges = estimate.band(everywhere, LEVEL)
        lower, upper = (self._scored_components(edge, everywhere) for edge in edges)
        rows = slice(GRID_POINTS, GRID_POINTS + len(judged.z))
        truth = self.target.drift(judged)
        covered = (lower[rows] <= truth) & (truth <= upper[rows])
        scores = replace(
            scores,
            coverage=float(covered.mean()) if covered.size else None,
            lower=_rounded(lower[:GRID_POINTS]),
            upper=_rounded(upper[:GRID_POINTS]),
        )
        return scores, lower[rows.stop :], upper[rows.stop :]

    def _with_sigma(self, sample: Sample, estimate: HasDiffusion, kept: States) -> Sample:
        """A faulty diffusion fails only the losses that ask for it."""
        n, d = len(kept.z), len(self.target.domain)
        try:
            matrices = np.asarray(estimate.diffusion(_inputs(estimate, kept)), dtype=float)
            if matrices.shape != (n, d, d) and not (d == 1 and matrices.shape in [(n,), (n, 1)]):
                raise ValueError(f"it gave the shape {matrices.shape}, and not {(n, d, d)}")
        except (MemoryError, OSError, SetupError):  # these may be no fault of the estimator
            raise
        except Exception as error:
            return replace(sample, sigma_error=f"{type(error).__name__}: {error}")
        sigma = np.linalg.norm(matrices.reshape(n, d, d)[:, self.target.components], axis=2)
        return replace(sample, sigma=pack(sigma), true_sigma=pack(self.target.sigma(kept)))

    def _scored_components(self, given: ArrayLike, x: Array, stacked: bool = False) -> Array:
        """From an estimate's values at x. `stacked` ones have a first axis of candidates."""
        values, components = np.asarray(given, dtype=float), self.target.components
        n, d = len(x), len(self.target.domain)
        leading, shape = (values.shape[:1], values.shape[1:]) if stacked else ((), values.shape)
        if shape != (n, d) and not (d == 1 and shape == (n,)):
            raise ValueError(f"for x of shape {x.shape} the estimate gave shape {shape}")
        values = values.reshape(*leading, n, d)
        return values if len(components) == d else values[..., components]


def _lists(rows: object, kind: type) -> bool:
    """A plug-in may mean something else by `parameters`, as a torch module does."""
    return isinstance(rows, list | tuple) and all(isinstance(row, kind) for row in rows)


def _inputs(estimate: object, *parts: States) -> Array:
    """The states end to end, each followed by its time if the estimate's formulas read that."""
    z = np.concatenate([part.z for part in parts])
    if isinstance(estimate, HasCovariates) and list(estimate.covariates) == ["t"]:
        return np.column_stack([z, np.concatenate([part.t for part in parts])])
    return z


def _rounded(curve: Array) -> list[float]:
    return [float(f"{value:.{CURVE_DIGITS}g}") for value in curve[:, 0].tolist()]


def _scalar(value: object) -> Scalar:
    plain = value.item() if isinstance(value, np.generic) else value
    return plain if plain is None or isinstance(plain, float | int) else str(plain)
