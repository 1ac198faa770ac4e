"""The clean cases of PASTIS (Gerardos and Ronceray): the share of runs with exactly the true terms.

    python benchmarks/pastis.py [--replicates 100] [CASE:T ...]

Each run of the linear case draws a new matrix, as theirs do. config/discovery.yaml keeps to one.
"""

import argparse
import time

import numpy as np
from scipy.linalg import expm, solve_continuous_lyapunov

import driftlab

VARIANCE = 200
D, LINKS = 10, 9
LORENZ = ["10*(x3 - x1)", "x1*x3 - 7*x2/3", "28*x1 - x3 - x1*x2"]
LORENZ_TERMS = [["x1", "x3"], ["x2", "x1*x3"], ["x1", "x3", "x1*x2"]]


def stable_matrix(rng):
    while True:
        matrix = np.eye(D)
        links = rng.choice(np.flatnonzero(matrix == 0), LINKS, replace=False)
        matrix.flat[links] = rng.choice([-1, 1], LINKS)
        if np.linalg.eigvals(matrix).real.min() > 1e-3:
            return matrix


def ou(duration, seed, dt=0.01):
    """By exact steps, since each new formula would compile a simulator."""
    rng = np.random.default_rng(seed)
    matrix = stable_matrix(rng)
    decay, law = expm(-matrix * dt), solve_continuous_lyapunov(matrix, VARIANCE * np.eye(D))
    path = rng.multivariate_normal(np.zeros(D), law - decay @ law @ decay.T, round(duration / dt))
    path[0] = rng.multivariate_normal(np.zeros(D), law)
    for k in range(1, len(path)):
        path[k] += decay @ path[k - 1]
    return path, dt, 1, [[f"x{j + 1}" for j in np.flatnonzero(row)] for row in matrix]


def lorenz(duration, seed, dt=1e-4):
    n, sigma = round(duration / dt), f"sqrt({VARIANCE})"
    path = driftlab.simulate(LORENZ, sigma, dt=dt, n=n, seed=seed, start=[1, 25, 1], burn_in=10)
    return path, dt, 2, LORENZ_TERMS


def run(case, duration, seed):
    """Whether a term is missed, whether one is false, whether it warns, and the CPU seconds."""
    path, dt, degree, true_terms = {"ou": ou, "lorenz": lorenz}[case](duration, seed)
    began = time.process_time()
    fit = driftlab.fit(path, dt, method="equation", degree=degree)
    seconds = time.process_time() - began
    truth = {(j, term) for j, terms in enumerate(true_terms, 1) for term in terms}
    selected = {(each.component, each.term) for each in fit.estimate.terms if each.selected}
    doubts = any("do not hold" in warning for warning in fit.warnings)
    return bool(truth - selected), bool(selected - truth), doubts, seconds


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="*", default=["ou:78", "ou:207", "lorenz:132", "lorenz:1170"])
parser.add_argument("--replicates", type=int, default=100)
options = parser.parse_args()
for name in options.cases:
    case, duration = name.split(":")
    runs = [run(case, float(duration), seed) for seed in range(options.replicates)]
    missed, false, doubts, seconds = np.transpose(runs)
    print(
        f"{name}: exact in {np.sum(missed + false == 0)} of {len(runs)}, a term missed in "
        f"{missed.sum():.0f}, a false one in {false.sum():.0f}, doubted in {doubts.sum():.0f}, "
        f"median {np.median(seconds):.2f} CPU-s",
        flush=True,
    )
