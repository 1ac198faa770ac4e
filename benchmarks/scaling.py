"""Time and memory of the likelihood against the length of the series."""

import tracemalloc
from functools import partial

from timing import best_seconds  # isort: skip

import numpy as np

import driftlab

for n in (10**5, 10**6, 10**7):
    y = driftlab.simulate("2*x - x**3", dt=1e-3, n=n, seed=0)
    y += np.random.default_rng(0).normal(0, 0.3, n)
    seconds = best_seconds(partial(driftlab.fit, y, 1e-3), repeats=2)
    tracemalloc.start()
    driftlab.fit(y, 1e-3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"n = {n:.0e}: {seconds:.2f} s, {1e9 * seconds / n:.0f} ns and {peak / n:.0f} bytes a point"
    )
