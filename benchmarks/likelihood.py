"""The likelihood against StochasticForceInference (SFI). Usage: likelihood.py [SEEDS]"""

import contextlib
import io
import sys
import time
import warnings

import timing  # noqa: F401  # isort: skip

import jax
import numpy as np
import SFI
from scipy.stats import gmean
from SFI.bases import monomials_up_to

import driftlab
from driftlab.simulation.model import build_model

DT, N, BLOCK, SHIFT = 1e-3, 300_000, 50, 1.3
SEEDS = int(sys.argv[1]) if sys.argv[1:] else 50
SATURATING = {"drift": "-x/sqrt(1 + x**2)", "simulator": "beskos_roberts"}
SCHMISSER = {
    "model 1": {"drift": "-2*x", "simulator": "ornstein_uhlenbeck"},
    "model 2": SATURATING,
    "model 3": SATURATING | {"transform": "asinh(x)"},
    "model 4": {"drift": "-2*x + 3*sin(x)"},
    "model 5": {"drift": "2*x - x**3"},
}
NOT_POLYNOMIAL = {
    "step": {"drift": "-1.5*tanh(8*x)"},
    "washboard": {"drift": "-x + 1.5*sin(5*x)"},
    "rough": {"drift": "-x + rough(x, 1)"},
}


def ours(y):
    return driftlab.fit(y, DT).drift


def peer(y):
    means = y.reshape(-1, BLOCK).mean(axis=1)
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        data = SFI.TrajectoryCollection.from_arrays(X=means[:, None], dt=DT * BLOCK)
        inference = SFI.OverdampedLangevinInference(data)
        inference.compute_diffusion_constant()
        basis = monomials_up_to(order=7, dim=1, rank="vector")
        inference.infer_force_linear(basis, M_mode="Ito-shift", G_mode="shift")
        inference.sparsify_force(criterion="PASTIS")
    return lambda x: np.asarray(inference.force_inferred(x[:, None]))[:, 0]


def compare(name, model, sd):
    """SFI's mean error, median error and time, each over ours. Errors are on a new path."""
    test = driftlab.simulate(**model, dt=DT, n=3 * N, seed=10**6)[::300]
    truth = build_model(**model, diffusion="1").true_drift(test[:, None])[:, 0]
    scored = np.abs(test) <= 2
    jax.clear_caches()  # as they grow, SFI slows down
    errors, seconds = np.empty((2, 2, SEEDS))
    for seed in range(SEEDS):
        y = driftlab.simulate(**model, dt=DT, n=N, seed=seed) + SHIFT
        y += np.random.default_rng(seed).normal(0, sd, N)
        for k, method in enumerate((ours, peer)):
            began = time.perf_counter()
            estimate = method(y)
            seconds[k, seed] = time.perf_counter() - began
            errors[k, seed] = np.mean(scored * (estimate(test + SHIFT) - truth) ** 2)
    # The median time leaves out each library's compilation.
    figures = np.array([errors.mean(axis=1), np.median(errors, axis=1), np.median(seconds, axis=1)])
    pairs = (f"{what} {a:.3g} / {b:.3g}" for what, (a, b) in zip(("mean", "median", "s"), figures))
    print(f"{name:10} sd {sd:3}, ours / SFI: {', '.join(pairs)}", flush=True)
    return figures[:, 1] / figures[:, 0]


for models in (SCHMISSER, NOT_POLYNOMIAL):
    mean, median, speed = gmean([compare(*case, sd) for case in models.items() for sd in (0.1, 1)])
    print(f"SFI over ours: mean error {mean:.2f}, median error {median:.2f}, time {speed:.1f}")
