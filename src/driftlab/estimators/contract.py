"""The contract that built-in estimators and users' own share.

An estimator is a function `fit(observations, rng, **settings)`. Its result needs only
`drift(x)`, from shape (n, d) to (n, d). These are optional:

- `band(x, level)`: a lower and an upper array like the drift's;
- `diffusion(x)`: σ with shape (n, d, d);
- `noise_sd`: one number per coordinate;
- `deviations(x)`: shape (k, n, d), independent errors of the drift, for fixed points' intervals;
- `candidates(x)`: shape (k, n, d), every fit that it chose from, for oracle ratios;
- `info`: a dict of scalars;
- `warnings`: a list of sentences.

A `fit_many(observations, rngs, **settings)` beside `fit` takes lists and fits them together.
"""

from typing import Protocol

from driftlab.support.arrays import Array


class Estimate(Protocol):
    def drift(self, x: Array) -> Array: ...
