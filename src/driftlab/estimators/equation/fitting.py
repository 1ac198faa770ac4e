"""The steps to an equation. A free fit first gives the order, the noise, σ and a start.

One pass of the filter with the whole library makes the log-likelihood a quadratic in all its
coefficients. Terms are chosen on that, and then fitted by the likelihood itself.
"""

from dataclasses import replace

import numpy as np

from driftlab.data.observations import Observations
from driftlab.estimators.equation import terms
from driftlab.estimators.equation.estimate import EquationFit
from driftlab.estimators.equation.library import Library, Span
from driftlab.estimators.equation.result import Found, equation_fit
from driftlab.estimators.equation.search import Quadratic, choose, side_by_side
from driftlab.estimators.equation.settings import EquationSettings
from driftlab.estimators.likelihood.choice import simplest_fit
from driftlab.estimators.likelihood.formulas import fields, fitting
from driftlab.estimators.likelihood.formulas.solve import Named, formula_priors, solve_formulas
from driftlab.estimators.likelihood.formulas.statement import Statement, check_alone
from driftlab.estimators.likelihood.free import is_too_fast
from driftlab.estimators.likelihood.linear import Solved
from driftlab.estimators.likelihood.settings import LikelihoodSettings
from driftlab.models.parametric import ParametricField
from driftlab.statespace.averaging import Averager
from driftlab.statespace.model import StateSpaceModel
from driftlab.support.arrays import Array, thin
from driftlab.support.errors import InputError, naming

ROUNDS = 5  # of choosing and fitting; one or two are usual
NEAR = 5.0  # standard errors from where it was taken, within which the quadratic is trusted
LEAST_INFORMATION = 1e-10  # of the largest: rounding can leave a direction with less than none
LIBRARY_ROWS = 2**13  # of the states, on which terms are checked and made orthogonal


def find_equation(
    data: Observations, settings: EquationSettings, shared: LikelihoodSettings
) -> EquationFit:
    statement = _statement(data, settings, shared)
    free, statement = fitting.free_fit(data, shared, statement)
    found = _select(free, statement, settings)
    if statement.covariates:
        # The free fit did not see them, so its blocks and steps may be too long.
        if fitting.needs_single_values(found.solution.solved):
            free = simplest_fit(data, replace(shared, order=statement.order, max_block=1))
            found = _select(free, statement, settings)
        if is_too_fast(found.solution.solved):
            found = _select(fitting.at_rate(free, found.solution.solved.rate), statement, settings)
    return equation_fit(found, free)


def _statement(
    data: Observations, settings: EquationSettings, shared: LikelihoodSettings
) -> Statement:
    """Its drift is the sum of the user's terms, or is empty. The chosen terms will replace it."""
    terms.check_size(len(settings.terms or ()), data.dimension)
    with naming("terms"):
        for term in map(str, settings.terms or ()):
            check_alone(term)
    statement = Statement.of(shared, data.dimension, data.side.names if data.side else ())
    if unknown := statement.parameters_of(statement.drift):
        raise InputError(
            f"terms: {unknown[0]} is neither the state nor a covariate, and a term has no "
            "parameters. To fit one, give a formula as `drift` to the likelihood method"
        )
    terms.check(settings, statement)
    return replace(statement, is_selected=True)


def _select(free: Solved, statement: Statement, settings: EquationSettings) -> Found:
    library, model = _start(free, statement, settings)
    d, whole = statement.dimension, model.drift
    assert isinstance(whole, ParametricField)
    of_all = _stated(statement, library, [list(range(library.size))] * d)
    weights, found = library.terms.weights[library.kept], None
    for _ in range(ROUNDS):
        quadratic = _quadratic(free, of_all, model)
        choices = choose(quadratic, library.loadings, weights)
        chosen = [choice.chosen for choice in choices]
        if found and chosen == [choice.chosen for choice in found.choices]:
            return found._replace(choices=choices)

        spans = [library.span(each) for each in chosen]
        axes = side_by_side([span.axes for span in spans])
        theta = np.linalg.solve(axes.T @ quadratic.information @ axes, quadratic.pull @ axes)
        start = replace(model, drift=_field(free, statement, library, spans).with_theta(theta))
        stated = _stated(statement, library, chosen)
        with naming("the selected terms"):
            solution = solve_formulas(free, stated, start)
        found = Found(library, choices, spans, stated, solution)

        fitted = solution.solved.solution.model
        move = axes @ fitted.drift.theta - model.drift.theta
        if move @ quadratic.information @ move < NEAR**2:
            break
        model = replace(fitted, drift=whole.with_theta(axes @ fitted.drift.theta))
    assert found is not None
    return found


def _start(
    free: Solved, statement: Statement, settings: EquationSettings
) -> tuple[Library, StateSpaceModel]:
    """The library, and a model with all of it, as near to the free fit as it can come."""
    problem, d = free.problem, statement.dimension
    z, rows = fields.drift_regression(free)
    target = fields.drift_target(free, z, rows, forced=bool(statement.covariates))
    z = thin(z, at_most=LIBRARY_ROWS)
    inputs, size = z.copy(), statement.order * d
    inputs[:, :size] = problem.state_units(statement.order)(z[:, :size])
    periods = [circle and period for circle, period in zip(problem.circles, problem.data.periods)]
    library = Library.of(terms.terms_for(settings, statement, inputs, periods), inputs)

    whole = _field(free, statement, library, [library.whole] * d)
    first = _field(free, statement, library, [library.whole, *[library.span([])] * (d - 1)])
    fields.check_periods("terms", first, z, problem)
    basis = first.gradient(target.z)[:, 0]  # which every component shares
    theta = [
        np.linalg.lstsq(weights[:, None] * basis, weights * values)[0]
        for weights, values in zip(target.root_weights.T, target.values.T)
    ]
    model = free.solution.model
    if statement.diffusion:
        model = fields.formula_model(free, replace(statement, drift=()), settings.start or {})
    return library, replace(model, drift=whole.with_theta(np.concatenate(theta)))


def _field(
    free: Solved, statement: Statement, library: Library, spans: list[Span]
) -> ParametricField:
    """Its parameters are in the data's units, and its θ in the filter's."""
    counts = [span.axes.shape[1] for span in spans]
    formulas = library.field_formulas(spans)
    field = fields.drift_field(free.problem, statement, formulas, sum(counts))
    sizes = np.repeat(1 / field.results.scale, counts)
    return replace(field, parameters=sizes, sizes=sizes)


def _stated(statement: Statement, library: Library, chosen: list[list[int]]) -> Statement:
    """With these terms as its drift. b2_5 is the second component's coefficient of term 5."""
    letters, taken = "b", [*statement.parameters, *statement.covariates]
    while any(name.startswith(letters) and "_" in name for name in taken):
        letters += "b"
    drift = (library.written(each, f"{letters}{j + 1}_") for j, each in enumerate(chosen))
    return replace(statement, drift=tuple(drift))


def _quadratic(free: Solved, statement: Statement, model: StateSpaceModel) -> Quadratic:
    """In the drift's θ, with σ, the noise and all else integrated out."""
    named = Named.of(statement, model)
    last = named.tied(free.run(model))
    if not np.isfinite(last.log_likelihood):
        raise InputError(
            "the filter cannot follow the data with these terms: try a lower `degree`, or `terms` "
            "that stay finite"
        )
    average = Averager(formula_priors(free, model, named))
    peak = average(model.theta, last.score, last.information)
    drift = model.slices["drift"]
    rest = slice(drift.stop, None)
    prior, across = average.covariance[rest, rest], last.information[rest, drift]
    doubt = np.linalg.solve(np.eye(len(prior)) + prior @ last.information[rest, rest], prior)
    information = _positive(last.information[drift, drift] - across.T @ doubt @ across)
    return Quadratic(information, information @ peak[drift])


def _positive(information: Array) -> Array:
    strengths, axes = np.linalg.eigh(information)
    return axes * strengths.clip(LEAST_INFORMATION * strengths[-1]) @ axes.T
