"""The errors of a fit's diffusion and noise, and the part of the drift's that goes with them.

They come from the joint covariance under the Gaussian that stands in for the priors. A free σ is
then given the more cautious covariance of its own mixture, as the drift is in its band.
"""

import numpy as np

from driftlab.estimators.likelihood.linear import Solved
from driftlab.estimators.likelihood.noise import is_from_pilot, noise_variance
from driftlab.models.errors import JointErrors, principal_axes
from driftlab.models.parametric import ParametricField
from driftlab.statespace.scoring import Solution
from driftlab.support.arrays import Array

NUDGE = 1e-3  # a share of an error that is small enough for the noise to respond linearly


def shared_errors(solved: Solved, drift_units: Array) -> JointErrors:
    """`drift_units` takes each of the drift's parameters to the data's units."""
    solution, parts = solved.solution, solved.solution.model.slices
    covariance = _with_noise_released(solution)
    others = np.arange(parts["diffusion"].start, parts["memory"].stop)
    others = others[covariance.diagonal()[others] > 0]
    sd = np.sqrt(covariance.diagonal()[others])
    axes, sizes = principal_axes(covariance[np.ix_(others, others)] / np.outer(sd, sd))
    # The covariance of all of θ with each independent combination of those others.
    errors = covariance[:, others] / sd @ (axes / sizes)

    if not isinstance(solution.model.diffusion, ParametricField):
        for (part, _), posterior in zip(solution.priors.mixtures, solution.posteriors):
            if parts["diffusion"].start <= part.start < parts["diffusion"].stop:
                released = covariance[part, part] - solution.covariance[part, part]
                errors[part] = _rescaled(errors[part], posterior.covariance() + released)
    drift = drift_units[:, None] * errors[parts["drift"]]
    return JointErrors(drift, errors[parts["diffusion"]], _of_noise_variance(solved, errors))


def _with_noise_released(solution: Solution) -> Array:
    """A noise that rests on its bound has no variance there, yet the data allows it to be more."""
    covariance, information = solution.covariance, solution.last.information
    priors, noise = solution.priors, solution.model.slices["noise"]
    for j in range(noise.start, noise.stop):
        if solution.prior_covariance[j, j] == 0 and priors.lowest[j] < priors.highest[j]:
            response = -covariance @ information[:, j]  # of the other parameters
            response[j] = 1
            if (precision := information[j] @ response) > 0:
                covariance = covariance + np.outer(response, response) / precision
    return covariance


def _rescaled(errors: Array, covariance: Array) -> Array:
    """Errors with this covariance, which are correlated with all else much as these are."""
    axes, sd = principal_axes(errors @ errors.T)
    new_axes, new_sd = principal_axes(covariance)
    whitened = axes / sd @ (axes.T @ errors)
    return new_axes * new_sd @ (new_axes.T @ whitened)


def _of_noise_variance(solved: Solved, errors: Array) -> Array:
    model = solved.solution.model
    changes = np.zeros((model.dimension, errors.shape[1]))
    if is_from_pilot(solved):
        return changes
    theta, variance, parts = model.theta, noise_variance(solved, model), model.slices
    for j in range(parts["noise"].start, parts["memory"].stop):
        if step := NUDGE * np.linalg.norm(errors[j]):
            nudged = model.with_theta(theta + step * (np.arange(len(theta)) == j))
            changes += np.outer((noise_variance(solved, nudged) - variance) / step, errors[j])
    return changes
