"""The time to print a fit, and to give its JSON, over the time to make it."""

import time

import timing  # noqa: F401  # isort: skip

import numpy as np
from scipy.signal import lfilter

import driftlab

DT = 0.02
DIMENSIONS = {
    "likelihood": (1, 2, 3, 10),
    "equation": (1, 3),
    "spline": (1, 2, 3, 10, 100),
    "kernel": (1, 2, 3, 10, 100),
    "network": (1, 10, 100),
}


def seconds(work, *arguments, **options):
    began = time.process_time()
    return work(*arguments, **options), time.process_time() - began


def series(n, d):
    shocks = np.random.default_rng(0).normal(0, np.sqrt(DT), (n, d))
    return lfilter([1], [1, DT - 1], shocks, axis=0)


for method, dimensions in DIMENSIONS.items():
    for d in dimensions:
        quickly = {"steps": 1} if method == "network" else {}
        str(driftlab.fit(series(2000, d), DT, method=method, **quickly))  # imports and compiles
        fit, making = seconds(driftlab.fit, series(10_000, d), DT, method=method)
        printing = seconds(str, fit)[1] + seconds(fit.to_dict)[1]
        print(
            f"{method}, d = {d}: {printing:.2g} CPU-s, {printing / making:.2f} of the fit's",
            flush=True,
        )
