"""Today's code against that of the first release, which it takes from git's history.

    python benchmarks/release.py [--fish FILE] [--seeds 8] [--fits 32]

It times the default fit of a noisy limit cycle with a varying σ, and of PyDaddy's fish data if that
is given. It also times what a batch of networks does outside torch, which a GPU cannot take over.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import timing  # noqa: F401  # isort: skip

import numpy as np

import driftlab

RELEASE = "fa20587"
CYCLE = ["x1*(1 - x1**2 - x2**2) - 2*x2", "x2*(1 - x1**2 - x2**2) + 2*x1"]
CYCLE_SIGMA = ["0.3*sqrt(1 + x1**2)", "0.3*sqrt(1 + x2**2)"]
WIDE = ["-2*x1 + 2*x2*cos(2*x4)", *(f"-x{j}" for j in range(2, 11))]
DT, FISH_DT, NOISE = 0.02, 0.12, 0.1


def timed_fit(y, dt):
    began = time.process_time()
    fit = driftlab.fit(y, dt)
    return fit, time.process_time() - began


def cycle(seeds):
    """With its substeps given, a seed's path is the same in both versions."""
    seconds, errors = [], []
    for seed in range(seeds):
        x = driftlab.simulate(CYCLE, CYCLE_SIGMA, dt=DT, n=25_000, seed=seed, substeps=8, start=1)
        fit, taken = timed_fit(x + np.random.default_rng(seed).normal(0, NOISE, x.shape), DT)
        truth = x * (1 - (x**2).sum(axis=1, keepdims=True)) + 2 * x[:, ::-1] * [-1, 1]
        seconds.append(taken)
        errors.append(np.mean(np.sum((fit.drift(x) - truth) ** 2, axis=1)))
    return {"cycle, median CPU-s": np.median(seconds), "cycle, mean error": np.mean(errors)}


def fish(file):
    y = np.genfromtxt(file, delimiter=",")
    fits, seconds = zip(*(timed_fit(y, FISH_DT) for _ in range(3)))
    return {"fish, CPU-s": min(seconds), "fish, noise sd": np.mean(fits[0].noise_sd)}


def outside_torch(count):
    from torch_time import TimeInTorch

    from driftlab.estimators import network
    from driftlab.estimators.network import training

    in_torch, train = TimeInTorch(), training.train

    def counted_whole(*given):
        before, began = in_torch.seconds, time.process_time()
        trained = train(*given)
        in_torch.seconds = before + time.process_time() - began
        return trained

    training.train = counted_whole
    if not hasattr(network, "fit_many"):  # as it had in the release
        from driftlab.estimators.network.method import ESTIMATOR

        network = ESTIMATOR
    paths = [driftlab.simulate(WIDE, dt=DT, n=100_000, seed=s, substeps=1) for s in range(count)]
    series = [driftlab.Observations(path, DT, np.array([0, len(path)])) for path in paths]
    rngs = [np.random.default_rng(seed) for seed in range(count)]
    driftlab.fit(paths[0][:1000], DT, components=[1])  # for the imports
    began, in_torch.seconds = time.process_time(), 0.0
    with in_torch:
        network.fit_many(series, rngs, components=[1])
    return {"networks, CPU-s outside torch": time.process_time() - began - in_torch.seconds}


def figures_of(source):
    command = [sys.executable, *sys.argv, "--here"]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": source}))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--fish")
parser.add_argument("--seeds", type=int, default=8)
parser.add_argument("--fits", type=int, default=32)
parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
options = parser.parse_args()
if options.here:
    figures = cycle(options.seeds) | (fish(options.fish) if options.fish else {})
    print(json.dumps(figures | outside_torch(options.fits)))
    sys.exit()
root = Path(__file__).parents[1]
with tempfile.TemporaryDirectory() as folder:
    archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=root)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    then, now = figures_of(f"{folder}/src"), figures_of(str(root / "src"))
for name in now:
    print(
        f"{name}: {now[name]:.3g} against {then[name]:.3g}, or {now[name] / then[name]:.3f} of it"
    )
