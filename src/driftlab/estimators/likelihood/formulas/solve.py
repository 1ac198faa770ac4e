"""Maximum likelihood for a model of which one field or both are formulas."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from driftlab.estimators.likelihood.formulas.fields import limits
from driftlab.estimators.likelihood.formulas.statement import Statement
from driftlab.estimators.likelihood.linear import Solved
from driftlab.estimators.likelihood.problem import SAMPLE
from driftlab.models.parametric import ParametricField
from driftlab.statespace.model import Pass, StateSpaceModel
from driftlab.statespace.priors import Priors
from driftlab.statespace.scoring import LostError, Solution, maximise
from driftlab.support.arrays import Array, thin
from driftlab.support.errors import InputError

TOLERANCE = 0.02  # the last step is a seventh of a standard error, and is then taken
LOOSE_TOLERANCE = 1.0  # for a formula that suits the data too badly for the steps to settle
REDUNDANT = 1e-7  # what is left of a parameter's effect once the others have made up for it
INVOLVED = 1e-4  # a parameter's share in making up for another
DIFFERENCE = 0.1  # in standard errors, over which the curvature is measured
MOST_DIFFERENCES = 40
NEGLIGIBLE = 1e-14  # of the largest variance: a direction that is held fixed
UNLIMITED = 1e10  # a prior variance that stands in for none, over that which the data leaves


@dataclass(frozen=True, eq=False)
class Named:
    """The user's parameters within θ. One that is in both fields has two entries there."""

    names: list[str]
    entries: Array  # the first of each in θ
    sizes: Array  # each parameter over its entry
    ties: Array  # θ = ties·θ: it copies first entries to second ones

    @classmethod
    def of(cls, statement: Statement, model: StateSpaceModel) -> Self:
        first: dict[str, tuple[int, float]] = {}
        ties = np.eye(len(model.theta))
        for part, texts in (
            ("drift", statement.drift),
            ("diffusion", sum(statement.diffusion, ())),
        ):
            for k, name in enumerate(statement.parameters_of(texts)):
                entry, size = model.slices[part].start + k, getattr(model, part).sizes[k]
                leader, leader_size = first.setdefault(name, (entry, size))
                ties[entry] = ties[leader] * leader_size / size
        entries = np.array([entry for entry, _ in first.values()], int)
        return cls(list(first), entries, np.array([size for _, size in first.values()]), ties)

    def values(self, model: StateSpaceModel) -> Array:
        return model.theta[self.entries] * self.sizes

    def tied(self, whole: Pass) -> Pass:
        """With all that is known of a second entry passed on to the first."""
        information = self.ties.T @ whole.information @ self.ties
        return replace(whole, score=whole.score @ self.ties, information=information)


@dataclass(frozen=True, eq=False)
class FormulaSolution:
    solved: Solved
    named: Named
    confounded: list[list[str]]  # groups of parameters of which the data sets only a combination


def solve_formulas(free: Solved, statement: Statement, model: StateSpaceModel) -> FormulaSolution:
    """By the likelihood of the free fit, so that the two can be compared."""
    named = Named.of(statement, model)
    priors = formula_priors(free, model, named)
    redundant, confounded = _redundant(free, model, named, priors)
    priors.lowest[redundant] = priors.highest[redundant] = model.theta[redundant]

    def tied(model: StateSpaceModel) -> Pass:
        return named.tied(free.run(model.with_theta(named.ties @ model.theta)))

    try:
        solution = maximise(tied, model, priors, TOLERANCE)
        if not solution.converged:
            solution = maximise(tied, solution.model, priors, LOOSE_TOLERANCE)
    except LostError:
        raise InputError(
            "the formula cannot follow the data from its start: give `start`"
        ) from None
    if not (solution.converged or solution.stalled):
        raise InputError(
            "the formula's fit did not converge. It may not suit the data, or a parameter may be "
            "running off to infinity: try `start`, `bounds` or `fixed`"
        )

    model = solution.model.with_theta(named.ties @ solution.model.theta)
    # A parameter on a user's bound is no better known for resting there.
    prior, moving = solution.prior_covariance.copy(), named.entries
    moving = moving[priors.lowest[moving] < priors.highest[moving]]
    prior[moving, moving] = UNLIMITED / solution.last.information[moving, moving].clip(1e-12)
    solution = replace(solution, model=model, prior_covariance=named.ties @ prior @ named.ties.T)
    if free.problem.settings.is_plain:
        last = free.run(model)
        solution = replace(solution, last=last, log_likelihood=last.log_likelihood)
        solution = _with_observed_information(free, solution)
    return FormulaSolution(replace(free, solution=solution), named, confounded)


def _with_observed_information(free: Solved, solution: Solution) -> Solution:
    """Plain maximum likelihood takes its errors from the likelihood's own curvature.

    That needs an exact score, and a pass for each parameter. The filter's is the expected one.
    """
    model, last = solution.model, solution.last
    variances, axes = np.linalg.eigh(solution.covariance)
    kept = variances > NEGLIGIBLE * variances[-1]
    if not 0 < kept.sum() <= MOST_DIFFERENCES:
        return solution
    steps = axes[:, kept] * np.sqrt(variances[kept]) * DIFFERENCE
    changes = [last.score - free.run(model.with_theta(model.theta + s)).score for s in steps.T]
    curvature = np.array(changes) @ steps
    curvature = (curvature + curvature.T) / 2
    if not np.isfinite(curvature).all() or np.linalg.eigvalsh(curvature)[0] <= 0:
        return solution  # at a bound it need not be a peak
    back = np.linalg.pinv(steps)
    return replace(solution, last=replace(last, information=back.T @ curvature @ back))


def formula_priors(free: Solved, model: StateSpaceModel, named: Named) -> Priors:
    """The free fit's for all that is not a formula. Named parameters have only bounds."""
    before, parts = free.solution.priors, free.solution.model.slices
    lowest, highest = np.tile(model.theta, (2, 1))  # so second entries stay, for `ties` to set
    mixtures = []
    for name in ("drift", "diffusion"):
        if isinstance(getattr(model, name), ParametricField):
            continue
        shift = model.slices[name].start - parts[name].start
        for part, prior in before.mixtures:
            if parts[name].start <= part.start < parts[name].stop:
                mixtures.append((slice(part.start + shift, part.stop + shift), prior))
        lowest[model.slices[name]], highest[model.slices[name]] = -np.inf, np.inf
    measurement, earlier = model.slices["noise"].start, parts["noise"].start
    lowest[measurement:], highest[measurement:] = before.lowest[earlier:], before.highest[earlier:]
    # Walls follow the parts, and stay where the free fit put them.
    walls = model.slices["first_law"].stop
    lowest[walls:] = highest[walls:] = model.theta[walls:]
    low, high = limits(free.problem, named.names)
    lowest[named.entries], highest[named.entries] = low / named.sizes, high / named.sizes
    return Priors(mixtures, lowest, highest)


def _redundant(
    free: Solved, model: StateSpaceModel, named: Named, priors: Priors
) -> tuple[list[int], list[list[str]]]:
    """The entries whose effect on the fields earlier ones can make up for, and who with."""
    z = np.hstack([free.solution.last.states, free.problem.covariates])
    z = thin(z, at_most=SAMPLE // 4)
    effects = np.vstack(
        [
            field.gradient(z).reshape(len(z) * field.outputs, -1) @ named.ties[model.slices[name]]
            for name, field in (("drift", model.drift), ("diffusion", model.diffusion))
            if isinstance(field, ParametricField)
        ]
    )
    kept: list[int] = []
    redundant, groups = [], []
    name_of = dict(zip(named.entries, named.names))
    for entry in named.entries[priors.lowest[named.entries] < priors.highest[named.entries]]:
        others, own = effects[:, kept], effects[:, entry]
        shares = np.linalg.lstsq(others, own)[0]
        if np.linalg.norm(own - others @ shares) > REDUNDANT * np.linalg.norm(own):
            kept.append(entry)
            continue
        redundant.append(entry)
        involved = [k for k, share in zip(kept, shares) if abs(share) > INVOLVED]
        groups.append([name_of[k] for k in (*involved, entry)])
    return redundant, groups
