"""Averaging over priors by their evidence, under a quadratic log-likelihood η′θ − θ′Hθ/2."""

from collections.abc import Sequence

import numpy as np

from driftlab.statespace.priors import AMPLITUDES, TYPICAL_BEND, Prior
from driftlab.support.arrays import Array

BAND_MARGIN = 1.04  # for what the filter and the quadratic approximation leave out


class Posterior:
    """Of one field."""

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

    def covariance(self) -> Array:
        """About the mean, so that it includes the disagreement between the priors."""
        # A bend too slight to see can still leave a band, so bands give large ones more weight.
        caution = np.log(AMPLITUDES / TYPICAL_BEND).clip(max=1.5)
        weights = _normalised(self.prior.log_weights + self.log_evidence + caution)
        spread = max(1 - weights.sum(), 0) * np.outer(self.bend, self.bend)
        for w, axes, variances, means in zip(weights, self.axes, self.variances, self.means):
            spread += axes * (w @ variances) @ axes.T
            spread += (means - self.bend).T * w @ (means - self.bend)
        return BAND_MARGIN**2 * (self.base_covariance + self.lift @ spread @ self.lift.T)

    def effective_prior(self) -> Array:
        """One covariance that stands in for the mixture while other fields are fitted."""
        sizes = self.weights @ self.prior.amplitudes**2
        parts = (size * shape @ shape.T for size, shape in zip(sizes, self.prior.shapes))
        return sum(parts, self.prior.base @ self.prior.base.T)


def _normalised(logs: Array) -> Array:
    """Weights of each shape and amplitude. What they leave of 1 belongs to the base alone."""
    top = logs.max(initial=0)
    weights = np.exp(logs - top)
    return weights / (weights.sum() + np.exp(-top))


class Averager:
    """Each field in turn, with the others and the noise integrated out."""

    def __init__(
        self, priors: Sequence[Prior], fields: Sequence[slice], least_noise: Array
    ) -> None:
        self.priors, self.fields, self.least_noise = priors, fields, least_noise
        size = fields[-1].stop + len(least_noise)
        self.noise = np.arange(fields[-1].stop, size)
        self.covariance = np.zeros((size, size))
        for prior, field in zip(priors, fields):
            self.covariance[field, field] = prior.base @ prior.base.T
        self.pinned = np.zeros(len(least_noise), dtype=bool)  # noise that rests on its bound
        self.posteriors: list[Posterior] = []

    def __call__(self, theta: Array, score: Array, information: Array) -> Array:
        """The posterior mean, given the score and the information at θ."""
        noise = self.noise
        own = information[np.ix_(noise, noise)]
        for _ in range(2):
            origin = np.zeros(len(theta))
            origin[noise] = np.where(self.pinned, self.least_noise, theta[noise])
            pull = score + information @ (theta - origin)
            self.covariance[noise, noise] = ~self.pinned * 1e5 / own.diagonal()
            self.posteriors = [self._update(k, information, pull) for k in range(len(self.fields))]
            mean = np.concatenate([posterior.mean for posterior in self.posteriors])
            shift = np.linalg.solve(own, pull[noise] - information[noise, : len(mean)] @ mean)
            level = origin[noise] + shift
            before, self.pinned = self.pinned, level < self.least_noise
            if (before == self.pinned).all():
                break
        return np.concatenate([mean, np.maximum(level, self.least_noise)])

    def _update(self, k: int, information: Array, pull: Array) -> Posterior:
        field = self.fields[k]
        others = np.r_[: field.start, field.stop : len(pull)]
        among, across = np.ix_(others, others), information[others, field]
        spread = self.covariance[among]
        inner = np.eye(len(others)) + spread @ information[among]
        shared = np.linalg.solve(inner, spread @ across).T
        own = information[field, field] - shared @ across
        posterior = Posterior(
            self.priors[k], (own + own.T) / 2, pull[field] - shared @ pull[others]
        )
        self.covariance[field, field] = posterior.effective_prior()
        return posterior
