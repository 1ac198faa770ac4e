"""What to do when a fit does not converge: try a constant σ, then a linear drift, then give up."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from driftlab.data.observations import Observations
from driftlab.estimators.likelihood.free import TOLERANCE, solve_free
from driftlab.estimators.likelihood.linear import Solved, solve_linear
from driftlab.statespace.model import StateSpaceModel
from driftlab.statespace.priors import Priors
from driftlab.statespace.scoring import LostError, maximise
from driftlab.support.errors import InputError

PASSES = 25  # for each simpler model: one that suits the data takes fewer
WIDE_RANGE = 100  # between the 1% and 99% quantiles of positive values
HEAVY_TAIL = 15  # the 99.5% quantile of a step's size over its median: 4.2 if it is Gaussian


def converged(solved: Solved) -> tuple[Solved, list[str]]:
    """The same fit, or else a simpler one and a warning that says so."""
    if solved.solution.converged:
        return solved, []
    cause = _likely_cause(solved.problem.data)
    for attempt, model in (
        (_constant_sigma, "constant σ"),
        (_linear, "linear drift and constant σ"),
    ):
        with suppress(LostError):
            simpler = attempt(solve_linear(solved.problem, solved.structure))
            if simpler.solution.converged:
                return simpler, [
                    f"The full model did not converge, so this is a simpler one, with a {model}. "
                    f"Its bands do not allow for that. The likely cause is that {cause}."
                ]
    raise InputError(f"no model converged, not even a linear one. The likely cause is that {cause}")


def _linear(linear: Solved) -> Solved:
    return _maximised(linear, linear.solution.model, linear.solution.priors)


def _constant_sigma(linear: Solved) -> Solved:
    free = solve_free(linear, max_passes=0, keep_blocks=True)  # only to lay out its drift
    d = linear.problem.dimension
    model = replace(linear.solution.model, drift=free.solution.model.drift)
    drift_priors = [prior for _, prior in free.solution.priors.mixtures[:d]]
    diffusion_priors = [prior for _, prior in linear.solution.priors.mixtures[d:]]
    return _maximised(free, model, free.problem.priors(model, drift_priors, diffusion_priors))


def _maximised(solved: Solved, model: StateSpaceModel, priors: Priors) -> Solved:
    likelihood = solved.problem.filter(solved.typical_law)
    tolerance = TOLERANCE * model.order * model.dimension
    return replace(solved, solution=maximise(likelihood, model, priors, tolerance, PASSES))


def _likely_cause(data: Observations) -> str:
    values = data.present().values
    low, high = np.quantile(values, [0.01, 0.99], axis=0)
    if ((low > 0) & (high > WIDE_RANGE * low)).any():
        return "the values span orders of magnitude: fit their logarithm (--log)"
    usual, large = np.quantile(np.abs(np.diff(values, axis=0)), [0.5, 0.995], axis=0)
    if not usual.all():
        return "most steps are exactly zero: the values are held, or coarsely rounded"
    if (large > HEAVY_TAIL * usual).any():
        return "the data has jumps or heavy-tailed noise"
    if data.dimension > 1:
        return "the coordinates lie close to a curve or surface, or one has almost no noise"
    return "the sampling is too coarse or the noise too strong, or a coordinate is hidden"
