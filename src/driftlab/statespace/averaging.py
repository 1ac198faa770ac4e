"""Averaging over priors by their evidence, under a quadratic log-likelihood η′θ − θ′Hθ/2."""

from dataclasses import dataclass

import numpy as np

from driftlab.statespace.priors import AMPLITUDES, TYPICAL_BEND, Prior, Priors
from driftlab.support.arrays import Array

FLAT = 1e5  # the prior variance that stands in for none, over that which the data alone would leave
RIDGE = 1e-9  # relative; keeps parameters that the data cannot tell apart from a singular matrix
ROUNDS = 3  # of finding which parameters rest on their bounds
LEAN_TO_LARGE, LEAN_TO_ROUGH = 4.5, 4  # factors on their weights, in bands alone
BAND_MARGIN = 1.04  # for what the filter and the quadratic approximation leave out


@dataclass(frozen=True)
class GaussianPosterior:
    """Of one output of a field, whose prior has no shapes."""

    prior: Prior
    mean: Array
    marginal: Array

    def unresolved_variance(self) -> float:
        return self.prior.left_out

    def covariance(self) -> Array:
        return BAND_MARGIN**2 * (self.marginal + self.marginal.T) / 2


class MixturePosterior:
    """Of one output of a field."""

    def __init__(self, prior: Prior, information: Array, pull: Array) -> None:
        # With the base integrated out, each shape is diagonal for all amplitudes at once.
        base = prior.base
        inner = np.eye(base.shape[1]) + base.T @ information @ base
        self.base_covariance = base @ np.linalg.solve(inner, base.T)
        self.base_mean = self.base_covariance @ pull
        self.lift = np.eye(len(base)) - self.base_covariance @ information
        information, pull = information @ self.lift, self.lift.T @ pull

        self.prior, self.axes, self.variances, self.means = prior, [], [], []
        self.log_evidence = np.empty(prior.log_weights.shape)
        squares = prior.amplitudes[:, None] ** 2
        for k, shape in enumerate(prior.shapes):
            strengths, rotation = np.linalg.eigh(shape.T @ information @ shape)
            axes = shape @ rotation
            along, gains = pull @ axes, squares * strengths.clip(0)
            variances = squares / (1 + gains)
            self.log_evidence[k] = (variances @ along**2 - np.log1p(gains).sum(axis=1)) / 2
            self.axes.append(axes)
            self.variances.append(variances)
            self.means.append(variances * along @ axes.T)
        self.weights = _normalised(prior.log_weights + self.log_evidence)
        self.bend = sum((w @ m for w, m in zip(self.weights, self.means)), np.zeros(len(base)))
        self.mean = self.base_mean + self.lift @ self.bend

    def _cautious_weights(self) -> Array:
        """Bands lean to large bends and to rough ones, which may be there without showing."""
        caution = np.log(np.minimum(AMPLITUDES / TYPICAL_BEND, LEAN_TO_LARGE))
        if self.prior.unresolved is not None:
            caution = caution + np.log(LEAN_TO_ROUGH) * (self.prior.unresolved[:, None] > 0)
        return _normalised(self.prior.log_weights + self.log_evidence + caution)

    def unresolved_variance(self) -> float:
        """Of the detail that is too fine for the field, judging by the detail that it has."""
        if self.prior.unresolved is None:
            return 0.0
        return float(self.prior.unresolved @ self._cautious_weights() @ self.prior.amplitudes**2)

    def covariance(self) -> Array:
        """About the mean, so that it includes the disagreement between the priors."""
        weights = self._cautious_weights()
        spread = max(1 - weights.sum(), 0) * np.outer(self.bend, self.bend)
        for w, axes, variances, means in zip(weights, self.axes, self.variances, self.means):
            spread += axes * (w @ variances) @ axes.T
            spread += (means - self.bend).T * w @ (means - self.bend)
        return BAND_MARGIN**2 * (self.base_covariance + self.lift @ spread @ self.lift.T)

    def effective_prior(self) -> Array:
        """One covariance that stands in for the mixture while other fields are fitted."""
        sizes = self.weights @ self.prior.amplitudes**2
        scaled = (np.sqrt(size) * shape for size, shape in zip(sizes, self.prior.shapes))
        factor = np.hstack([self.prior.base, *scaled])
        return factor @ factor.T


Posterior = GaussianPosterior | MixturePosterior


def _normalised(logs: Array) -> Array:
    """Weights of each shape and amplitude. What they leave of 1 belongs to the base alone."""
    top = logs.max(initial=0)
    weights = np.exp(logs - top)
    return weights / (weights.sum() + np.exp(-top))


class Averager:
    """Each mixture in turn, with the other mixtures and the flat parameters integrated out."""

    def __init__(self, priors: Priors) -> None:
        self.priors = priors
        size = len(priors.lowest)
        # A Gaussian prior that stands in for all of them.
        self.covariance = np.zeros((size, size))
        is_flat = np.ones(size, dtype=bool)
        for part, prior in priors.mixtures:
            self.covariance[part, part] = prior.base @ prior.base.T
            is_flat[part] = False
        self.flat = np.flatnonzero(is_flat)
        self.lowest, self.highest = priors.lowest[self.flat], priors.highest[self.flat]
        self.resting = self.lowest == self.highest  # the flat parameters that are on a bound
        self.posteriors: list[Posterior] = []

    def __call__(self, theta: Array, score: Array, information: Array) -> Array:
        """The posterior mean, given the score and the information at θ."""
        flat, mean = self.flat, np.zeros(len(theta))
        own = information[np.ix_(flat, flat)]
        own = own + np.diag(RIDGE * own.diagonal() + RIDGE**2)
        level = theta[flat]
        for _ in range(ROUNDS):
            origin = np.zeros(len(theta))
            origin[flat] = np.where(self.resting, level, theta[flat])
            pull = score + information @ (theta - origin)
            self.covariance[flat, flat] = ~self.resting * FLAT / own.diagonal()
            self.posteriors = self._update_all(information, pull)
            mean[flat] = 0
            for (part, _), posterior in zip(self.priors.mixtures, self.posteriors):
                mean[part] = posterior.mean
            before, start = self.resting, origin[flat]
            shift, self.resting = bounded_step(
                own,
                pull[flat] - information[flat] @ mean,
                self.lowest - start,
                self.highest - start,
            )
            level = (start + shift).clip(self.lowest, self.highest)
            if (before == self.resting).all():
                break
        mean[flat] = level
        return mean

    def _update_all(self, information: Array, pull: Array) -> list[Posterior]:
        mixtures = self.priors.mixtures
        inner = np.eye(len(pull)) + self.covariance @ information
        if any(prior.shapes for _, prior in mixtures):
            return [self._update(*mixture, information, pull, inner) for mixture in mixtures]
        # With nothing to average over, one solution serves all the parts.
        joint = np.linalg.solve(inner, self.covariance)
        mean = joint @ pull
        return [GaussianPosterior(prior, mean[part], joint[part, part]) for part, prior in mixtures]

    def _update(
        self, part: slice, prior: Prior, information: Array, pull: Array, inner: Array
    ) -> Posterior:
        """`inner` is I + covariance·information, and is kept so."""
        of_others = np.delete(inner, part, axis=0)
        shared = np.linalg.solve(np.delete(of_others, part, axis=1), of_others[:, part]).T
        own = information[part, part] - shared @ np.delete(information[:, part], part, axis=0)
        own_pull = pull[part] - shared @ np.delete(pull, part)
        posterior = MixturePosterior(prior, (own + own.T) / 2, own_pull)
        self.covariance[part, part] = posterior.effective_prior()
        inner[part] = self.covariance[part, part] @ information[part]
        inner[part, part] += np.eye(len(own))
        return posterior


def bounded_step(curvature: Array, pull: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """The s within bounds that maximises pull′s − s′·curvature·s/2, and the entries on one."""
    step, resting = np.zeros(len(pull)).clip(low, high), low == high
    for _ in range(2 * len(pull) + 1):
        free = ~resting
        slope = pull - curvature @ step
        move = np.zeros(len(pull))
        move[free] = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        with np.errstate(divide="ignore", invalid="ignore"):
            room = np.where(move != 0, (np.where(move > 0, high, low) - step) / move, np.inf)
        if room.min(initial=np.inf) < 1:
            # Go as far as the first bound, and rest there.
            first = room.argmin()
            step += room[first] * move
            step[first], resting[first] = high[first] if move[first] > 0 else low[first], True
            continue
        step += move
        slope = pull - curvature @ step
        pulled_off = resting & np.where(slope > 0, step < high, step > low)
        if not pulled_off.any():
            break
        resting[pulled_off.argmax()] = False
    return step, resting
