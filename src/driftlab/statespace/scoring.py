"""Fisher scoring: filter, average over the priors, step, and again."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from driftlab.statespace.averaging import Averager, Posterior
from driftlab.statespace.fields import Splines
from driftlab.statespace.filtering import Filter, Pass
from driftlab.statespace.priors import Prior
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

MAX_PASSES = 50
MAX_HALVINGS = 8
SLOWEST_PACE = 0.25
LARGEST_LOG_SIGMA_STEP = 1.0


@dataclass(frozen=True)
class Solution:
    splines: Splines
    theta: Array
    posteriors: list[Posterior]
    last: Pass
    iterations: int
    converged: bool


def maximise(
    run: Filter,
    splines: Splines,
    theta: Array,
    priors: Sequence[Prior],
    least_noise: Array,
    nodes: int,
    tolerance: float,
) -> Solution:
    """Stop when the squared length of a step, in standard errors, is below `tolerance`."""
    average = Averager(priors, splines.fields, least_noise)
    current, previous = run(splines, theta, nodes), np.zeros(len(theta))
    if not np.isfinite(current.log_likelihood):
        raise InputError("the filter cannot follow this data: it is not like a diffusion")
    diffusion = slice(splines.fields[splines.dimension].start, -splines.dimension)
    pace, lengths, passes = 1.0, [np.inf] * 2, 0
    for iteration in count(1):
        step = average(theta, current.score, current.information) - theta
        length = step @ current.information @ step
        if length < tolerance * max(1, iteration / 4):
            return Solution(splines, theta + step, average.posteriors, current, iteration, True)

        informed = current.information.diagonal()[diffusion] > 1
        if iteration > 4 and length > lengths[-2]:
            pace = max(pace / 2, SLOWEST_PACE)  # it circles, as under a model that does not fit
        lengths.append(length)
        share = pace / np.abs(step[diffusion][informed] / LARGEST_LOG_SIGMA_STEP).max(initial=1)
        if step @ current.information @ previous < -length:
            share /= 2  # it swings to and fro
        for _ in range(MAX_HALVINGS):
            trial, passes = run(splines, theta + share * step, nodes), passes + 1
            # A mixture of priors has no one objective, so ask only that the quadratic held.
            promised = share * current.score @ step - share**2 * length / 2
            slack = 1 + 2 * share * np.sqrt(length) + 0.4 * share * length
            if trial.log_likelihood - current.log_likelihood > promised - slack:
                break
            share /= 2
        else:
            break
        current, previous = trial, share * step
        theta = theta + previous
        if passes > MAX_PASSES:
            break
    return Solution(splines, theta, average.posteriors, current, iteration, False)
