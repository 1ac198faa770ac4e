"""The fields of a free fit with one or two inputs, and their priors: tensor splines."""

import numpy as np

from driftlab.estimators.likelihood.families import LINE_ROUND_A_CIRCLE, Family, drift_units
from driftlab.estimators.likelihood.problem import SAMPLE, Problem
from driftlab.models.kinds import Fitted
from driftlab.models.splines import Axis, Ends, SplineField
from driftlab.statespace import priors
from driftlab.statespace.priors import Frame, Prior, gaussian_prior
from driftlab.statespace.scoring import Solution
from driftlab.support.arrays import Array, thin
from driftlab.support.errors import InputError

# Each by the number of inputs.
MAX_INTERVALS = {1: 200, 2: 24}
USUAL_INTERVALS = {1: (16, 64), 2: (7, 12)}
DIFFUSION_INTERVALS = {1: 10, 2: 5}
MARGIN = {1: 0.3, 2: 0.075}  # beyond the data, in standard deviations
ROUND_A_CIRCLE = 2  # times as many intervals, since its wells may be narrow against the whole
# Values taken as coefficients give a smoothed function, so further rounds add what it misses.
RESAMPLINGS = 3
ENDS = (2e-4, 1 - 2e-4)  # the quantiles of the states that a spline covers


def linear_family(
    problem: Problem, slopes: Array, entries: Array, slope_sd: float, level_sd: float
) -> Family:
    """It starts from the drift slopes·z, and from a diffusion with constant `entries`."""
    circles = problem.state_circles(slopes.shape[1])

    def axes(ends: Ends) -> tuple[Axis, ...]:
        return tuple(
            Axis(0, circle, LINE_ROUND_A_CIRCLE, "periodic") if circle else Axis(-1, 1, 1, ends)
            for circle in circles
        )

    drift = SplineField.zero(axes("linear"), len(slopes))
    straight = np.array([circle is None for circle in circles])
    drift = drift.with_theta((slopes * straight @ drift.peaks().T).ravel())
    diffusion = SplineField.zero(axes("level"), len(entries))
    diffusion = diffusion.with_theta(np.repeat(entries, diffusion.coefficients.shape[1]))
    drift_priors = [linear_prior(drift, slope_sd)] * drift.outputs
    return Family(
        drift, diffusion, drift_priors, [constant_prior(diffusion, level_sd)] * len(entries)
    )


def linear_prior(field: SplineField, sd: float) -> Prior:
    """Of one output that is a line, or on a circle a first harmonic."""
    peaks = field.peaks()
    columns = [np.ones(len(peaks))]
    for axis, x in zip(field.axes, peaks.T):
        angle = 2 * np.pi * x / (axis.high - axis.low)
        columns += [np.cos(angle), np.sin(angle)] if axis.ends == "periodic" else [x]
    return gaussian_prior(sd * np.column_stack(columns))


def constant_prior(field: SplineField, sd: float) -> Prior:
    return gaussian_prior(np.full((field.coefficients.shape[1], 1), sd))


def free_family(problem: Problem, linear: Solution, level: float, bending: bool = False) -> Family:
    """Splines that cover the states of a simpler fit, and start from it.

    With `bending`, that fit's σ varies, and the drift is expected to bend with it.
    """
    states = thin(linear.last.states, at_most=SAMPLE)
    variances = np.median(thin(linear.last.variances, at_most=SAMPLE), axis=0).clip(0)
    fine, coarse = _axes(problem, linear.last.states, variances)
    drift = resampled(linear.model.drift, fine)
    diffusion = resampled(linear.model.diffusion, coarse)
    frame = Frame(drift, states, variances)
    variance = linear.model.dynamics.variance(drift.peaks())[:, 0] if bending else None
    units = drift_units(linear.model, states, frame.sd)
    diffusion_prior = priors.diffusion_prior(Frame(diffusion, states, variances), level)
    # Three nodes resolve the splines unless the state is uncertain over more than an interval.
    blurry = np.sqrt(variances[0]) > fine[0].spacing / 2
    return Family(
        drift,
        diffusion,
        priors.drift_priors(frame, problem.settings.prior, units, variance),
        [diffusion_prior] * diffusion.outputs,
        points=5 if blurry else 3,
    )


def _axes(problem: Problem, states: Array, variances: Array) -> tuple[tuple[Axis, ...], ...]:
    """Of the drift, and of the diffusion."""
    inputs = states.shape[1]
    if (problem.settings.cells or 0) > MAX_INTERVALS[inputs]:
        raise InputError(f"cells: the limit for a drift of two inputs is {MAX_INTERVALS[inputs]}")
    sd = np.sqrt(states.var(axis=0) + variances)
    low, high = np.quantile(thin(states, at_most=50_000), ENDS, axis=0)
    margin = 2 * np.sqrt(variances) + MARGIN[inputs] * sd
    fine, coarse = [], []
    for j, circle in enumerate(problem.state_circles(inputs)):
        intervals = problem.settings.cells or _intervals(problem, inputs) * (
            ROUND_A_CIRCLE if circle else 1
        )
        start, stop = (0, circle) if circle else (low[j] - margin[j], high[j] + margin[j])
        fine.append(Axis(start, stop, intervals, "periodic" if circle else "linear"))
        coarse.append(
            Axis(start, stop, DIFFUSION_INTERVALS[inputs], "periodic" if circle else "level")
        )
    return tuple(fine), tuple(coarse)


def _intervals(problem: Problem, inputs: int) -> int:
    """A few times more than a rough drift's best number, so that the priors set the smoothness."""
    steps = problem.blocks.steps[np.isfinite(problem.blocks.steps)]
    relaxations = len(steps) * np.median(steps) * max(problem.rate * problem.time, 0.5)
    wanted = 3.5 * relaxations ** (1 / 3) if inputs == 1 else 1.8 * relaxations ** (1 / 5)
    return int(np.clip(wanted, *USUAL_INTERVALS[inputs]))


def resampled(field: Fitted, axes: tuple[Axis, ...]) -> SplineField:
    """Nearly the same function on other axes. Exactly, if it is linear."""
    zero = SplineField.zero(axes, field.outputs)
    peaks, spline = zero.peaks(), zero
    wanted = field(peaks)
    for _ in range(RESAMPLINGS):
        spline = spline.with_theta(spline.theta + (wanted - spline(peaks)).T.ravel())
    return spline
