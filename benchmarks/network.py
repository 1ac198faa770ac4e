"""The default network against a plain MLP at d = 10, and what noise costs it at d = 5.

    python benchmarks/network.py [--seeds 1] [--noise]

None of these drifts was used to settle the defaults.
"""

import argparse
import copy
import time

import timing  # noqa: F401  # isort: skip

import numpy as np
import torch
from scipy.stats import gmean
from torch import nn

import driftlab
from driftlab.simulation.model import build_model

BENDS = [
    "2*tanh(x2 - 2*x6) + 1.5*cos(2.5*x4)",
    "2.5*sin(x3 + x7)*exp(-x5**2/2)",
    "3/(1 + (x2 + x4 - x8)**2) - 1.7",
    "3*exp(-x2**2 - x5**2) - 1.5",
    "2*sqrt(0.1 + (x3 - x4)**2) - 1.7 + x2",
    "2*x2*cos(2*x4)",
    "2*tanh(2*x1 + x5) + cos(3*x3)",
]
BATCH, PATIENCE, MOST_EPOCHS = 256, 3, 200


def peer(y, dt):
    """64×64 and Adam at 1e-3. It keeps the weights that did best on the last fifth of the data."""
    x = torch.tensor(y[:-1], dtype=torch.float32)
    target = torch.tensor(np.diff(y[:, :1], axis=0) / dt, dtype=torch.float32)
    cut = len(x) * 4 // 5
    net = nn.Sequential(
        nn.Linear(y.shape[1], 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1)
    )
    optimizer = torch.optim.Adam(net.parameters(), lr=1e-3, fused=True)
    best_loss, best_epoch, best_weights = np.inf, 0, None
    for epoch in range(MOST_EPOCHS):
        order = torch.randperm(cut)
        for inputs, wanted in zip(x[order].split(BATCH), target[order].split(BATCH)):
            optimizer.zero_grad()
            nn.functional.mse_loss(net(inputs), wanted).backward()
            optimizer.step()
        with torch.no_grad():
            loss = nn.functional.mse_loss(net(x[cut:]), target[cut:]).item()
        if loss < best_loss:
            best_loss, best_epoch, best_weights = loss, epoch, copy.deepcopy(net.state_dict())
        elif epoch - best_epoch >= PATIENCE:
            break
    net.load_state_dict(best_weights)
    return lambda z: net(torch.tensor(z, dtype=torch.float32)).detach().numpy()


def ours(y, dt):
    return driftlab.fit(y, dt, components=[1]).drift


def case(bend, d, dt, horizon, seed):
    """A path, and a function that scores an estimate of b₁ on an independent one."""
    drift = [f"-2*x1 + {bend}", *(f"-x{j}" for j in range(2, d + 1))]
    test = driftlab.simulate(drift, dt=0.02, n=100_000, seed=999)[::10]
    truth = build_model(drift, "1").true_drift(test)[:, 0]
    path = driftlab.simulate(drift, dt=dt, n=round(horizon / dt), seed=seed)
    return path, lambda estimate: np.mean((estimate(test)[:, 0] - truth) ** 2)


def against_the_peer(seeds):
    errors, seconds = {ours: [], peer: []}, {ours: [], peer: []}
    for method in errors:
        method(case(BENDS[0], 10, 0.02, 50, 0)[0], 0.02)
    for number, bend in enumerate(BENDS * seeds):
        for horizon in (200, 2000):
            path, score = case(bend, 10, 0.02, horizon, seed=number)
            for method in errors:
                began = time.process_time()
                estimate = method(path, 0.02)
                seconds[method].append(time.process_time() - began)
                errors[method].append(score(estimate))
            last = (f"{errors[method][-1]:.3f} in {seconds[method][-1]:.2f} s" for method in errors)
            print(f"{bend:40} T = {horizon:4}:", ", MLP ".join(last), flush=True)
    print(f"error: {gmean(errors[ours]) / gmean(errors[peer]):.2f} of the MLP's")
    total = sum(seconds[ours])
    print(f"time: {total:.1f} CPU-s, {total / sum(seconds[peer]):.2f} of the MLP's")


def under_noise():
    for bend in BENDS[-3:]:
        errors = []
        for seed in range(4):
            path, score = case(bend, 5, 0.005, 1000, seed)
            noisy = path + np.random.default_rng(seed).normal(0, 0.35, path.shape)
            errors.append([score(ours(y, 0.005)) for y in (path, noisy)])
        clean, noisy = np.mean(errors, axis=0)
        print(f"{bend:50} clean {clean:.3f}, noisy {noisy:.3f}, ratio {noisy / clean:.2f}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=1)
parser.add_argument("--noise", action="store_true", help="measure the cost of noise instead")
options = parser.parse_args()
torch.manual_seed(0)
if options.noise:
    under_noise()
else:
    against_the_peer(options.seeds)
