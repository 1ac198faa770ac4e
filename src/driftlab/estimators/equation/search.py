"""Which terms belong, given a quadratic log-likelihood.

Each term is in or out by its own prior odds. Those that are in have Zellner's g-prior, which is
the same in any units. With k terms that explain a χ² of Q, the log evidence is exactly
Q·g/(1 + g)/2 − k·log(1 + g)/2.
"""

import math
from typing import NamedTuple

import numpy as np

from driftlab.support.arrays import Array

G = 100.0  # a coefficient that matters is about ten of its standard errors
# The odds of all the terms of all components add up to this, so a larger library has no more false
# terms than a small one. benchmarks/term_prior.py compares values.
TOTAL_ODDS = 2.0
WINDOW = 3.0  # in log probability below the best set: the neighbours of sets within it are scored
MAX_EXPANDED, AT_A_TIME = 60, 4  # sets whose neighbours are scored

Subset = frozenset[int]


class Quadratic(NamedTuple):
    """The log-likelihood pull′θ − θ′·information·θ/2. θ lists one component after another."""

    information: Array
    pull: Array


class Choice(NamedTuple):
    """For one component."""

    chosen: list[int]  # the most probable set of terms
    probabilities: Array  # of each term, over all the sets that were scored


def choose(
    quadratic: Quadratic, loadings: Array, weights: Array, total_odds: float = TOTAL_ODDS
) -> list[Choice]:
    """Each component in turn, given first all the terms of the others, and then those chosen.

    A column of `loadings` is a term, in the coordinates of one component's θ.
    """
    size = len(loadings)
    d = len(quadratic.pull) // size
    log_odds = np.log(total_odds / d * weights / weights.sum())
    axes = [np.eye(size)] * d
    for _ in range(min(d, 2)):
        choices = []
        for j in range(d):
            own = _of_component(quadratic, axes, j)
            root = np.linalg.cholesky(own.information)
            search = Search(root.T @ loadings, np.linalg.solve(root, own.pull), log_odds)
            choices.append(search.run())
            axes[j] = np.linalg.qr(loadings[:, choices[-1].chosen])[0]
    return choices


def side_by_side(axes: list[Array]) -> Array:
    """The block diagonal matrix that takes each component's coefficients to θ."""
    size, stops = len(axes[0]), np.cumsum([each.shape[1] for each in axes])
    joined = np.zeros((size * len(axes), stops[-1]))
    for j, (each, stop) in enumerate(zip(axes, stops)):
        joined[j * size : (j + 1) * size, stop - each.shape[1] : stop] = each
    return joined


def _of_component(quadratic: Quadratic, axes: list[Array], j: int) -> Quadratic:
    """With the others integrated out, each along its axes."""
    information, pull = quadratic
    own = slice(j * len(axes[j]), (j + 1) * len(axes[j]))
    others = side_by_side([each[:, :0] if k == j else each for k, each in enumerate(axes)])
    across = information[own] @ others
    shared = np.linalg.solve(others.T @ information @ others, across.T).T
    return Quadratic(
        information[own, own] - shared @ across.T, pull[own] - shared @ (pull @ others)
    )


class Search:
    """Among sets of the columns of `design`, for a `target` whose errors are standard normal."""

    def __init__(self, design: Array, target: Array, log_odds: Array) -> None:
        self.design, self.target = design / np.linalg.norm(design, axis=0), target
        self.prices = math.log1p(G) / 2 - log_odds
        self.scores: dict[Subset, float] = {}  # log probabilities, but for a constant
        self.grown: set[Subset] = set()

    def run(self) -> Choice:
        everything = frozenset(range(len(self.prices)))
        self._grow(frozenset())
        self._eliminate(everything)
        self._explore()
        # A term is only as sure as the best account without it is poor.
        for term in sorted(self._best()):
            self._eliminate(everything - {term})
        self._explore()
        return self._choice()

    def _best(self) -> Subset:
        return max(self.scores, key=self.scores.__getitem__)

    def _explore(self) -> None:
        """From the best sets so far, score all that add, drop or swap one term."""
        expanded: set[Subset] = set()
        while len(expanded) < MAX_EXPANDED:
            least = max(self.scores.values()) - WINDOW
            good = {subset for subset, score in self.scores.items() if score > least} - expanded
            if not good:
                break
            for subset in sorted(good, key=self.scores.__getitem__, reverse=True)[:AT_A_TIME]:
                expanded.add(subset)
                for start in (subset, *(subset - {term} for term in subset)):
                    self._grow(start)

    def _grow(self, subset: Subset) -> None:
        """Score a set, and each that has one term more."""
        if subset in self.grown:
            return
        self.grown.add(subset)
        inside = sorted(subset)
        beyond = np.linalg.qr(self.design[:, inside], mode="complete")[0][:, len(inside) :]
        residual, columns = self.target @ beyond, beyond.T @ self.design
        gains = (residual @ columns) ** 2 / (columns**2).sum(axis=0).clip(np.finfo(float).tiny)
        score = self.scores[subset] = self._score(inside, residual @ residual)
        for term, more in enumerate((score + gains * G / (1 + G) / 2 - self.prices).tolist()):
            if term not in subset:
                self.scores.setdefault(subset | {term}, more)

    def _eliminate(self, start: Subset) -> None:
        """Drop the weakest term again and again, which finds terms that matter only together."""
        inside, least = sorted(start), max(self.scores.values()) - WINDOW
        while inside:
            axes, triangle = np.linalg.qr(self.design[:, inside])
            explained = self.target @ axes
            residual = self.target - axes @ explained
            self.scores[frozenset(inside)] = self._score(inside, residual @ residual)
            if self._score([], residual @ residual) < least:
                return  # fewer terms explain still less
            inverse = np.linalg.inv(triangle)
            losses = (inverse @ explained) ** 2 / (inverse**2).sum(axis=1)
            del inside[np.argmin(losses * G / (1 + G) / 2 - self.prices[inside])]

    def _score(self, inside: list[int], unexplained: float) -> float:
        return float(-unexplained * G / (1 + G) / 2 - self.prices[inside].sum())

    def _choice(self) -> Choice:
        best = self._best()
        weights = np.exp(np.array(list(self.scores.values())) - self.scores[best])
        terms = np.array([term for subset in self.scores for term in subset])
        of_terms = np.repeat(weights, list(map(len, self.scores)))
        probabilities = np.bincount(terms, of_terms, len(self.prices)) / weights.sum()
        return Choice(sorted(best), probabilities.clip(0, 1))
