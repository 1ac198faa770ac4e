"""Means of many points of a linear process, drawn without the points themselves.

The state moves from the end of one block to that of the next in one exact step. Given both ends,
the block's mean is Gaussian. Given that too, so are its points, so both views show one path.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from driftlab.simulation.exact import linear_stepper, linear_transition
from driftlab.simulation.model import Model
from driftlab.support.arrays import Array

LEAST_POINTS = 8  # in a block: fewer are as quick one by one
MOST_ENTRIES = 2**22  # of the matrices for all the points of a block
WORST_CONDITION = 1e3  # of σ. Where a direction has no noise, a mean all but follows from the ends


def has_direct_means(model: Model, q: int) -> bool:
    if model.simulator != "ornstein_uhlenbeck" or model.transform or model.burn_in:
        return False
    sigma = model.constant_diffusion()
    is_noisy = np.linalg.cond(sigma @ sigma.T) < WORST_CONDITION**2
    return bool(is_noisy) and LEAST_POINTS <= q <= MOST_ENTRIES / model.dimension**2


class BlockLaw:
    """Of a block's summary, which lists its last point and its mean, given the point before it."""

    def __init__(self, model: Model, dt: float, q: int) -> None:
        shift, flow, spread = linear_transition(model, dt)
        d = model.dimension
        first = np.zeros((q + 1, d, d))
        first[0] = np.eye(d)
        self.flow, self.powers = flow, _carried(flow, first)
        sums = self.powers.cumsum(axis=0)
        # What each step's shock adds to the summary: shape (q, 2d, d).
        loadings = np.hstack([self.powers[:q], sums[:q] / q])[::-1]
        self.constant = loadings.sum(axis=0) @ shift
        self.by_start = np.vstack([self.powers[q], flow @ sums[q - 1] / q])
        self.with_shocks = loadings @ (spread @ spread.T)  # the summary's covariance with each
        self.covariance = np.tensordot(self.with_shocks, loadings, axes=([0, 2], [0, 2]))

    def gains(self) -> Array:
        """The regression of each point on the summary, with shape (q, d, 2d)."""
        with_points = _carried(self.flow, self.with_shocks.transpose(0, 2, 1))
        return with_points @ np.linalg.inv(self.covariance)


class MeansStepper:
    """Gives means of q points, or else whole blocks of single points. Use it for only one."""

    def __init__(
        self, model: Model, start: Array, rngs: Sequence[Generator], dt: float, q: int
    ) -> None:
        self.q, self.law = q, BlockLaw(model, dt, q)
        for_means, for_points = zip(*(rng.spawn(1)[0].spawn(2) for rng in rngs))
        self.rngs = for_means
        self.last, self.ends = start, linear_stepper(model, start, rngs, q * dt)
        self.last_free, self.free = start, linear_stepper(model, start, for_points, dt)

    def fill(self, out: Array, averaged: int) -> None:
        if averaged == self.q:
            self._fill_means(out)
        else:
            assert averaged == 1
            self._fill_points(out)

    def _fill_means(self, out: Array) -> Array:
        """Returns the states between the blocks, from the one before the first."""
        law, (paths, n, d) = self.law, out.shape
        ends = np.empty(out.shape)
        self.ends.fill(ends, 1)
        states = np.concatenate([self.last[:, None], ends], axis=1)
        self.last = states[:, -1]

        by_end = np.linalg.solve(law.covariance[:d, :d], law.covariance[:d, d:]).T
        by_start = law.by_start[d:] - by_end @ law.by_start[:d]
        constant = law.constant[d:] - by_end @ law.constant[:d]
        root = np.linalg.cholesky(law.covariance[d:, d:] - by_end @ law.covariance[:d, d:])
        for path, rng in zip(range(paths), self.rngs):
            terms = np.hstack([states[path, :-1], states[path, 1:], rng.standard_normal((n, d))])
            out[path] = terms @ np.hstack([by_start, by_end, root]).T + constant
        return states

    def _fill_points(self, out: Array) -> None:
        """An independent path, corrected in each block by regression on what it should have."""
        paths, n, d = out.shape
        means = np.empty((paths, n // self.q, d))
        states = self._fill_means(means)
        self.free.fill(out, 1)
        blocks = out.reshape(paths, -1, self.q, d)
        free_states = np.concatenate([self.last_free[:, None], blocks[:, :, -1]], axis=1)
        self.last_free = free_states[:, -1]

        gaps, gains = states - free_states, self.law.gains()
        by_start = self.law.powers[1:] - gains @ self.law.by_start
        wanted = np.concatenate([gaps[:, :-1], gaps[:, 1:], means - blocks.mean(axis=2)], axis=2)
        blocks += np.tensordot(wanted, np.concatenate([by_start, gains], axis=2), axes=(2, 2))


def _carried(flow: Array, inputs: Array) -> Array:
    """The terms of s[t] = flow·s[t − 1] + inputs[t], by doubling the span that each one sums."""
    sums, span = inputs.copy(), 1
    while span < len(sums):
        sums[span:] += flow @ sums[:-span]
        flow, span = flow @ flow, 2 * span
    return sums
