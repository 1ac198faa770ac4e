"""The variance of long default paths against the invariant law's, from short steps to long ones."""

import numpy as np
from scipy import integrate, stats

import driftlab

RELAXATIONS = 400_000  # in all, which leaves a standard error of 0.1% to 0.7%
PATHS = 64
STEPS = (0.001, 0.03, 1)  # in relaxation times


def variance_under(log_density):
    def moment(power):
        return integrate.quad(lambda x: x**power * np.exp(log_density(x)), -6, 6, points=[0])[0]

    return moment(2) / moment(0)  # these laws are symmetric


MODELS = [  # drift, diffusion, relaxation time, variance
    ("-x", "1", 1, 0.5),
    ("2*x - x**3", "1", 0.25, variance_under(lambda x: 2 * x**2 - x**4 / 2)),
    ("-50*x**5", "1", 0.15, variance_under(lambda x: -100 * x**6 / 6)),
    ("-sign(x)", "1", 2, 0.5),
    ("0.04 - x", "0.25*sqrt(x)", 1, stats.gamma(1.28, scale=1 / 32).var()),
    ("0.25 - x", "sqrt(x)", 1, stats.gamma(0.5, scale=0.5).var()),
    ("0.2*(1 - x) - 0.3*x", "sqrt(x*(1 - x))", 2, stats.beta(0.4, 0.6).var()),
    ("1/x - x", "1", 0.5, stats.maxwell(scale=0.5**0.5).var()),
    ("x*(1 - x)", "0.8*x", 1, stats.gamma(2.125, scale=0.32).var()),
]

print(f"| Drift | σ | Error in % at steps of {', '.join(map(str, STEPS))} relaxation times |")
for drift, diffusion, relaxation, variance in MODELS:
    errors = []
    for seed, step in enumerate(STEPS):
        n, dt = round(RELAXATIONS / PATHS / step), step * relaxation
        moments = []
        for group in range(PATHS // 16):
            x = driftlab.simulate(drift, diffusion, dt=dt, n=n, paths=16, seed=100 * seed + group)
            moments += [(path.mean(), path @ path / n) for path in x]
        means, squares = np.transpose(moments)
        ratios = (squares - 2 * means * means.mean() + means.mean() ** 2) / variance
        errors.append(f"{100 * (ratios.mean() - 1):+.1f} ± {100 * stats.sem(ratios):.1f}")
    print(f"| `{drift}` | `{diffusion}` | {', '.join(errors)} |", flush=True)
