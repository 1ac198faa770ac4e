"""Van der Pol and Lorenz: the free fit and the equation against StochasticForceInference 2.0.4.

    python benchmarks/sfi.py [--replicates 20] [--method equation] [--peer 1] [ROW ...]

The peer is told the order and the degree, and runs on the first few replicates. It needs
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


TRUE_TERMS = {  # of each component, by order
    2: [{"x", "v", "x**2*v"}],
    1: [{"x1", "x2"}, {"x1", "x2", "x1*x3"}, {"x3", "x1*x2"}],
}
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


def is_exact(fit, row):
    truth = {(j, term) for j, terms in enumerate(TRUE_TERMS[row.order], 1) for term in terms}
    terms = fit.estimate.terms if fit.gives("terms") else []
    return truth == {(each.component, each.term) for each in terms if each.selected}


def ours(row, seed, method):
    """The error, the coverage, the CPU seconds, and exact selection. A wrong order is all error."""
    y, states, truth = draw(row, seed)
    began = time.process_time()
    fit = driftlab.fit(y, row.dt, method=method)
    seconds = time.process_time() - began
    if fit.order != row.order:
        return np.inf, np.nan, seconds, False
    x, extra = (states[:, 0], {"v": states[:, 1]}) if row.order == 2 else (states, {})
    lower, upper = (np.reshape(edge, truth.shape) for edge in fit.band(x, **extra))
    low, high = np.quantile(states, CENTRAL, axis=0)
    central = ((low <= states) & (states <= high)).all(axis=1)
    covered = (lower <= truth) & (truth <= upper)
    return error(fit.drift(x, **extra), truth), covered[central].mean(), seconds, is_exact(fit, row)


def peer(row, seed):
    """The errors after and before selection, and the CPU seconds, in its recommended mode."""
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
    of_all_terms = inference.force_inferred
    inference.sparsify_force(criterion="PASTIS", p=1e-3)
    seconds = time.process_time() - began
    x, extra = (states[:, :1], {"v": states[:, 1:]}) if row.order == 2 else (states, {})
    forces = (inference.force_inferred, of_all_terms)
    return *(error(np.asarray(force(x, **extra)), truth) for force in forces), seconds


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rows", nargs="*", default=list(ROWS))
parser.add_argument("--replicates", type=int, default=20)
parser.add_argument("--method", choices=["likelihood", "equation"], default="likelihood")
parser.add_argument("--peer", type=int, nargs="?", const=1, default=0, metavar="REPLICATES")
options = parser.parse_args()
ratios = []
for name in options.rows:
    row = ROWS[name]
    runs = [ours(row, seed, options.method) for seed in range(options.replicates)]
    errors, coverages, seconds, exact = np.transpose(runs)
    selection = f", exact in {exact.sum():.0f} of {len(runs)}" * (options.method == "equation")
    print(
        f"{name}: error {errors.mean():.2g} (median {np.median(errors):.2g}, worst "
        f"{errors.max():.2g}), coverage {coverages.mean():.0%}, median {np.median(seconds):.2f} "
        f"CPU-s{selection}",
        flush=True,
    )
    if options.peer:
        selected, unselected, taken = np.median([peer(row, s) for s in range(options.peer)], axis=0)
        ratios.append([selected / np.median(errors), taken / np.median(seconds)])
        print(
            f"  SFI: median error {selected:.2g} ({unselected:.2g} unselected), {taken:.1f} CPU-s"
        )
if ratios:
    error_ratio, time_ratio = np.exp(np.log(ratios).mean(axis=0))
    print(f"SFI over ours (geometric means): error {error_ratio:.1f}, time {time_ratio:.0f}")
