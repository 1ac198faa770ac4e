"""Schmisser's 96 cells as a careful NumPy/SciPy script would do them, with nothing stored.

Noises and block sizes share their paths, and Gaussian and Laplace block means are drawn from
their exact laws. Euler's scheme stands in for Beskos and Roberts', which favours this script.
It computes the empirical risk and the oracle ratio, and no generalisation error.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline, make_lsq_spline
from scipy.signal import lfilter

REPLICATES = 50
VARIANCES = {"gaussian": 1, "uniform": 1 / 3, "laplace": 2}
DRIFTS = {
    "model1": lambda x: -2 * x,
    "model2": lambda x: -x / np.sqrt(1 + x * x),
    "model3": lambda x: -np.sinh(x) / np.cosh(x) ** 2 * (1 + 0.5 / np.cosh(x)),
    "model4": lambda x: -2 * x + 3 * np.sin(x),
    "model5": lambda x: 2 * x - x * x * x,
}
rng = np.random.Generator(np.random.SFC64(0))


def paths(model, delta, length):
    if model == "model1":
        decay = np.exp(-2 * delta)
        for _ in range(REPLICATES):
            shocks, start = rng.standard_normal(length), [0.5 * rng.standard_normal()]
            yield lfilter([np.sqrt((1 - decay**2) / 4)], [1, -decay], shocks, zi=start)[0]
        return
    drift = DRIFTS["model2" if model == "model3" else model]
    grid = np.linspace(-12, 12, 20_001)
    cdf = np.exp(2 * np.cumsum(drift(grid[10_000:])) * (grid[1] - grid[0]))
    cdf = np.cumsum(np.r_[cdf[:0:-1], cdf])
    x = np.interp(rng.random(REPLICATES), cdf / cdf[-1], grid)
    path = rng.normal(0, np.sqrt(delta), (length, REPLICATES))
    for row in path:
        row += x + drift(x) * delta
        x = row
    yield from (np.arcsinh(path) if model == "model3" else path).T


def noise_means(noise, n, p):
    if noise == "gaussian":
        return rng.normal(0, p**-0.5, n)
    if noise == "laplace":
        return (rng.gamma(p, size=n) - rng.gamma(p, size=n)) / p
    return 2 * rng.random((n, p)).mean(axis=1) - 1


def candidates(x, target):
    """The fitted values of all 30 splines at sorted x, and their dimensions."""
    for m in range(5):
        for r in range(1, 7):
            knots = np.r_[[-2] * r, np.linspace(-2, 2, 2**m + 1), [2] * r]
            try:
                fitted = make_lsq_spline(x, target, knots, r, method="norm-eq")(x)
            except (np.linalg.LinAlgError, ValueError):
                design = BSpline.design_matrix(x, knots, r)
                gram = (design.T @ design).toarray()
                fitted = design @ np.linalg.lstsq(gram, design.T @ target)[0]
            yield fitted, 2**m + r


def risk_and_oracle(means, step, variance, drift):
    x, target = means[:-2], np.diff(means[1:]) / step
    kept = np.flatnonzero(np.abs(x) <= 2)
    kept = kept[x[kept].argsort()]
    if len(kept) < 8:
        return np.nan, np.nan
    n, x, target = len(x), x[kept], target[kept]
    truth = drift(x)
    criteria, errors = np.transpose(
        [
            (np.sum((target - f) ** 2) + 3 * (1 + variance) * size / step, np.sum((f - truth) ** 2))
            for f, size in candidates(x, target)
        ]
    )
    error = errors[np.nanargmin(criteria)]
    return error / n, error / np.nanmin(errors)


def main():
    table = Path(__file__).parents[1] / "src/driftlab/study/schmisser2011.csv"
    printed, rows = pd.read_csv(table, comment="#"), []
    for (model, delta, size), cells in printed.groupby(["model", "delta", "N"]):
        for path in paths(model, delta, size + 2 * cells["block"].max()):
            for p, group in cells.groupby("block"):
                clean = path[: size + 2 * p].reshape(-1, p).mean(axis=1)
                for cell, noise in group["noise"].items():
                    means = clean + noise_means(noise, len(clean), p)
                    scores = risk_and_oracle(means, p * delta, VARIANCES[noise], DRIFTS[model])
                    rows.append((cell, *scores))
    risks = pd.DataFrame(rows).groupby(0)[1].mean()
    print(f"ours/printed, geometric mean: {np.exp(np.log(risks / printed['risk']).mean()):.2f}")


if __name__ == "__main__":
    main()
