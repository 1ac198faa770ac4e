"""From a solution in the filter's units to the result in the data's."""

import zlib
from dataclasses import replace

import numpy as np

from driftlab.data.rounding import find_lattice
from driftlab.data.scales import MIN_EVIDENCE
from driftlab.estimators.likelihood import diagnostics
from driftlab.estimators.likelihood.estimate import NEARBY, Reach, StateSpaceFit
from driftlab.estimators.likelihood.families import TENSOR_INPUTS, drift_units
from driftlab.estimators.likelihood.linear import Solved
from driftlab.estimators.likelihood.misfit import misfit
from driftlab.estimators.likelihood.noise import noise_memory, noise_sd, pilot_error
from driftlab.estimators.likelihood.problem import SAMPLE
from driftlab.estimators.likelihood.shared_errors import shared_errors
from driftlab.estimators.results import Info, LogLikelihood
from driftlab.models.diffusion import ScaleDiffusion, log_sigma_outputs
from driftlab.models.dynamics import Dynamics
from driftlab.models.errors import errors_of
from driftlab.models.fields import Affine
from driftlab.models.kinds import Fitted
from driftlab.models.parametric import ParametricField
from driftlab.statespace.scoring import Solution
from driftlab.support.arrays import Array, thin

KEPT_INNOVATIONS = 2**15
BOXES_PER_SD = 8  # a visited state is kept from each
VISITED_STATES = 2**17  # that are sorted into boxes
PROBES = 256
CHECKED_VALUES = 2**16  # that tell one set of data from another
DOUBT = 0.3  # of a drift's unit, at one standard deviation from all data
COARSE = 1.5  # relaxation times in one step


def assemble(solved: Solved) -> StateSpaceFit:
    problem, solution = solved.problem, solved.solution
    model, last = solution.model, solution.last
    units = problem.state_units(model.order)
    # A drift is a change of the last d entries of the state per unit of time.
    driven = units.scale[-model.dimension :]
    per_time = Affine(np.zeros(model.dimension), driven / problem.time)
    drift = _shrunk(solved).in_units(units, per_time)
    diffusion = ScaleDiffusion(model.diffusion).in_units(units, driven / np.sqrt(problem.time))
    circles = tuple(
        period if circle else None for period, circle in zip(problem.data.periods, problem.circles)
    )
    is_formula = isinstance(model.drift, ParametricField)
    free_outputs = [] if is_formula else solution.posteriors[: model.dimension]
    unresolved = [each.unresolved_variance() for each in free_outputs] or [0.0]
    theta_units = _theta_units(solution, per_time.scale)
    return StateSpaceFit(
        Dynamics(drift, diffusion, model.order, circles),
        drift_errors=_joint_errors(solution)
        if is_formula
        else _drift_errors(solution, per_time.scale),
        unresolved_sd=per_time.scale * np.sqrt(unresolved),
        reach=_reach(solved, units, per_time.scale),
        noise_sd=noise_sd(solved),
        states=problem.data.wrapped(units(_visited(solved))),
        innovations=last.innovations[:KEPT_INNOVATIONS].copy(),
        info=_info(solved),
        warnings=_warnings(solved),
        noise_memory=noise_memory(solved),
        misfit=None if problem.covariates.size else misfit(solved),
        likelihood=_log_likelihood(solved),
        shared_errors=shared_errors(solved, theta_units),
        noise_variance_se=pilot_error(solved),
    )


def _visited(solved: Solved) -> Array:
    """A sample of the states. Undoing a blur can carry one past a wall, so it is not undone."""
    last, d = solved.solution.last, solved.problem.dimension
    values, variances = (
        thin(each, at_most=SAMPLE) for each in (solved.problem.blocks.values, last.variances)
    )
    states = solved.states
    states[:, :d] = np.where(variances[:, :d] < 0, values, states[:, :d])
    return states


def _log_likelihood(solved: Solved) -> LogLikelihood:
    problem, solution, data = solved.problem, solved.solution, solved.problem.data
    count = np.count_nonzero(~np.isnan(solution.last.innovations[:, 0]))
    if solution.model.first_law.size:
        count += np.count_nonzero(np.isinf(problem.blocks.steps))
    to_data_units = solved.log_cell_sizes + count * np.log(problem.position.scale).sum()
    sample = np.nan_to_num(thin(data.values, at_most=CHECKED_VALUES))
    checksum = zlib.crc32(np.r_[sample.ravel(), len(data.values), data.dt].tobytes())
    basis = [f"{count:,} values" if problem.size == 1 else f"{count:,} means of {problem.size}"]
    if solved.log_cell_sizes:
        basis.append("on a grid")
    if not problem.settings.robust:
        basis.append("with outliers at full weight")
    value = float(solution.log_likelihood - to_data_units)
    return LogLikelihood(value, solution.freedom, int(count), f"{checksum:08x}", " ".join(basis))


def _shrunk(solved: Solved) -> Fitted:
    """The drift scales with σ². Where that is in doubt, too large costs more than too small."""
    solution, model = solved.solution, solved.solution.model
    has_formula = any(isinstance(each, ParametricField) for each in (model.drift, model.diffusion))
    if model.order == 2 or has_formula:
        return model.drift
    theta, d = model.drift.theta.copy(), model.dimension
    mean_gradient = model.diffusion.gradient(solved.states).mean(axis=0)
    offset = model.slices["diffusion"].start
    for j, output in enumerate(log_sigma_outputs(d)):
        part, posterior = solution.priors.mixtures[d + output][0], solution.posteriors[d + output]
        mass = mean_gradient[output, part.start - offset : part.stop - offset]
        doubt = 4 * mass @ posterior.covariance() @ mass  # the variance of log σ²
        theta[solution.priors.mixtures[j][0]] *= np.exp(-2 * np.clip(doubt, 0, 1))
    return model.drift.with_theta(theta)


def _theta_units(solution: Solution, units: Array) -> Array:
    """The factor that takes each of the drift's parameters to the data's units."""
    factors = np.ones(len(solution.model.drift.theta))
    if not isinstance(solution.model.drift, ParametricField):
        for (part, _), unit in zip(solution.priors.mixtures, units):
            factors[part] = unit
    return factors


def _drift_errors(solution: Solution, units: Array) -> Array:
    columns = []
    for (part, _), posterior, unit in zip(solution.priors.mixtures, solution.posteriors, units):
        own = errors_of(posterior.covariance())
        errors = np.zeros((len(solution.model.drift.theta), own.shape[1]))
        errors[part] = unit * own
        columns.append(errors)
    return np.hstack(columns)


def _joint_errors(solution: Solution) -> Array:
    """Of a formula's θ, which is the same in any units."""
    drift = solution.model.slices["drift"]
    variances, axes = np.linalg.eigh(solution.covariance[drift, drift])
    return axes * np.sqrt(variances.clip(0))


def _reach(solved: Solved, units: Affine, drift_unit: Array) -> Reach:
    problem, model = solved.problem, solved.solution.model
    states = thin(solved.solution.last.states, at_most=VISITED_STATES).copy()
    for j, circle in enumerate(problem.circles):
        if circle:
            states[:, j] %= circle
    sd = np.r_[np.ones(model.dimension), states.std(axis=0)[model.dimension :]]
    # One number for each box, since sorting rows is many times slower.
    boxes = np.rint(states / sd * BOXES_PER_SD) @ np.random.default_rng(0).random(len(sd))
    visited = thin(states[np.sort(np.unique(boxes, return_index=True)[1])], at_most=SAMPLE)
    doubt = DOUBT * drift_units(model, solved.states, states.std(axis=0)) * drift_unit
    return Reach(
        units(visited), units.scale * sd, doubt, problem.data.periods, _nearby(visited / sd)
    )


def _nearby(visited: Array) -> float:
    """In many dimensions even a typical state is far from all those that were visited."""
    if visited.shape[1] <= TENSOR_INPUTS:
        return NEARBY
    probes = thin(visited, at_most=PROBES)
    squares = (probes**2).sum(axis=1)[:, None] - 2 * probes @ visited.T + (visited**2).sum(axis=1)
    nearest_other = np.sqrt(np.partition(squares, 1, axis=1)[:, 1].clip(0))
    return NEARBY + float(np.quantile(nearest_other, 0.9))


def _exposure(solved: Solved) -> float:
    """As given, or else the least that explains a negative noise."""
    problem, data = solved.problem, solved.problem.data
    if problem.settings.exposure is not None:
        return problem.settings.exposure
    if solved.structure != (1, False):
        return 0.0
    blurs = -solved.solution.model.noise * problem.time
    if problem.size > 1:
        blurs = -problem.pilot_noise * problem.position.scale**2 / data.scales.diffusion_variance
    return float(np.clip(6 * data.averaged * blurs.min(), 0, data.dt))


def _info(solved: Solved) -> Info:
    problem, solution = solved.problem, solved.solution
    info: Info = {
        "order": solution.model.order,
        "order_from_data": problem.settings.order is None,
        "averaged": problem.size * problem.data.averaged,
        "exposure": _exposure(solved),
        "noise_correlation_time": 0.0,
        "iterations": solution.iterations,
        "converged": solution.converged,
    }
    if solution.model.memory.size:
        variances, log_rates = solution.model.memory
        info["noise_correlation_time"] = float(problem.time / np.exp(log_rates[variances.argmax()]))
    return info


def _warnings(solved: Solved) -> list[str]:
    problem, last = solved.problem, solved.solution.last
    data = problem.data
    positions = last.states[:, : data.dimension]
    circular = [j for j, circle in enumerate(problem.circles) if circle]
    positions = np.delete(positions, circular, axis=1)
    if data.dimension == 1 and (lattice := find_lattice(data.values[:, 0])):
        data = replace(data, values=lattice.dithered(data.values))  # a change of level is no jump
    warnings = diagnostics.check(
        data, problem.blocks, positions, last.innovations, problem.settings.robust
    )
    if problem.data.scales.evidence.min() < MIN_EVIDENCE:
        warnings.append(
            "Successive values of a coordinate are almost uncorrelated: it may be noise "
            "alone, and its drift is not identified."
        )
    if solved.rate * data.dt > COARSE:
        warnings.append(
            "The sampling is coarse: the state relaxes within one step, so the shape of the "
            "drift is poorly identified."
        )
    return warnings
