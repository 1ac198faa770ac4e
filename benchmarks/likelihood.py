"""The likelihood against StochasticForceInference (SFI) 2.0.4, in one dimension.

    python benchmarks/likelihood.py [--seeds 20] [--modes recommended fast] [--drifts NAME ...]

SFI's recommended mode is the one that its manual gives for noisy data. Its fast mode is a linear
regression. Every method sees the same series, and errors are taken on an independent path.
"""

import argparse
import contextlib
import io
import tempfile
import time
import warnings

import timing  # noqa: F401  # isort: skip

import jax
import numpy as np
import pandas as pd
import SFI
from scipy.stats import gmean
from SFI.bases import monomials_up_to

import driftlab
from driftlab.simulation.model import build_model

jax.config.update("jax_enable_x64", True)
# Without a cache on disk, the recommended mode compiles anew in every fit.
CACHE = tempfile.TemporaryDirectory()
jax.config.update("jax_compilation_cache_dir", CACHE.name)
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

DT, N = 1e-3, 300_000
SHIFT = 1.3  # off the origin, so that no method gains from the drifts being odd
BLOCKS = {0.1: 20, 1.0: 50}  # the points in each of SFI's means, by the noise's sd
SATURATING = {"drift": "-x/sqrt(1 + x**2)", "simulator": "beskos_roberts"}
DRIFTS = {
    "linear": {"drift": "-2*x", "simulator": "ornstein_uhlenbeck"},  # Schmisser's Model 1
    "model2": SATURATING,
    "model3": SATURATING | {"transform": "asinh(x)"},
    "model4": {"drift": "-2*x + 3*sin(x)"},
    "model5": {"drift": "2*x - x**3"},
    "step": {"drift": "-1.5*tanh(8*x)"},
    "washboard": {"drift": "-x + 1.5*sin(5*x)"},
    "rough": {"drift": "-x + rough(x, 1)"},
}
BASIS = monomials_up_to(order=5, dim=1, rank="vector")  # made once, so that JAX can reuse its code


def sfi(y, block, mode):
    means = y.reshape(-1, block).mean(axis=1)
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        data = SFI.TrajectoryCollection.from_arrays(X=means[:, None], dt=DT * block)
        inference = SFI.OverdampedLangevinInference(data)
        if mode == "recommended":
            inference.infer_force(BASIS)
        else:
            inference.compute_diffusion_constant()
            inference.infer_force_linear(BASIS, M_mode="Ito-shift", G_mode="shift")
        inference.compute_force_error()
        inference.sparsify_force(criterion="PASTIS")
    return lambda x: np.asarray(inference.force_inferred(x[:, None]))[:, 0]


def trials(name, sd, seeds, modes):
    """The error and the CPU seconds of each method on each seed."""
    model = DRIFTS[name]
    test = driftlab.simulate(**model, dt=DT, n=3 * N, seed=10**6)[::300]
    truth = build_model(**model, diffusion="1").true_drift(test[:, None])[:, 0]
    scored = np.abs(test) <= 2
    for seed in range(seeds):
        y = driftlab.simulate(**model, dt=DT, n=N, seed=seed) + SHIFT
        y += np.random.default_rng([seed, 1]).normal(0, sd, N)
        for method in ["ours", *modes]:
            began = time.process_time()
            estimate = driftlab.fit(y, DT).drift if method == "ours" else sfi(y, BLOCKS[sd], method)
            seconds = time.process_time() - began
            error = np.mean(scored * (estimate(test + SHIFT) - truth) ** 2)
            print(f"{name} sd {sd} seed {seed} {method}: {error:.4g}, {seconds:.3f} s", flush=True)
            yield name, sd, method, error, seconds


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=20)
parser.add_argument("--modes", nargs="+", default=["recommended", "fast"])
parser.add_argument("--drifts", nargs="+", default=list(DRIFTS))
options = parser.parse_args()
cases = [(name, sd) for name in options.drifts for sd in BLOCKS]
rows = [row for case in cases for row in trials(*case, options.seeds, options.modes)]
table = pd.DataFrame(rows, columns=["drift", "sd", "method", "error", "seconds"])
# The least time leaves out what each library compiles only once.
figures = table.groupby(["method", "drift", "sd"]).agg(
    median_error=("error", "median"), mean_error=("error", "mean"), time=("seconds", "min")
)
for mode in options.modes:
    ratios = figures.loc[mode] / figures.loc["ours"]
    print(f"\nSFI's {mode} mode over ours\n{ratios.round(2)}")
    print(f"geometric mean\n{ratios.apply(gmean).round(2).to_string()}")
