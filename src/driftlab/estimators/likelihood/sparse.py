"""The fields of a free fit with three or more inputs: a few groups of terms for each output.

The filter is too slow to try thousands of terms. But its innovations, added to the fitted drift,
are a plain regression on the filtered states, and that is quick to search.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from driftlab.estimators.likelihood.families import LINE_ROUND_A_CIRCLE, Family, drift_units
from driftlab.estimators.likelihood.problem import SAMPLE, Problem
from driftlab.models.diffusion import log_sigma_outputs
from driftlab.models.dynamics import jacobians
from driftlab.models.features import MAX_FACTORS, ONE, Curve, FeatureField, constant_field
from driftlab.models.splines import Axis
from driftlab.statespace.dictionary import KIND_ODDS, Dictionary
from driftlab.statespace.indices import refine_index
from driftlab.statespace.priors import Prior, gaussian_prior
from driftlab.statespace.scoring import Solution
from driftlab.statespace.selection import Chosen, Search
from driftlab.support.arrays import Array, thin

# A long regression has its neighbouring rows summed, over at most this span.
ROW_SPAN = 0.25  # in relaxation times
LEAST_ROWS = 2**13
ROWS_AT_A_TIME = 4096
NO_GRAM = np.empty((0, 0))
INDEX_ROWS = 2**15
PRICE_OF_A_WEIGHT = 2.5  # in log odds, for each weight of an index that the data has set
WILD = 4.0  # innovations are cut off at so many standard deviations
DIFFUSION_UNIT = 0.75  # of log σ, so that a typical bend is that of the splines' prior
BROAD_TERMS = 12  # the most that a group for log σ may have
DIFFUSION_LOG_ODDS = -2.0  # σ is more often constant than a drift is linear
LEAST_CROSS_TERMS = 3  # fewer products of inputs are not a function of an index in disguise


class Regression(NamedTuple):
    """Each output of a field, as fitted, and a noisy measurement of what it misses."""

    z: Array  # (n, inputs)
    weights: Array  # (n,): an output's residual has variance `variances` / weight
    fitted: Array  # (n, outputs)
    residuals: Array  # (n, outputs)
    variances: Array  # (outputs,)
    blocks: Array  # (n,): the one in the middle of each row


class Terms(NamedTuple):
    """Of one output."""

    factors: Array
    start: Array
    prior: Prior


def linear_family(
    problem: Problem, slopes: Array, entries: Array, slope_sd: float, level_sd: float
) -> Family:
    """It starts from the drift slopes·z, and from a diffusion with constant `entries`."""
    d, inputs = slopes.shape
    curves, columns = [], [np.zeros(d)]
    for j, circle in enumerate(problem.state_circles(inputs)):
        axis = (
            Axis(0, circle, LINE_ROUND_A_CIRCLE, "periodic") if circle else Axis(-1, 1, 1, "linear")
        )
        angles = 2 * np.pi * axis.peaks() / (axis.high - axis.low)
        functions = [np.cos(angles), np.sin(angles)] if circle else [axis.peaks()]
        curves.append(Curve(np.eye(inputs)[j], axis, np.array(functions)))
        columns += [np.zeros(d)] * 2 if circle else [slopes[:, j]]
    factors = np.full((d * len(columns), MAX_FACTORS), ONE)
    factors[:, 0] = np.tile(np.arange(len(columns)), d)
    owners = np.repeat(np.arange(d), len(columns))
    drift = FeatureField(tuple(curves), factors, owners, np.transpose(columns).ravel())
    drift_priors = [gaussian_prior(slope_sd * np.eye(len(columns)))] * d
    level = gaussian_prior(np.full((1, 1), level_sd))
    return Family(drift, constant_field(entries), drift_priors, [level] * len(entries))


def free_family(
    problem: Problem, earlier: Solution, rate: float, level: float, is_first: bool
) -> Family:
    """After a first, linear fit, σ seems to vary wherever the drift is wrong: it stays constant."""
    model, d = earlier.model, earlier.model.dimension
    states = thin(earlier.last.states, at_most=4 * SAMPLE)
    drift_rows, diffusion_rows = regressions(problem, earlier, rate)
    dictionary = Dictionary.of(states, problem.state_circles(states.shape[1]))
    normal = NormalEquations.of(dictionary, drift_rows)
    units = drift_units(model, states, states.std(axis=0))
    own = [{0, 1 + j, 1 + (model.order - 1) * d + j} for j in range(d)]  # constant, x and v
    searches = [normal.search(j, units[j], own[j]) for j in range(d)]
    choices = [search.best() for search in searches]

    extended = dictionary
    for j in range(d):
        direction = _index(problem, normal, j, searches[j], choices[j], units[j])
        if direction is not None:
            weights = np.count_nonzero(direction) - 1
            log_odds = math.log(KIND_ODDS) - PRICE_OF_A_WEIGHT * weights
            extended = extended.with_index(direction, states, log_odds)
    if extended is not dictionary:
        normal = NormalEquations.of(extended, drift_rows, normal.gram)
        searches = [normal.search(j, units[j], own[j]) for j in range(d)]
        choices = [
            max(search.best(), before, key=search.log_evidence)
            for search, before in zip(searches, choices)
        ]
    drift = [normal.terms(j, searches[j], choices[j], units[j]) for j in range(d)]

    constant = dictionary.groups[0].factors
    diffusion = [
        Terms(constant, entry[None], gaussian_prior(np.full((1, 1), level)))
        for entry in model.diffusion(states).mean(axis=0)
    ]
    if not is_first:
        for j, terms in enumerate(_varying_scales(dictionary, diffusion_rows, level)):
            diffusion[log_sigma_outputs(d)[j]] = terms

    def field_of(outputs: list[Terms]) -> FeatureField:
        return extended.field([each.factors for each in outputs], [each.start for each in outputs])

    drift_priors, diffusion_priors = ([each.prior for each in part] for part in (drift, diffusion))
    return Family(field_of(drift), field_of(diffusion), drift_priors, diffusion_priors)


def regressions(problem: Problem, solution: Solution, rate: float) -> tuple[Regression, Regression]:
    """Of the drift, and of the logarithms of σ."""
    model, last = solution.model, solution.last
    follows = np.flatnonzero(~np.isnan(last.innovations[:, 0]))
    innovations, steps = last.innovations[follows].clip(-WILD, WILD), problem.blocks.steps[follows]
    # A step is informative only until the state has moved on.
    steps = np.minimum(steps, max(1 / (rate * problem.time), np.median(steps)))
    summed = min(ROW_SPAN / (rate * problem.time * np.median(steps)), len(follows) / LEAST_ROWS)
    firsts = np.arange(0, len(follows), max(round(summed), 1))
    z = last.states[follows[firsts] - 1]
    durations = np.add.reduceat(steps, firsts)
    counts = np.diff(firsts, append=len(follows)).astype(float)
    middles = follows[firsts + (counts.astype(int) - 1) // 2]

    # A filter in balance corrects the state by as much as the diffusion has moved it.
    sigma = model.dynamics.diffusion(z)
    shocks = np.add.reduceat(innovations * np.sqrt(steps)[:, None], firsts)
    moves = (sigma @ shocks[..., None])[..., 0]
    variances = (moves**2).sum(axis=0) / durations.sum()
    drift = Regression(z, durations, model.drift(z), moves / durations[:, None], variances, middles)

    excess = (innovations**2 - np.mean(innovations**2, axis=0)) / 2
    means = np.add.reduceat(excess, firsts) / counts[:, None]
    log_sigma = model.diffusion(z)[:, log_sigma_outputs(model.dimension)]
    return drift, Regression(z, counts, log_sigma, means, excess.var(axis=0), middles)


@dataclass(frozen=True, eq=False)
class NormalEquations:
    dictionary: Dictionary
    rows: Regression
    gram: Array
    moments: Array  # (terms, outputs)

    @classmethod
    def of(cls, dictionary: Dictionary, rows: Regression, known: Array = NO_GRAM) -> Self:
        """`known` is the Gram matrix of the dictionary's first terms."""
        factors, old = dictionary.factors, len(known)
        gram = np.zeros((len(factors), len(factors)))
        moments = np.zeros((len(factors), len(rows.variances)))
        root = np.sqrt(rows.weights)
        targets = (root[:, None] * (rows.fitted + rows.residuals)).astype(np.float32)
        for first in range(0, len(rows.z), ROWS_AT_A_TIME):
            chunk = slice(first, first + ROWS_AT_A_TIME)
            columns = dictionary.columns(rows.z[chunk], factors, root[chunk])
            gram[old:] += columns[old:] @ columns.T
            moments += columns @ targets[chunk]
        gram[:old, :old], gram[:old, old:] = known, gram[old:, :old].T
        return cls(dictionary, rows, gram, moments)

    def search(self, output: int, unit: float, required: set[int]) -> Search:
        scale = unit / self.rows.variances[output]
        pull = self.moments[:, output] * scale
        return Search(self.dictionary.groups, self.gram, unit * scale, pull, required)

    def terms(self, output: int, search: Search, chosen: Chosen, unit: float) -> Terms:
        posterior = search.posterior(chosen)
        # Each weight of an index is a parameter that the filter takes as known.
        groups = [self.dictionary.groups[group] for group in chosen]
        indices = {g.inputs for g in groups if len(g.inputs) > np.count_nonzero(g.factors[0])}
        missed = search.left_out_precision(chosen) + sum(len(inputs) - 1 for inputs in indices)
        mean_square = missed * self.rows.variances[output] / self.rows.weights.sum()
        prior = replace(gaussian_prior(unit * np.diag(posterior.prior_sd)), left_out=mean_square)
        return Terms(self.dictionary.factors[posterior.columns], unit * posterior.mean, prior)


def _index(
    problem: Problem,
    normal: NormalEquations,
    output: int,
    search: Search,
    chosen: Chosen,
    unit: float,
) -> Array | None:
    """The direction in which an output bends most, if it bends in several inputs together."""
    groups = [normal.dictionary.groups[group] for group in chosen]
    crossing = sum(len(group.variances) for group in groups if len(group.inputs) > 1)
    if crossing < LEAST_CROSS_TERMS or any(problem.circles):
        return None
    terms, rows = normal.terms(output, search, chosen, unit), normal.rows
    function = normal.dictionary.field([terms.factors], [terms.start])
    sd, sample = rows.z.std(axis=0), thin(rows.z, at_most=SAMPLE // 4)
    gradients = jacobians(function, sample, sd)[:, 0] * sd[0]
    start = np.linalg.eigh(np.cov(gradients.T))[1][:, -1]
    z, fitted, residuals, weights = (
        thin(each, at_most=INDEX_ROWS)
        for each in (rows.z, rows.fitted, rows.residuals, rows.weights)
    )
    target = fitted[:, output] + residuals[:, output]
    standard = (z - z.mean(axis=0)) / sd
    direction = refine_index(standard, target, weights / rows.variances[output], start) / sd
    return direction if np.isfinite(direction).all() and np.count_nonzero(direction) > 1 else None


def _varying_scales(dictionary: Dictionary, rows: Regression, level: float) -> list[Terms]:
    """log σ of each coordinate, from monomials and the broadest processes."""
    broad = [group for group in dictionary.groups if len(group.variances) <= BROAD_TERMS]
    centre = np.average(rows.fitted, axis=0, weights=rows.weights)
    sparser = (group._replace(log_odds=group.log_odds + DIFFUSION_LOG_ODDS) for group in broad)
    dictionary = replace(dictionary, groups=tuple(sparser))
    normal = NormalEquations.of(dictionary, rows._replace(fitted=rows.fitted - centre))
    found = []
    for j, mean in enumerate(centre):
        search = normal.search(j, DIFFUSION_UNIT, {0})
        terms = normal.terms(j, search, search.best(), DIFFUSION_UNIT)
        terms.start[0] += mean
        terms.prior.base[0, 0] = level
        found.append(terms)
    return found
