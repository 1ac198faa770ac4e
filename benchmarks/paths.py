"""How often the 95% bands of `smooth` and `forecast` hold the true state of a noisy double well."""

import numpy as np

import driftlab

DRIFT, DT, N = "2*x - x**3", 0.01, 20_000
NOISES = (0.1, 0.4)
FITS = 20
ORIGINS = 10  # of forecasts from each fit, each on a new path
PAST, HORIZONS = 100, (1, 10, 100, 300)  # in steps
GAP, GAP_EVERY = 50, 500  # values


def holds(table, truth):
    return ((table.low <= truth) & (truth <= table.high)).to_numpy()


def replicate(noise, seed):
    rng = np.random.default_rng(seed)
    x = driftlab.simulate(DRIFT, dt=DT, n=N, seed=seed)
    y = x + rng.normal(0, noise, N)
    in_gap = np.arange(N) % GAP_EVERY >= GAP_EVERY - GAP
    y[in_gap] = np.nan
    fit = driftlab.fit(y, DT)
    smoothed = holds(fit.smooth(y), x)

    steps = max(HORIZONS)
    new = driftlab.simulate(DRIFT, dt=DT, n=PAST + steps, paths=ORIGINS, seed=seed + 1)
    pasts = new[:, :PAST] + rng.normal(0, noise, (ORIGINS, PAST))
    ahead = holds(fit.forecast(list(pasts), steps, seed=seed), new[:, PAST:].ravel())
    by_step = ahead.reshape(ORIGINS, steps).mean(axis=0)
    at_horizons = by_step[np.subtract(HORIZONS, 1)]
    shares = [smoothed[~in_gap].mean(), smoothed[in_gap].mean(), *at_horizons, by_step.mean()]
    return [*(100 * np.array(shares)), len(fit.events(y))]


columns = ["Smoothed", "In gaps", *(f"{h} ahead" for h in HORIZONS), "All steps", "False events"]
print(f"| Noise | {' | '.join(columns)} |")
for case, noise in enumerate(NOISES):
    results = np.array([replicate(noise, 1000 * case + 2 * k) for k in range(FITS)])
    shares, errors = results[:, :-1].mean(axis=0), results[:, :-1].std(axis=0, ddof=1) / FITS**0.5
    cells = " | ".join(f"{share:.1f} ± {error:.1f}" for share, error in zip(shares, errors))
    print(f"| {noise} | {cells} | {results[:, -1].sum():.0f} |", flush=True)
