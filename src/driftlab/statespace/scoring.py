"""Fisher scoring: filter, average over the priors, step, and again."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from driftlab.statespace.averaging import Averager, Posterior
from driftlab.statespace.model import Likelihood, Pass, StateSpaceModel
from driftlab.statespace.priors import Priors
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError
from driftlab.support.progress import advance, working

MAX_PASSES = 50  # a model that suits the data takes 3 to 25
MAX_HALVINGS = 8
LEAST_GAIN = 10.0  # in log-likelihood, for a step that fell short of its promise to be taken
LOSS_PER_PARAMETER = 0.25  # a prior holds at most half of them, each at a cost of 0.5
TO_AND_FRO = 3  # crossings of zero by a noise
CREEPING_STEPS = 4
CREEP = 0.1  # in log-likelihood for each parameter; the posterior itself spans 0.5
LOST = "the filter cannot follow this data: it is not like a diffusion"
SLOWEST_PACE = 0.25
LARGEST_LOG_STEP = 1.0  # of σ, or of the noise's rate: the quadratic holds no further
FRINGE = 0.02  # of the information of the best known coefficient


class LostError(InputError):
    """The filter gives no finite likelihood at the start."""


@dataclass(frozen=True)
class Solution:
    model: StateSpaceModel
    priors: Priors
    posteriors: list[Posterior]  # one for each mixture
    prior_covariance: Array  # of the Gaussian that stands in for all the priors
    last: Pass  # before the last, short step
    log_likelihood: float  # after it
    iterations: int
    converged: bool
    stalled: bool = False  # it did not, but its last steps gained next to nothing

    @cached_property
    def covariance(self) -> Array:
        """Of all of θ, under the Gaussian prior. A parameter that rests on a bound has none."""
        prior = self.prior_covariance
        covariance = np.linalg.solve(np.eye(len(prior)) + prior @ self.last.information, prior)
        return (covariance + covariance.T) / 2

    @property
    def freedom(self) -> float:
        """The effective number of parameters: each counts by how far the data determines it."""
        return float(np.sum(self.covariance * self.last.information))


@working("Improving the fit, round")
def maximise(
    likelihood: Likelihood,
    model: StateSpaceModel,
    priors: Priors,
    tolerance: float,
    max_passes: int = MAX_PASSES,
) -> Solution:
    """Stop when the squared length of a step, in standard errors, is below `tolerance`."""
    average = Averager(priors)
    theta = model.theta.clip(priors.lowest, priors.highest)
    current, previous = likelihood(model.with_theta(theta)), np.zeros(len(theta))
    if not np.isfinite(current.log_likelihood):
        raise LostError(LOST)
    gain, stalled, heights = 0.0, False, []
    noise = np.arange(len(theta))[model.slices["noise"]]
    crossings = np.zeros(len(noise), int)
    pace, lengths, passes, converged = 1.0, [np.inf] * 2, 0, False
    for iteration in count(1):
        advance()
        try:
            step = average(theta, current.score, current.information) - theta
        except np.linalg.LinAlgError:
            if iteration == 1:
                raise LostError(LOST) from None
            break  # the fit has run wild
        length = step @ current.information @ step
        # Rounding can leave a wild model's information indefinite, and its length far below zero.
        if converged := bool(abs(length) < tolerance * max(1, iteration / 4)):
            theta = theta + step
            gain = current.score @ step - length / 2
            break
        heights.append(current.log_likelihood)
        stalled = _creeps(heights, len(theta))
        if stalled or passes >= max_passes:
            break

        if iteration > 4 and length > lengths[-2]:
            pace = max(pace / 2, SLOWEST_PACE)  # it circles, as under a model that does not fit
        lengths.append(length)
        informed = _informed_logarithms(model, current.information.diagonal())
        share = pace / np.abs(step[informed] / LARGEST_LOG_STEP).max(initial=1)
        if step @ current.information @ previous < -length:
            share /= 2  # it swings to and fro
        best, trials = _line_search(likelihood, model.with_theta(theta), current, share * step)
        passes += trials
        if best is None:
            # The score is approximate, and where the model is too, it can point past the summit.
            stalled = bool(length > 0)
            break
        current, previous = best
        crossings += theta[noise] * (theta + previous)[noise] < 0
        theta = theta + previous
        if (held := noise[crossings == TO_AND_FRO]).size:
            # Noise and blur meet at a kink, and the summit lies on it.
            crossings[crossings == TO_AND_FRO] += 1
            priors, theta[held], pace = priors.holding(held, 0.0), 0.0, 1.0
            average, current = Averager(priors), likelihood(model.with_theta(theta))
    model = model.with_theta(theta)
    posteriors, stand_in = average.posteriors, average.covariance
    height = float(current.log_likelihood + gain)
    return Solution(
        model, priors, posteriors, stand_in, current, height, iteration, converged, stalled
    )


def _creeps(heights: list[float], parameters: int) -> bool:
    """Whether the last few steps together changed the likelihood by less than matters."""
    recent = heights[-CREEPING_STEPS - 1 :]
    return len(heights) > 2 * CREEPING_STEPS and bool(np.ptp(recent) < CREEP * parameters)


def _line_search(
    likelihood: Likelihood, model: StateSpaceModel, current: Pass, step: Array
) -> tuple[tuple[Pass, Array] | None, int]:
    """The longest of the step, its half, … that goes as promised, or else the one that gains most.

    With it comes the number of passes that it took.
    """
    best, height = None, current.log_likelihood + LEAST_GAIN
    for trials in range(1, MAX_HALVINGS + 1):
        move = _short_of_kinks(model, model.theta, step.copy())
        trial = likelihood(model.with_theta(model.theta + move))
        if _quadratic_held(current, trial, move):
            return (trial, move), trials
        if trial.log_likelihood > height:
            best, height = (trial, move), trial.log_likelihood
        elif best:
            break
        step = step / 2
    return best, trials


def _informed_logarithms(model: StateSpaceModel, information: Array) -> Array:
    """Those of σ and of the noise's rate that the data sets. The others only follow their prior."""
    least = np.full(len(information), np.inf)
    least[model.slices["memory"]][model.dimension :] = 1
    diffusion = model.slices["diffusion"]
    least[diffusion] = 1
    if model.dynamics.size > 1:
        # Most coefficients of a tensor spline lie in corners that hold next to no data.
        least[diffusion] = max(FRINGE * information[diffusion].max(initial=0), 1)
    return information > least


def _short_of_kinks(model: StateSpaceModel, theta: Array, step: Array) -> Array:
    """A noise that rises from below zero stops there, since its slope then changes from σ² to 1.

    In one dimension σ² is about 1.
    """
    if model.dimension > 1:
        noise = model.slices["noise"]
        step[noise] = np.minimum(step[noise], np.where(theta[noise] < 0, -theta[noise], np.inf))
    return step


def _quadratic_held(before: Pass, after: Pass, step: Array) -> bool:
    """A mixture of priors has no one objective, so ask only that a step went as promised."""
    length = abs(step @ before.information @ step)
    promised = before.score @ step - length / 2
    # The score leaves out small terms, whose effect is random, and the information is rough.
    slack = 1 + 2 * np.sqrt(length) + 0.4 * np.sqrt(length) * max(np.sqrt(length), 1)
    slack = max(slack, promised / 2)  # a step that was cut short promises much for its length
    # The priors pull against the likelihood, but never by much. A wild step's promise is no excuse.
    least = max(promised - slack, -LEAST_GAIN - LOSS_PER_PARAMETER * len(step))
    return bool(after.log_likelihood - before.log_likelihood > least)
