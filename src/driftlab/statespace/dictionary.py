"""The groups of terms from which a field of three or more inputs is built.

A group is one monomial, or the leading terms of a Gaussian process in a few inputs or in one index.
Lengths are in standard deviations.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from driftlab.models.features import MAX_FACTORS, ONE, Curve, FeatureField
from driftlab.models.splines import Axis, SplineField
from driftlab.statespace.priors import Frame
from driftlab.support.arrays import Array

INTERVALS = 48  # of each curve: two to the shortest length
MARGIN = 0.3  # of a curve beyond the data
DEGREE = 3
# By the number of inputs of a process: its lengths, and the most terms that it may have.
LENGTHS = {1: (2.0, 1.0, 0.5, 0.25, 0.125), 2: (2.0, 1.0, 0.6), 3: (2.0, 1.2), 4: (2.0, 1.4)}
MOST_TERMS = {1: 44, 2: 64, 3: 80, 4: 96}
ALL_SUBSETS = 4  # with more inputs than this, a process has at most two, and fewer lengths
KEPT_VARIANCE = 0.998  # of a process, by the terms that stand for it
LINEAR_ODDS = 0.5  # that an output depends linearly on a given input
KIND_ODDS = 0.4  # that it has any one monomial of a given degree, or process of a given size


class Group(NamedTuple):
    factors: Array  # (terms, MAX_FACTORS)
    variances: Array  # of the terms' coefficients, adding up to 1
    log_odds: float  # before the data
    inputs: tuple[int, ...]
    degree: int | None  # None for a process


@dataclass(frozen=True)
class Functions:
    """A curve, and where its orthonormal polynomials and eigenfunctions are among all functions."""

    curve: Curve
    powers: dict[int, list[int]]  # by degree; on a circle each has a cosine and a sine
    waves: dict[float, tuple[Array, Array]]  # by length: their indices and their variances

    @classmethod
    def along(
        cls, direction: Array, states: Array, period: float | None, first: int
    ) -> "Functions":
        index = states @ direction
        margin = MARGIN * index.std()
        axis = Axis(index.min() - margin, index.max() + margin, INTERVALS, "linear")
        if period:
            axis = Axis(0, period, INTERVALS, "periodic")
        frame = Frame(SplineField.zero((axis,), 1), index[:, None], np.zeros(1))
        degrees, columns = zip(*frame.powers(0, DEGREE, reach=math.inf))
        blocks = [frame.orthonormal(np.column_stack(columns))[:, 1:]]
        powers: dict[int, list[int]] = {}
        for position, degree in enumerate(degrees[1:]):
            powers.setdefault(degree, []).append(first + position)
        waves = {}
        for length in sorted({length for lengths in LENGTHS.values() for length in lengths}):
            factor = frame.gaussian_process(length, [0])
            _, sizes, turn = np.linalg.svd(np.sqrt(frame.mass)[:, None] * factor, False)
            kept = _leading(sizes**2, MOST_TERMS[1])
            start = first + sum(block.shape[1] for block in blocks)
            waves[length] = (start + np.arange(len(kept)), sizes[kept] ** 2)
            blocks.append(factor @ turn[kept].T / sizes[kept])
        return cls(Curve(direction, axis, np.hstack(blocks).T.copy()), powers, waves)


@dataclass(frozen=True)
class Dictionary:
    """The first group is the constant."""

    curves: tuple[Curve, ...]
    groups: tuple[Group, ...]

    @classmethod
    def of(cls, states: Array, periods: Sequence[float | None]) -> "Dictionary":
        inputs: list[Functions] = []
        for direction, period in zip(np.eye(states.shape[1]), periods):
            first = 1 + sum(len(each.curve.functions) for each in inputs)
            inputs.append(Functions.along(direction, states, period, first))
        constant = Group(_padded([[ONE]]), np.ones(1), 0.0, (), 0)
        groups = (constant, *_monomials(inputs), *_processes(inputs))
        return cls(tuple(each.curve for each in inputs), groups)

    def with_index(self, direction: Array, states: Array, log_odds: float) -> "Dictionary":
        """With further processes, in the index direction·z."""
        first = 1 + sum(len(curve.functions) for curve in self.curves)
        along = Functions.along(direction, states, None, first)
        inputs = tuple(np.flatnonzero(direction).tolist())
        groups = [_process([along], length, log_odds, inputs) for length in LENGTHS[1]]
        return Dictionary((*self.curves, along.curve), (*self.groups, *groups))

    @property
    def factors(self) -> Array:
        return np.vstack([group.factors for group in self.groups])

    def columns(self, z: Array, factors: Array, weights: Array) -> Array:
        """These terms at each state, times its weight: shape (terms, n), in single precision."""
        values = [np.ones((1, len(z))), *(curve(z) for curve in self.curves)]
        functions = np.vstack(values, dtype=np.float32)
        weighted = functions * weights.astype(np.float32)
        columns = np.empty((len(factors), len(z)), np.float32)
        # A term at a time stays in the processor's cache.
        for column, (first, second, *further) in zip(columns, factors.tolist()):
            np.multiply(weighted[first], functions[second], out=column)
            for factor in further:
                if factor != ONE:
                    column *= functions[factor]
        return columns

    def field(self, factors: Sequence[Array], coefficients: Sequence[Array]) -> FeatureField:
        """From the terms of each output."""
        owners = np.repeat(np.arange(len(factors)), [len(each) for each in factors])
        whole = FeatureField(self.curves, np.vstack(factors), owners, np.concatenate(coefficients))
        return whole.without_unused()


def _monomials(inputs: list[Functions]) -> Iterator[Group]:
    for degree in range(1, DEGREE + 1):
        choices = list(combinations_with_replacement(range(len(inputs)), degree))
        odds = LINEAR_ODDS if degree == 1 else KIND_ODDS / len(choices)
        for choice in choices:
            used = tuple(sorted(set(choice)))
            terms = list(product(*(inputs[j].powers[choice.count(j)] for j in used)))
            variances = np.full(len(terms), 1 / len(terms))
            yield Group(_padded(terms), variances, math.log(odds), used, degree)


def _processes(inputs: list[Functions]) -> Iterator[Group]:
    few = len(inputs) <= ALL_SUBSETS
    for size in range(1, len(inputs) + 1 if few else 3):
        subsets = list(combinations(range(len(inputs)), size))
        lengths = LENGTHS[size] if few or size == 1 else LENGTHS[size][1:2]
        log_odds = math.log(KIND_ODDS / len(subsets) / len(lengths))
        for subset, length in product(subsets, lengths):
            yield _process([inputs[j] for j in subset], length, log_odds, subset)


def _process(
    inputs: list[Functions], length: float, log_odds: float, used: tuple[int, ...]
) -> Group:
    """A product of kernels has the products of their eigenfunctions, and of their eigenvalues."""
    indices, variances = zip(*(each.waves[length] for each in inputs))
    factors = np.stack(np.meshgrid(*indices), axis=-1).reshape(-1, len(inputs))
    products = np.prod(np.meshgrid(*variances), axis=0).ravel()
    kept = _leading(products, MOST_TERMS[len(inputs)])
    return Group(
        _padded(factors[kept]), products[kept] / products[kept].sum(), log_odds, used, None
    )


def _leading(variances: Array, most: int) -> Array:
    order = np.argsort(-variances, kind="stable")
    enough = np.cumsum(variances[order]).searchsorted(KEPT_VARIANCE * variances.sum())
    return order[: min(enough + 1, most)]


def _padded(factors: Sequence[Sequence[int]] | Array) -> Array:
    given = np.array(factors)
    return np.pad(given, [(0, 0), (0, MAX_FACTORS - given.shape[1])], constant_values=ONE)
