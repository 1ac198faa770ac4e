"""The Gaussian filter of docs/likelihood.md in plain NumPy: the oracle for the compiled one."""

import numpy as np
from scipy import linalg, stats


def nodes(size):
    """Weights and standard points that are exact for polynomials of degree 3."""
    square = max(size, 3)
    points = np.sqrt(square) * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])
    return np.r_[1 - size / square, np.full(2 * size, 1 / (2 * square))], points


def predict(dynamics, mean, covariance, h):
    size, d = dynamics.size, dynamics.dimension

    def flow(z):
        return dynamics.flow(z[None])[0]

    def noise_at(z):
        sigma = np.vstack([np.zeros((size - d, d)), dynamics.diffusion(z[None])[0]])
        return sigma @ sigma.T

    centre = mean + h / 2 * flow(mean)
    coasting = np.eye(size) + h / 2 * np.eye(size, k=d)
    root = np.linalg.cholesky(coasting @ (covariance + h / 2 * noise_at(mean)) @ coasting.T)
    weights, points = nodes(size)
    places = centre + points @ root.T
    flows = dynamics.flow(places)
    jacobian = (flows.T * weights) @ points @ np.linalg.inv(root)
    correction = weights @ flows - flow(centre)
    q = noise_at(centre) if size > 2 else np.tensordot(weights, list(map(noise_at, places)), 1)

    slopes = [flow(mean), flow(centre)]
    slopes.append(flow(mean + h / 2 * (slopes[1] + correction)))
    slopes.append(flow(mean + h * (slopes[2] + correction)))
    mean = mean + h * (np.array([1, 2, 2, 1]) @ slopes / 6 + correction)
    half, full = linalg.expm(jacobian * h / 2), linalg.expm(jacobian * h)
    added = h * (q + 4 * half @ q @ half.T + full @ q @ full.T) / 6
    return mean, full @ covariance @ full.T + added


def update(mean, covariance, y, noise):
    seen = np.eye(len(y), len(mean))
    total = seen @ covariance @ seen.T + np.diag(noise)
    gain = covariance @ seen.T @ np.linalg.inv(total)
    log_density = stats.multivariate_normal(seen @ mean, total).logpdf(y)
    return mean + gain @ (y - seen @ mean), covariance - gain @ seen @ covariance, log_density


def run(model, values, dt, typical_law):
    """The filtered means, and the log-likelihood given the first value."""
    mean, covariance, _ = update(typical_law[0], np.diag(typical_law[1]), values[0], model.noise)
    means, total = [mean], 0.0
    for y in values[1:]:
        mean, covariance = predict(model.dynamics, mean, covariance, dt)
        mean, covariance, log_density = update(mean, covariance, y, model.noise)
        means.append(mean)
        total += log_density
    return np.array(means), total
