"""A state-space likelihood for the drift, the diffusion and the noise together."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le
from numpy.random import Generator

from driftlab.data.observations import Observations
from driftlab.data.scales import MIN_EVIDENCE
from driftlab.estimators.contract import Cost, Estimator
from driftlab.estimators.likelihood import diagnostics
from driftlab.estimators.likelihood.estimate import StateSpaceFit, Units
from driftlab.estimators.settings import Count, NonNegative, Settings
from driftlab.models.blur import blur
from driftlab.statespace import priors
from driftlab.statespace.blocks import Blocks, reduce
from driftlab.statespace.fields import Splines
from driftlab.statespace.filtering import Filter
from driftlab.statespace.scoring import Solution, maximise
from driftlab.support.arrays import Array, thin
from driftlab.support.errors import InputError

BLOCK_SPAN, NOISY_BLOCK_SPAN = 0.04, 0.1  # in relaxation times
LEAST_BLOCKS = {1: 2**14, 2: 2**12}
VARYING_DIFFUSION = 0.1  # the sd of log σ² over the data
MAX_CELLS = {1: 200, 2: 24}
DIFFUSION_CELLS = {1: 10, 2: 5}
SAMPLE = 4096
FAINT_EVIDENCE, FAINT_LOG_SIGMA = 60, 0.3


class LikelihoodSettings(Settings):
    exposure: NonNegative | None = None  # the time that each measurement averages
    cells: Annotated[int, Ge(4), Le(200)] | None = None  # per axis of the drift
    max_block: Count | None = None  # in measured points; the method finds its own block size


def fit(observations: Observations, rng: Generator, settings: LikelihoodSettings) -> StateSpaceFit:
    exposure, cells, max_block = settings.exposure, settings.cells, settings.max_block
    d = observations.dimension
    if d > 2:
        raise InputError(f"the likelihood method works in 1 or 2 dimensions, not {d}: use network")
    if (cells or 0) > MAX_CELLS[d]:
        raise InputError(f"cells: the limit in {d} dimensions is {MAX_CELLS[d]}")
    if (exposure or 0) > 1.001 * observations.dt / observations.averaged:
        raise InputError(f"exposure: {exposure} is longer than the step between measurements")
    if exposure is None and observations.repaired.repeats:
        exposure = 0.0  # measurements at almost one time cannot each last for much of a step
    rate = float(observations.scales.rate.max())
    # The pilot's rate is that of a linear drift, which can miss what is fast.
    for _ in range(3):
        problem = Problem.of(observations, rate, exposure, max_block)
        solution = problem.solve(cells)
        rate = max(rate, _fitted_rate(solution) / problem.units.time)
        span = problem.size * observations.dt
        if problem.size == 1 and not solution.converged:
            break  # its rate means nothing, and shorter blocks cannot help
        if rate < 2 * problem.rate or rate * span < (3 if problem.size > 1 else 8) * BLOCK_SPAN:
            break
    return problem.estimate(solution)


@dataclass(frozen=True)
class Problem:
    """The data in blocks that suit a given rate, in units where its variance and σ are near 1."""

    observations: Observations
    rate: float
    size: int  # stored values per block
    blocks: Blocks
    units: Units
    exposure: float | None
    known_blur: float  # of one stored value

    @classmethod
    def of(
        cls, data: Observations, rate: float, exposure: float | None, max_block: int | None
    ) -> "Problem":
        size = _block_size(data, rate, max_block)
        known_blur = blur(data.dt, data.averaged) + blur(exposure or 0) / data.averaged
        blocks = reduce(data, size, known_blur)
        centre, spread = blocks.values.mean(axis=0), blocks.values.std(axis=0)
        if data.dimension == 2 and abs(np.corrcoef(blocks.values.T)[0, 1]) > 1 - 1e-9:
            raise InputError("the two coordinates are copies of each other: fit one of them")
        time = float((spread**2 / data.scales.diffusion_variance).min())
        units = Units(centre, spread, time)
        return cls(
            data, rate, size, blocks.rescaled(centre, spread, time), units, exposure, known_blur
        )

    def solve(self, cells: int | None) -> Solution:
        """A linear model first, whose filtered states tell where to put the splines."""
        run, d = Filter(self.blocks, self.rate * self.units.time), self.observations.dimension
        line = Splines(np.tile([-1.0, 1.0], (d, 1)), 1, 1)
        least = np.full(d, self._least_noise())
        # Faint motion could pass for noise that is fast and strong, so the pilot must hold it.
        faint = d == 1 and self.observations.scales.evidence[0] < FAINT_EVIDENCE
        slope, level = (self.rate * self.units.time, FAINT_LOG_SIGMA) if faint else (1e3, 10.0)
        vague = priors.linear_priors(line, slope, level)
        roughly = 50 + len(self.blocks.values) / 100
        linear = maximise(run, line, self._start(line), vague, least, 2, roughly)

        states = _sample(linear.last.states)
        variances = np.median(_sample(linear.last.variances), axis=0).clip(0)
        splines = self._splines(linear.last.states, variances, cells)
        frames = [priors.Frame(splines, count, states, variances) for count in splines.cells]
        unit = _drift_units(linear, frames[0].sd)
        diffusion = [priors.diffusion_prior(frames[1], level)] * (2 * d - 1)
        # Three nodes resolve the splines unless the state is uncertain over more than a cell.
        cell = np.ptp(splines.box, axis=1) / splines.drift_cells
        nodes = 5 if d == 1 and (np.sqrt(variances) > cell / 2).any() else 3

        def refined(theta: Array, variance: Array | None) -> Solution:
            mixtures = priors.drift_priors(frames[0], unit, variance) + diffusion
            return maximise(run, splines, theta, mixtures, least, nodes, 0.5 * d)

        solution = refined(splines.resampled(linear.theta, line), None)
        if d == 1:
            variance = splines.evaluate(solution.theta, splines.anchors(splines.drift_cells))[1]
            if np.log(splines.evaluate(solution.theta, states)[1]).std() > VARYING_DIFFUSION:
                return refined(solution.theta, variance.ravel())
        return solution

    def _least_noise(self) -> float:
        """Below zero the parameter is blur, which cannot last longer than the step."""
        data = self.observations
        return (
            0.0
            if self.exposure is not None
            else -blur(data.dt) / data.averaged**2 / self.units.time
        )

    def _start(self, line: Splines) -> Array:
        scales, units = self.observations.scales, self.units
        drift = -line.anchors(1) * scales.rate * units.time
        log_sigma = np.log(scales.diffusion_variance * units.time / units.spread**2) / 2
        levels = np.insert(log_sigma, 1, 0.0)[: 2 * line.dimension - 1]
        noise = self._pilot_noise().clip(0) / units.spread**2
        return np.concatenate([*drift.T, np.repeat(levels, 4**line.dimension), noise])

    def _pilot_noise(self) -> Array:
        scales = self.observations.scales
        return scales.noise_variance + scales.diffusion_variance * self.known_blur

    def _splines(self, states: Array, variances: Array, cells: int | None) -> Splines:
        d, sd = states.shape[1], np.sqrt(states.var(axis=0) + variances)
        ends = np.quantile(thin(states, 50_000), [2e-4, 1 - 2e-4], axis=0).T
        box = ends + np.outer(2 * np.sqrt(variances) + 0.3 / d**2 * sd, [-1, 1])
        steps = self.blocks.steps[np.isfinite(self.blocks.steps)]
        relaxations = len(steps) * np.median(steps) * max(self.rate * self.units.time, 0.5)
        if cells is None:
            wanted = 3.5 * relaxations ** (1 / 3) if d == 1 else 1.8 * relaxations**0.2
            cells = int(np.clip(wanted, *((16, 64) if d == 1 else (7, 12))))
        return Splines(box, cells, DIFFUSION_CELLS[d])

    def estimate(self, solution: Solution) -> StateSpaceFit:
        data, units, last = self.observations, self.units, solution.last
        d, noise = data.dimension, solution.theta[-data.dimension :]
        # Block means say little about the noise of one value; the finest differences do.
        variance = noise * units.spread**2 if self.size == 1 else self._pilot_noise()
        found = 6 * units.time * data.averaged * max(-noise.max(), 0)
        if self.size > 1:
            found = 6 * data.averaged * max(-(variance / data.scales.diffusion_variance).max(), 0)
        if repeats := data.repaired.repeats:
            # The filter saw only means, but the noise of one measurement shows among its repeats.
            variance = np.maximum(variance, repeats.noise_variance(data.scales.diffusion_variance))
        rate = _fitted_rate(solution) / units.time

        warnings = diagnostics.check(data, self.blocks, last.states, last.innovations)
        if data.scales.evidence.min() < MIN_EVIDENCE:
            warnings.append(
                "Successive values of a coordinate are almost uncorrelated: it may be noise "
                "alone, and its drift is not identified."
            )
        if rate * data.dt > 1.5:
            warnings.append(
                "The sampling is coarse: the state relaxes within one step, so the shape of the "
                "drift is poorly identified."
            )
        if not solution.converged:
            warnings.append("The fit did not converge: do not rely on it or on its bands.")
        covariances = [posterior.covariance() for posterior in solution.posteriors[:d]]
        strengths, axes = np.linalg.eigh(covariances)
        _, firsts = np.unique(np.rint(last.states * 8) @ [1, 2**26][:d], return_index=True)
        return StateSpaceFit(
            units,
            solution.splines,
            _shrunk(solution),
            factors=axes * np.sqrt(strengths.clip(0))[:, None],
            visited=last.states[firsts],
            doubt=0.3 * _drift_units(solution, last.states.std(axis=0)),
            rate=rate,
            noise_sd=np.sqrt(variance.clip(0) * data.averaged),
            states=units.outward(_sample(last.states)),
            innovations=last.innovations[: 8 * SAMPLE].copy(),
            info={
                "averaged": self.size * data.averaged,
                "exposure": float(min(found, data.dt)) if self.exposure is None else self.exposure,
                "iterations": solution.iterations,
                "converged": solution.converged,
            },
            warnings=warnings,
        )


def _block_size(data: Observations, rate: float, max_block: int | None) -> int:
    """Stored values per block: short against the dynamics, the tracks and the whole record."""
    relaxation = 1 / (rate * data.dt)
    # The bias of a block is of the order of its span, and must stay below the standard error.
    span = np.clip(0.5 * np.sqrt(relaxation / data.scales.increments), BLOCK_SPAN / 3, BLOCK_SPAN)
    span = span if data.dimension == 1 else 2 * BLOCK_SPAN  # where the errors are larger
    for_speed = min(span * relaxation, data.scales.increments / LEAST_BLOCKS[data.dimension])
    # Where noise drowns single steps, means lose nothing and are more nearly Gaussian.
    for_noise = min(NOISY_BLOCK_SPAN * relaxation, data.scales.balanced_block() / 3)
    longest = min((max_block or np.inf) / data.averaged, np.median(np.diff(data.bounds)) / 16)
    return max(int(min(max(for_speed, for_noise), longest)), 1)


def _shrunk(solution: Solution) -> Array:
    """The drift scales with σ². Where that is in doubt, too large costs more than too small."""
    splines, theta = solution.splines, solution.theta.copy()
    d = splines.dimension
    mass = splines.design(_sample(solution.last.states), splines.diffusion_cells).mean(axis=0)
    for j in range(d):
        doubt = 4 * mass @ solution.posteriors[d + 2 * j].covariance() @ mass  # var log σ²
        theta[splines.fields[j]] *= np.exp(-2 * np.clip(doubt, 0, 1))
    return theta


def _sample(rows: Array) -> Array:
    return thin(rows, SAMPLE).copy()


def _drift_units(solution: Solution, sd: Array) -> Array:
    """σ²/sd for each component; more if the motion is driven, as round a limit cycle."""
    drift, q = solution.splines.evaluate(solution.theta, _sample(solution.last.states))
    return np.maximum(q.mean(axis=0).diagonal() / sd, 1.5 * np.sqrt((drift**2).mean(axis=0)))


def _fitted_rate(solution: Solution) -> float:
    """The root mean square over the data of the largest eigenvalue of ∇b."""
    x, splines = _sample(solution.last.states)[::8], solution.splines
    ahead, behind = [
        [splines.evaluate(solution.theta, x + sign * 0.05 * axis)[0] for axis in np.eye(x.shape[1])]
        for sign in (1, -1)
    ]
    jacobians = np.subtract(ahead, behind).transpose(1, 2, 0) / 0.1
    return float(np.sqrt((np.abs(np.linalg.eigvals(jacobians)).max(axis=1) ** 2).mean()))


ESTIMATOR = Estimator(
    name="likelihood",
    version=1,
    settings=LikelihoodSettings,
    cost=Cost(seconds=0.15, seconds_per_value=5e-7, megabytes=600, bytes_per_value=160),
    function=fit,
    results={"state_space": StateSpaceFit},
)
