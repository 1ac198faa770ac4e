"""Choosing groups of terms by their evidence, under a quadratic log-likelihood η′θ − θ′Hθ/2.

A group's coefficients are independent and normal, with its variances times an unknown amplitude².
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from driftlab.statespace.dictionary import Group
from driftlab.statespace.priors import AMPLITUDES, TYPICAL_BEND, log_amplitude_weights
from driftlab.support.arrays import Array

SHORTLIST = 4  # groups whose rough evidence is checked exactly, at each step
MAX_GROUPS = 24  # of one output
LOG_WEIGHTS = log_amplitude_weights(TYPICAL_BEND)


class Verdict(NamedTuple):
    """On one group, given some others."""

    log_odds: float  # that it belongs
    amplitude: float  # the most probable
    price: float  # the log odds, less the log evidence at that amplitude


Chosen = dict[int, Verdict]  # by the group's position


class Gaussian(NamedTuple):
    """The posterior of the chosen groups' coefficients."""

    columns: Array
    prior_sd: Array
    mean: Array
    covariance: Array
    log_evidence: float


@dataclass(frozen=True, eq=False)
class Search:
    """For one output, in units in which an amplitude of 1 is large."""

    groups: Sequence[Group]
    gram: Array  # over all the groups' terms in order. It is large, and all outputs share it
    scale: float  # H = scale × gram
    pull: Array  # η
    required: Collection[int]

    @cached_property
    def _bounds(self) -> Array:
        return np.cumsum([0, *(len(group.variances) for group in self.groups)])

    @cached_property
    def _variances(self) -> Array:
        return np.concatenate([group.variances for group in self.groups])

    def best(self) -> Chosen:
        """A flexible group, taken first, can keep out the monomials that would do better."""
        everything = np.ones(len(self.groups), dtype=bool)
        monomials = np.array([group.degree is not None for group in self.groups])
        start = {group: Verdict(0.0, 1.0, 0.0) for group in self.required}
        plain_first = self._grow(self._grow(start, monomials), everything)
        return max(plain_first, self._grow(start, everything), key=self.log_evidence)

    def log_evidence(self, chosen: Chosen) -> float:
        return self.posterior(chosen).log_evidence + sum(each.price for each in chosen.values())

    def posterior(self, chosen: Chosen) -> Gaussian:
        spans = [np.arange(*self._bounds[group : group + 2]) for group in sorted(chosen)]
        columns = np.concatenate([np.empty(0, dtype=int), *spans])
        amplitudes = [chosen[group].amplitude for group in sorted(chosen)]
        sd = np.sqrt(self._variances[columns]) * np.repeat(amplitudes, list(map(len, spans)))
        information = self.scale * self.gram[np.ix_(columns, columns)]
        precision = np.eye(len(sd)) + sd[:, None] * information * sd
        covariance = sd[:, None] * np.linalg.inv(precision) * sd
        mean = covariance @ self.pull[columns]
        log_evidence = (mean @ self.pull[columns] - np.linalg.slogdet(precision)[1]) / 2
        return Gaussian(columns, sd, mean, covariance, float(log_evidence))

    def left_out_precision(self, chosen: Chosen) -> float:
        """The expected θ′Hθ of the groups that were not chosen, each by its probability."""
        log_joint, sizes = self._rough_evidence(self.posterior(chosen))
        weights = np.exp(log_joint.clip(max=0))
        weights /= 1 + weights.sum(axis=1, keepdims=True)
        weights[list(chosen)] = 0
        return float(np.sum(weights * sizes))

    def _grow(self, chosen: Chosen, allowed: Array) -> Chosen:
        chosen = self._review(dict(chosen))
        for _ in range(2 * MAX_GROUPS):  # a review may drop what was added
            given = self.posterior(chosen)
            rough = np.logaddexp.reduce(self._rough_evidence(given)[0], axis=1)
            rough[~allowed] = rough[list(chosen)] = -np.inf
            shortlist = [g for g in np.argsort(-rough)[:SHORTLIST].tolist() if rough[g] > -np.inf]
            verdicts = {group: self._judge(group, given) for group in shortlist}
            best = max(verdicts, key=verdicts.__getitem__, default=None)
            if best is None or verdicts[best].log_odds < 0 or len(chosen) >= MAX_GROUPS:
                break
            chosen = self._review(chosen | {best: verdicts[best]})
        return chosen

    def _review(self, chosen: Chosen) -> Chosen:
        """Judge each group again given the others, and drop those that are no longer needed."""
        for group in list(chosen):
            del chosen[group]
            verdict = self._judge(group, self.posterior(chosen))
            if verdict.log_odds > 0 or group in self.required:
                chosen[group] = verdict
        return chosen

    def _judge(self, group: int, given: Gaussian) -> Verdict:
        own = slice(*self._bounds[group : group + 2])
        sd, across = np.sqrt(self._variances[own]), self.scale * self.gram[own, given.columns]
        information = self.scale * self.gram[own, own] - across @ given.covariance @ across.T
        strengths, axes = np.linalg.eigh(sd[:, None] * information * sd)
        along = (sd * (self.pull[own] - across @ given.mean)) @ axes
        evidence = _log_evidence(strengths.clip(0), along**2).sum(axis=0)
        log_joint = evidence + LOG_WEIGHTS + self.groups[group].log_odds
        log_odds, best = float(np.logaddexp.reduce(log_joint)), log_joint.argmax()
        return Verdict(log_odds, float(AMPLITUDES[best]), log_odds - float(evidence[best]))

    def _rough_evidence(self, given: Gaussian) -> tuple[Array, Array]:
        """The log odds and the expected θ′Hθ of each group at each amplitude.

        A group's terms are taken as orthogonal, which they are where the inputs are independent.
        """
        across = self.scale * self.gram[given.columns].T
        explained = np.sum(across @ given.covariance * across, axis=1)
        diagonal = self.scale * self.gram.diagonal() - explained
        strengths = self._variances * diagonal.clip(0)
        squares = self._variances * (self.pull - across @ given.mean) ** 2
        gains = np.outer(strengths, AMPLITUDES**2)
        sizes = gains / (1 + gains) * (1 + np.outer(squares, AMPLITUDES**2) / (1 + gains))
        evidence, sizes = (
            np.add.reduceat(each, self._bounds[:-1])
            for each in (_log_evidence(strengths, squares), sizes)
        )
        log_odds = np.array([group.log_odds for group in self.groups])
        return evidence + LOG_WEIGHTS + log_odds[:, None], sizes


def _log_evidence(strengths: Array, squared_pulls: Array) -> Array:
    """Of independent coefficients with prior variance amplitude²: shape (terms, amplitudes)."""
    gains = np.outer(strengths, AMPLITUDES**2)
    return (np.outer(squared_pulls, AMPLITUDES**2) / (1 + gains) - np.log1p(gains)) / 2
