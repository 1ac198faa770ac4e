"""Where the time of a batch of default networks goes, at d = 10, T = 2000 and δ = 0.02.

    python benchmarks/network_batch.py [--fits 32] [--device cpu]

Time inside calls to torch is work that a GPU takes over. The rest stays on the host.
"""

import argparse
import time

import timing  # noqa: F401  # isort: skip

import numpy as np
from torch_time import TimeInTorch

import driftlab
from driftlab.data.inputs import as_observations
from driftlab.estimators.network import adaptive, training
from driftlab.estimators.network.options import NetworkSettings

DRIFT = ["-2*x1 + 2*x2*cos(2*x4)", *(f"-x{j}" for j in range(2, 11))]


def timed(name, work):
    began = time.process_time()
    with TimeInTorch() as inside:
        result = work()
    seconds = time.process_time() - began
    print(f"{name}: {seconds:.2f} CPU-s, of which {seconds - inside.seconds:.2f} outside torch")
    return result


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--fits", type=int, default=32)
parser.add_argument("--device", default="cpu")
options = parser.parse_args()
settings = NetworkSettings(components=[1], device=options.device)
paths = [driftlab.simulate(DRIFT, dt=0.02, n=100_000, seed=seed) for seed in range(options.fits)]
series = [as_observations(path, 0.02, None, None) for path in paths]
rngs = [np.random.default_rng(seed) for seed in range(options.fits)]

recipes = timed("before training", lambda: [adaptive.Recipe(each, settings) for each in series])
started = time.process_time()
trained = training.train([recipe.task for recipe in recipes], rngs, options.device)
print(f"training: {time.process_time() - started:.2f} CPU-s")
timed("after training", lambda: adaptive.finish(recipes, trained))
