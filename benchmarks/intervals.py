"""How often the 95% intervals hold the truth, which comes from quadrature.

python benchmarks/intervals.py [--replicates 200] [--first 0] [CASE ...]

A figure that a fit does not give counts as a miss.
"""

import argparse
from typing import NamedTuple

import timing  # noqa: F401

# isort: split
import numpy as np
from scipy.integrate import cumulative_trapezoid

import driftlab
from driftlab.models.formula import evaluate

GRID = np.linspace(-6, 6, 48_001)
FIGURES = ["sigma", "noise", "sigma(end)", "mean rate", "barrier", "passage"]


class Case(NamedTuple):
    drift: str
    diffusion: str
    noise: float
    dt: float
    n: int
    start: float  # of the passage. The mean rate and the barrier are those of its well
    end: float
    two_wells: bool = True


CASES = {
    "linear": Case("-x", "1 + 0*x", 0.1, 0.005, 50_000, 0.0, 1.0, two_wells=False),
    "double": Case("2*x - x**3", "1 + 0*x", 0.15, 0.02, 20_000, -1.4, 1.4),
    "varying": Case("2*x - x**3", "1 + 0.25*tanh(x)", 0.1, 0.02, 25_000, -1.4, 1.4),
}


def truths(case: Case) -> dict[str, float]:
    drift, sigma = (evaluate(text, x=GRID) for text in (case.drift, case.diffusion))
    energy = 2 * np.log(sigma) - cumulative_trapezoid(2 * drift / sigma**2, GRID, initial=0)
    density = np.exp(energy.min() - energy)
    well = np.less(GRID, 0 if case.two_wells else np.inf)
    way = np.logical_and(case.start <= GRID, case.end >= GRID)
    mass = cumulative_trapezoid(density, GRID, initial=0)
    found = {
        "sigma": np.sqrt(np.average(sigma**2, weights=density)),
        "noise": case.noise,
        "sigma(end)": np.interp(case.end, GRID, sigma),
        "mean rate": -np.average(np.gradient(drift, GRID)[well], weights=density[well]),
        "passage": np.trapezoid(2 * mass[way] / (sigma**2 * density)[way], GRID[way]),
    }
    if case.two_wells:
        found["barrier"] = energy[np.abs(GRID) < 1].max() - energy[well].min()
    return found


def intervals(case: Case, seed: int) -> dict[str, tuple]:
    x = driftlab.simulate(case.drift, diffusion=case.diffusion, dt=case.dt, n=case.n, seed=seed)
    y = x + case.noise * np.random.default_rng([seed, 1]).standard_normal(case.n)
    fit = driftlab.fit(y, case.dt)
    found = {
        "sigma": fit.intervals["sigma"],
        "noise": fit.intervals["noise_sd"],
        "sigma(end)": fit.diffusion_band(case.end),
    }
    if wells := [point for point in fit.fixed_points if point.stable]:
        nearest = min(wells, key=lambda point: abs(point.x - case.start))
        found["mean rate"] = nearest.mean_rate_interval
    if fit.gives("passage_time"):
        found["passage"] = fit.passage_time(case.start, case.end)[1:]
        if fit.barriers:
            found["barrier"] = fit.barriers[0].height_interval
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    print(f"{'case':9}{'figure':12}{'truth':>8}{'covered':>9}{'below':>7}{'above':>7}{'width':>8}")
    for name in options.cases:
        seeds = range(options.first, options.first + options.replicates)
        results, truth = [intervals(CASES[name], seed) for seed in seeds], truths(CASES[name])
        for figure in filter(truth.__contains__, FIGURES):
            low, high = np.transpose([each.get(figure, (np.nan, np.nan)) for each in results])
            value = truth[figure]
            covered = np.mean((low <= value) & (value <= high))
            print(
                f"{name:9}{figure:12}{value:8.3f}{covered:9.1%}{np.mean(high < value):7.1%}"
                f"{np.mean(low > value):7.1%}{np.nanmedian(high - low) / value:8.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
