"""The search over 30 splines at n = 1e5, against scipy's make_lsq_spline."""

from functools import partial

from timing import best_seconds  # isort: skip

import numpy as np
from scipy.interpolate import make_lsq_spline

import driftlab

DT = 1e-2
y = driftlab.simulate("2*x - x**3", dt=DT, n=100_002, seed=0)
settings = {"interval": (-2, 2), "diffusion_bound": 1, "noise_variance": 1, "max_level": 4}


def ours():
    return driftlab.fit(y, DT, method="spline", block=1, **settings)


def peer(method):
    x, target = y[:-2], np.diff(y[1:]) / DT
    kept = np.flatnonzero(np.abs(x) <= 2)
    kept = kept[x[kept].argsort()]
    x, target = x[kept], target[kept]
    fits = []
    for m in range(5):
        for r in range(1, 7):
            knots = np.r_[[-2] * r, np.linspace(-2, 2, 2**m + 1), [2] * r]
            spline = make_lsq_spline(x, target, knots, r, method=method)
            fits.append((np.sum((spline(x) - target) ** 2) + 6 * (2**m + r) / DT, spline))
    return fits


grid = np.linspace(-2, 2, 401)
theirs = np.array([spline(grid) for _, spline in peer("qr")])
gap = np.abs(ours().estimate.candidates(grid[:, None])[..., 0] - theirs).max()
seconds = best_seconds(ours, 20)
print(f"driftlab: {seconds * 1e3:.1f} ms; largest difference over all candidates: {gap:.1e}")
for method in ("qr", "norm-eq"):
    theirs = best_seconds(partial(peer, method))
    print(f"make_lsq_spline({method}): {theirs * 1e3:.0f} ms, ratio {theirs / seconds:.0f}")
