"""A statement's formulas as fields in the filter's units, started from a free fit."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from driftlab.estimators.likelihood.formulas.starts import Scales, Target, find_start
from driftlab.estimators.likelihood.formulas.statement import TIME, Statement
from driftlab.estimators.likelihood.linear import Solved
from driftlab.estimators.likelihood.problem import Problem
from driftlab.estimators.likelihood.sparse import Regression, regressions
from driftlab.models.diffusion import log_sigma_outputs
from driftlab.models.fields import Affine
from driftlab.models.parametric import ParametricField
from driftlab.statespace.model import StateSpaceModel
from driftlab.support.arrays import Array, thin
from driftlab.support.errors import InputError

START_ROWS = 1024  # of the free fit, which is smooth. Each is evaluated hundreds of times
FORCED_ROWS = 2**14  # where there are covariates, which the free fit has left in its residuals
LEAST_SIGMA = 1e-4  # of its usual size, so that a σ that vanishes has a logarithm
PEAKS = 6  # of the residuals' periodogram, tried as frequencies
PADDING = 8  # frequencies for each that the record resolves: a start must be well within one


def formula_model(
    free: Solved, statement: Statement, start: Mapping[str, float]
) -> StateSpaceModel:
    """The free model, with each field that the statement gives in place of its own."""
    problem, model = free.problem, free.solution.model
    z, drift_rows = drift_regression(free)
    scales, known = _scales(free, statement, drift_rows), dict(start)
    if statement.diffusion:
        some = thin(z, at_most=START_ROWS)
        target = Target(some, model.diffusion(some), np.ones((len(some), 1)))
        names = statement.parameters_of(sum(statement.diffusion, ()))
        field = _diffusion_field(free, statement, len(names))
        field = _started("diffusion", field, names, target, known, scales, problem)
        known |= dict(zip(names, field.parameters))  # the data sets these far better than the rest
        model = replace(model, diffusion=field)
    if statement.drift:
        target = drift_target(free, z, drift_rows, forced=bool(statement.covariates))
        names = statement.parameters_of(statement.drift)
        field = drift_field(problem, statement, statement.drift_formulas(), len(names))
        model = replace(
            model, drift=_started("drift", field, names, target, known, scales, problem)
        )
    return model


def limits(problem: Problem, names: list[str]) -> tuple[Array, Array]:
    """The least and the greatest value of each parameter. They are equal if it is fixed."""
    bounds, fixed = problem.settings.bounds or {}, problem.settings.fixed or {}
    lows, highs = [], []
    for name in names:
        low, high = (fixed[name],) * 2 if name in fixed else bounds.get(name, (None, None))
        lows.append(-np.inf if low is None else low)
        highs.append(np.inf if high is None else high)
    return np.array(lows, float), np.array(highs, float)


def drift_field(
    problem: Problem, statement: Statement, formulas: tuple[str, ...], parameters: int
) -> ParametricField:
    per_time = problem.state_units(statement.order).scale[-problem.dimension :] / problem.time
    outputs = Affine(np.zeros(problem.dimension), 1 / per_time)
    return _field(problem, statement, formulas, parameters, outputs)


def _diffusion_field(free: Solved, statement: Statement, parameters: int) -> ParametricField:
    problem, d = free.problem, free.problem.dimension
    unit = problem.state_units(statement.order).scale[-d:] / np.sqrt(problem.time)
    usual = unit * np.sqrt(free.solution.model.dynamics.variance(free.states).mean(axis=0))
    formulas = statement.diffusion_formulas(list(LEAST_SIGMA * usual))
    shift = np.zeros(len(formulas))
    shift[log_sigma_outputs(d)] = -np.log(unit)
    return _field(problem, statement, formulas, parameters, Affine(shift, np.ones(len(shift))))


def _field(
    problem: Problem, statement: Statement, formulas: tuple[str, ...], count: int, outputs: Affine
) -> ParametricField:
    units = problem.state_units(statement.order)
    usual = problem.covariates.mean(axis=0)
    field = ParametricField.of(formulas, len(units.shift), usual, np.ones(count))
    return field.in_units(units.inverted(), outputs)


def drift_regression(free: Solved) -> tuple[Array, Regression]:
    """The inputs of each row, with its covariates, and the free fit's drift and residuals there."""
    problem = free.problem
    rows, _ = regressions(problem, free.solution, max(problem.rate, free.rate))
    return np.hstack([rows.z, problem.covariates[rows.blocks]]), rows


def drift_target(free: Solved, z: Array, rows: Regression, forced: bool) -> Target:
    values = rows.fitted + rows.residuals if forced else rows.fitted
    root_weights = np.sqrt(rows.weights[:, None] / free.solution.model.dynamics.variance(rows.z))
    count = FORCED_ROWS if forced else START_ROWS
    return Target(*(thin(each, at_most=count) for each in (z, values, root_weights)))


def _started(
    what: str,
    field: ParametricField,
    names: list[str],
    target: Target,
    known: Mapping[str, float],
    scales: Scales,
    problem: Problem,
) -> ParametricField:
    given = np.array([known.get(name, np.nan) for name in names], float)
    low, high = limits(problem, names)
    found = find_start(field, target, given, low, high, scales)
    if found is None:
        states = field.arguments(target.z[:, : len(field.arguments.shift)])
        ranges = ", ".join(f"{x.min():.4g} to {x.max():.4g}" for x in states.T)
        raise InputError(
            f"{what}: the formula is undefined on the data, which runs from {ranges}. It may "
            "take a logarithm, a root or a power of a negative number, or divide by zero"
        )
    check_periods(what, found, target.z, problem)
    return _sized(_made_positive(found, target.z, np.isnan(given) & (high > 0)), target.z)


def check_periods(what: str, field: ParametricField, z: Array, problem: Problem) -> None:
    for j, circle in enumerate(problem.circles):
        if circle:
            here, a_turn_on = field(z), field(z + circle * np.eye(z.shape[1])[j])
            if np.abs(here - a_turn_on).max() > 0.01 * np.abs(here).max():
                raise InputError(
                    f"{what}: the data goes round with a period of {problem.data.periods[j]:g}, "
                    "and the formula must repeat with it"
                )


def _made_positive(field: ParametricField, z: Array, may_flip: Array) -> ParametricField:
    """Where a sign makes no difference, as in σ."""
    for k in np.flatnonzero(may_flip & (field.parameters < 0)):
        flipped = field.with_theta(np.where(np.arange(len(may_flip)) == k, -1, 1) * field.theta)
        if np.allclose(flipped(z), field(z), rtol=1e-9, atol=1e-12):
            field = flipped
    return field


def _sized(field: ParametricField, z: Array) -> ParametricField:
    """So that a change of 1 in any entry of θ changes the field by about 1."""
    effects = np.sqrt(np.mean(field.gradient(z) ** 2, axis=0).sum(axis=0))
    return replace(field, sizes=1 / np.where(effects > 0, effects, 1.0))


def _scales(free: Solved, statement: Statement, rows: Regression) -> Scales:
    problem, units = free.problem, free.problem.state_units(statement.order)
    columns = [*units(free.states).T, *problem.covariates.T]
    spreads = np.array([column.std() for column in columns if column.std() > 0])
    places = np.concatenate([np.quantile(column, np.linspace(0.1, 0.9, 9)) for column in columns])
    rates = np.array([free.rate, 1 / problem.time])
    sizes = np.r_[1, spreads, 1 / spreads, rates, np.outer(rates, spreads).ravel()]
    sizes = np.r_[sizes, np.sqrt(problem.data.scales.diffusion_variance)]
    frequencies: Array = np.empty(0)
    if TIME in statement.covariates:
        times = problem.covariates[rows.blocks, statement.covariates.index(TIME)]
        frequencies = _frequencies(times, rows)
    # A formula may have an angular frequency, a frequency or a period.
    exact = np.r_[2 * np.pi * frequencies, frequencies, 1 / frequencies]
    return Scales(sizes[sizes > 0], places, exact)


def _frequencies(times: Array, rows: Regression) -> Array:
    """The highest peaks of the periodogram of what the free fit leaves."""
    span, cells = np.ptp(times), len(np.unique(times))
    places = np.rint((times - times.min()) / span * (cells - 1)).astype(int)
    power = np.zeros(PADDING * cells // 2 + 1)
    for residuals, variance in zip(rows.residuals.T, rows.variances):
        sums = np.bincount(places, residuals * rows.weights)
        power += np.abs(np.fft.rfft(sums, PADDING * cells)) ** 2 / variance
    peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
    highest = peaks[np.argsort(-power[peaks])[:PEAKS]]
    return np.fft.rfftfreq(PADDING * cells, span / (cells - 1))[highest]
