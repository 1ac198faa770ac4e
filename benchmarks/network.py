"""The default network against a plain Lightning MLP at d = 10, and what noise costs it at d = 5.

None of these drifts was used to settle the defaults.
"""

import logging
import time
import warnings

import timing  # noqa: F401  # isort: skip

import numpy as np
import pytorch_lightning as pl
import torch
from scipy.stats import gmean
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import driftlab
from driftlab.simulation.model import build_model

BENDS = [
    "1.5*sin(2*x2) + 1.5*(abs(x3) - 0.56) + tanh(3*x4)",
    "2*sin(1.2*(x2 + x3 - x4 + x5))",
    "3*tanh(2*x2*x3)",
    "3*exp(-x2**2 - x5**2) - 1.5",
    "2*sqrt(0.1 + (x3 - x4)**2) - 1.7 + x2",
    "2*x2*cos(2*x4)",
    "2*tanh(2*x1 + x5) + cos(3*x3)",
]
logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
warnings.filterwarnings("ignore")


class Perceptron(pl.LightningModule):
    def __init__(self, d):
        super().__init__()
        self.net = nn.Sequential(
            nn.Linear(d, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1)
        )

    def training_step(self, batch):
        return nn.functional.mse_loss(self.net(batch[0])[:, 0], batch[1])

    def validation_step(self, batch):
        self.log("loss", self.training_step(batch))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=1e-3)


def peer(y, dt):
    """64×64, Adam 1e-3, batches of 256, early stopping on the last fifth."""
    x, target = (torch.tensor(a, dtype=torch.float32) for a in (y[:-1], np.diff(y[:, 0]) / dt))
    cut = len(x) * 4 // 5
    train, held_out = TensorDataset(x[:cut], target[:cut]), TensorDataset(x[cut:], target[cut:])
    model, stop = Perceptron(y.shape[1]), pl.callbacks.EarlyStopping("loss", patience=3)
    quiet = dict.fromkeys(
        ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
    )
    trainer = pl.Trainer(max_epochs=200, callbacks=[stop], accelerator="cpu", **quiet)
    trainer.fit(model, DataLoader(train, 256, shuffle=True), DataLoader(held_out, 256))
    return lambda z: model.net(torch.tensor(z, dtype=torch.float32)).detach().numpy()


def ours(y, dt):
    return driftlab.fit(y, dt, components=[1]).drift


def case(bend, d, dt, horizon, seed):
    """A path, and a function that scores an estimate of b₁ on an independent one."""
    drift = [f"-2*x1 + {bend}", *(f"-x{j}" for j in range(2, d + 1))]
    test = driftlab.simulate(drift, dt=0.02, n=100_000, seed=999)[::10]
    truth = build_model(drift, "1").true_drift(test)[:, 0]
    path = driftlab.simulate(drift, dt=dt, n=round(horizon / dt), seed=seed)
    return path, lambda estimate: np.mean((estimate(test)[:, 0] - truth) ** 2)


def against_the_peer():
    errors, seconds = {ours: [], peer: []}, {ours: 0.0, peer: 0.0}
    for method in errors:
        method(case(BENDS[0], 10, 0.02, 50, 0)[0], 0.02)
    for seed, bend in enumerate(BENDS):
        for horizon in (200, 2000):
            path, score = case(bend, 10, 0.02, horizon, seed)
            for method in errors:
                began = time.perf_counter()
                estimate = method(path, 0.02)
                seconds[method] += time.perf_counter() - began
                errors[method].append(score(estimate))
            print(f"{bend:50} T = {horizon:4}: {errors[ours][-1]:.3f}, MLP {errors[peer][-1]:.3f}")
    print(f"error: {gmean(errors[ours]) / gmean(errors[peer]):.2f} of the MLP's")
    print(f"time: {seconds[ours]:.1f} s, {seconds[ours] / seconds[peer]:.2f} of the MLP's")


def under_noise():
    for bend in BENDS[:3]:
        errors = []
        for seed in range(4):
            path, score = case(bend, 5, 0.005, 1000, seed)
            noisy = path + np.random.default_rng(seed).normal(0, 0.35, path.shape)
            errors.append([score(ours(y, 0.005)) for y in (path, noisy)])
        clean, noisy = np.mean(errors, axis=0)
        print(f"{bend:50} clean {clean:.3f}, noisy {noisy:.3f}, ratio {noisy / clean:.2f}")


torch.manual_seed(0)
against_the_peer()
under_noise()
