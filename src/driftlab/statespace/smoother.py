"""The state given all the values: a backward pass over the Gaussian filter's history.

It carries the score and the information that the later values have about the state. That equals
Rauch, Tung and Striebel's smoother, but inverts no covariance, and so allows values without noise.
docs/paths.md has the equations.
"""

from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, Self

import numpy as np

from driftlab.statespace.filter.packed import History
from driftlab.statespace.gaussian import GaussianFilter
from driftlab.statespace.model import StateSpaceModel
from driftlab.support.arrays import Array
from driftlab.support.compiled import specialise
from driftlab.support.errors import InputError

KERNELS = Path(__file__).with_name("smoother_kernels.py")
STRETCH_VALUES = 2**17  # of each array of matrices that is worked on at a time
LARGEST_HISTORY = 2**26  # values × (entries of the state)², which take up to 4 GB
RIDGE = 1e-9  # of an information's diagonal: the last value of a track says nothing of a velocity


class Smoothed(NamedTuple):
    """A row for each value. With an exposure, a position is the mean over it."""

    means: Array  # (n, order·d)
    variances: Array  # (n, order·d)
    outlier_scores: Array  # (n,): χ² of an error in this value alone
    jump_scores: Array  # (n,): χ² of a shift of the state just before this value


@dataclass(frozen=True)
class Views:
    """Linear maps from the filter's whole state."""

    seen: Array  # (d, n): what is measured
    shown: Array  # (order·d, n): the same without the noise, and then the velocities
    shifted: Array  # (order·d, n): what a jump of each position or velocity moves

    @classmethod
    def of(cls, layout: ModuleType) -> Self:
        def entries(start: int) -> Array:
            return np.eye(layout.D, layout.N, start)

        shown, shifted = np.eye(layout.MOVING, layout.N), np.eye(layout.MOVING, layout.N)
        if layout.EXPOSURE:
            shown[: layout.D] = entries(layout.EXPOSURE)
            shifted[: layout.D] += entries(layout.EXPOSURE)
        if layout.CENTRE:
            shown[: layout.D] += entries(layout.CENTRE)
        seen = shown[: layout.D] + (entries(layout.MEMORY) if layout.MEMORY else 0)
        return cls(seen, shown, shifted)


def smooth(run: GaussianFilter, model: StateSpaceModel) -> tuple[Smoothed, History]:
    layout, n = run.layout(model), len(run.blocks.values)
    size = layout.N
    if n > (most := LARGEST_HISTORY // size**2):
        raise InputError(f"y: this fit follows up to {most:,} values at a time, not {n:,}")
    history, views = run.history(model), Views.of(layout)
    blurs = run.blocks.blurs if model.order == 1 else np.zeros(n)  # order 2 has it in the state
    score, information = np.zeros((size, 1)), np.zeros((size, size))
    stretch, parts = STRETCH_VALUES // size**2, []
    for first in reversed(range(0, n, stretch)):
        some = slice(first, first + stretch)
        past = History(*(part[some] for part in history))
        part, score, information = _back_through(past, blurs[some], views, score, information)
        parts.append(part)
    return Smoothed(*map(np.concatenate, zip(*reversed(parts)))), history


def _back_through(
    past: History, blurs: Array, views: Views, last_score: Array, last_information: Array
) -> tuple[Smoothed, Array, Array]:
    """One stretch, from the score and the information at its end to those before its start."""
    seen, shown, d = views.seen, views.shown, len(views.seen)
    gains, transitions, pulls = past.gains, past.transitions, past.pulls[..., None]
    rest = np.eye(seen.shape[1]) - gains @ seen
    own_score, own_information = seen.T @ pulls, seen.T @ past.precisions @ seen

    # Row k has what the values from k on say about the state at the value before k.
    scores = np.concatenate([_turned(transitions) @ own_score, last_score[None]])
    informations = np.concatenate([_sandwich(transitions, own_information), last_information[None]])
    specialise(KERNELS).accumulate_backwards(rest @ transitions, scores[..., 0], informations)
    score, information = scores[1:], informations[1:]

    # A mean over an exposure is the state plus an error of this negative covariance.
    blur = -blurs[:, None, None] * past.diffusions
    cross = past.covariances @ shown.T
    cross[..., :d] -= gains @ blur
    covariances = shown @ cross
    covariances[:, :d] -= _turned(shown @ gains @ blur)
    covariances[:, :d, :d] += blur - _sandwich(blur, past.precisions)
    means = shown @ past.means[..., None] + _turned(cross) @ score
    means[:, :d] += blur @ pulls
    variances = np.diagonal(covariances - _sandwich(cross, information), axis1=1, axis2=2)

    outlier_scores = _chi_square(
        pulls - _turned(gains) @ score, past.precisions + _sandwich(gains, information)
    )
    jump_scores = _chi_square(
        views.shifted @ (own_score + _turned(rest) @ score),
        _sandwich(views.shifted.T, own_information + _sandwich(rest, information)),
    )
    smoothed = Smoothed(means[..., 0], variances.clip(0), outlier_scores, jump_scores)
    return smoothed, scores[0], informations[0]


def _turned(a: Array) -> Array:
    return a.swapaxes(-1, -2)


def _sandwich(a: Array, middle: Array) -> Array:
    """a′ middle a."""
    return _turned(a) @ middle @ a


def _chi_square(scores: Array, information: Array) -> Array:
    identity = np.eye(scores.shape[1])
    regular = information * (1 + RIDGE * identity) + np.finfo(float).tiny ** 0.5 * identity
    return (scores * np.linalg.solve(regular, scores)).sum(axis=(1, 2))
