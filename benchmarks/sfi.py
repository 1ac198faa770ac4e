"""Van der Pol and Lorenz: the likelihood against StochasticForceInference 2.0.4.

    python benchmarks/sfi.py [--replicates 20] [--peer] [ROW ...]

The peer is told the order and the degree, and runs on the first replicate only. It needs
`pip install StochasticForceInference==2.0.4`. An error is Σ(b̂ − b)²/Σb² along the path.
"""

import argparse
import time
from typing import NamedTuple

import timing  # noqa: F401

# isort: split
import numpy as np

import driftlab

PROBES = 2000
CENTRAL = (0.03, 0.97)  # the quantiles of each input between which a band is checked


class Row(NamedTuple):
    order: int  # 2 is van der Pol, seen by its position; 1 is Lorenz
    noise: float
    dt: float
    duration: float


ROWS = {
    "vdp1": Row(2, 0.002, 0.02, 200),
    "vdp2": Row(2, 0.02, 0.02, 200),
    "vdp3": Row(2, 0.1, 0.02, 200),
    "vdp4": Row(2, 0.02, 0.2, 400),
    "lorenz1": Row(1, 0, 0.01, 400),
    "lorenz2": Row(1, 1.9, 0.01, 400),
    "lorenz3": Row(1, 5, 0.01, 400),
    "lorenz4": Row(1, 0, 0.05, 1000),
}


def draw(row, seed):
    """The measurements, some of the true states, and the true drift there."""
    if row.order == 2:
        model, start = (["x2", "2*(1 - x1**2)*x2 - x1"], ["0", "sqrt(2)"]), [2, 0]
    else:
        model = (["10*(x2 - x1)", "x1*(28 - x3) - x2", "x1*x2 - 8*x3/3"], "sqrt(200)")
        start = [1, 1, 25]
    n = round(row.duration / row.dt)
    path = driftlab.simulate(*model, dt=row.dt, n=n, seed=seed, start=start, burn_in=10)
    states = path[:: max(n // PROBES, 1)]
    if row.order == 2:
        x, v = states.T
        seen, truth = path[:, :1], [2 * (1 - x**2) * v - x]
    else:
        x, y, z = states.T
        seen, truth = path, [10 * (y - x), x * (28 - z) - y, x * y - 8 * z / 3]
    noise = np.random.default_rng([seed, 1]).normal(0, row.noise, seen.shape)
    return seen + noise, states, np.transpose(truth)


def error(estimate, truth):
    return np.sum((np.reshape(estimate, truth.shape) - truth) ** 2) / np.sum(truth**2)


def ours(row, seed):
    """The error, the coverage and the CPU seconds. A wrong order has no error."""
    y, states, truth = draw(row, seed)
    began = time.process_time()
    fit = driftlab.fit(y, row.dt)
    seconds = time.process_time() - began
    if fit.order != row.order:
        return np.nan, np.nan, seconds
    x, extra = (states[:, 0], {"v": states[:, 1]}) if row.order == 2 else (states, {})
    lower, upper = (np.reshape(edge, truth.shape) for edge in fit.band(x, **extra))
    low, high = np.quantile(states, CENTRAL, axis=0)
    central = ((low <= states) & (states <= high)).all(axis=1)
    covered = (lower <= truth) & (truth <= upper)
    return error(fit.drift(x, **extra), truth), covered[central].mean(), seconds


def peer(row, seed):
    """The error and the CPU seconds, in the mode that its manual recommends for noise."""
    import jax

    jax.config.update("jax_enable_x64", True)
    import SFI
    from SFI.bases import monomials_up_to
    from SFI.trajectory import TrajectoryCollection

    y, states, truth = draw(row, seed)
    began = time.process_time()
    data = TrajectoryCollection.from_arrays(X=y, dt=row.dt)
    if row.order == 2:
        inference = SFI.UnderdampedLangevinInference(data)
        basis = monomials_up_to(3, dim=1, rank="vector", include_v=True)
    else:
        inference = SFI.OverdampedLangevinInference(data)
        basis = monomials_up_to(2, dim=3, rank="vector")
    inference.infer_force(basis, **({} if row.noise else {"eiv": False, "n_substeps": 2}))
    inference.compute_force_error()
    inference.sparsify_force(criterion="PASTIS", p=1e-3)
    seconds = time.process_time() - began
    x, extra = (states[:, :1], {"v": states[:, 1:]}) if row.order == 2 else (states, {})
    return error(np.asarray(inference.force_inferred(x, **extra)), truth), seconds


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rows", nargs="*", default=list(ROWS))
parser.add_argument("--replicates", type=int, default=20)
parser.add_argument("--peer", action="store_true")
options = parser.parse_args()
for name in options.rows:
    row = ROWS[name]
    errors, coverages, seconds = np.transpose([ours(row, s) for s in range(options.replicates)])
    print(
        f"{name}: error {errors.mean():.2g} (worst {errors.max():.2g}), "
        f"coverage {coverages.mean():.0%}, median {np.median(seconds):.2f} CPU-s",
        flush=True,
    )
    if options.peer:
        peer_error, peer_seconds = peer(row, 0)
        ratio = peer_seconds / np.median(seconds)
        print(f"  SFI: error {peer_error:.2g}, {peer_seconds:.1f} CPU-s, {ratio:.0f} times ours")
