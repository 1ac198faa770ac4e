"""Euler's scheme against a jitted jax.lax.scan, both in double precision on one core."""

from functools import partial

from timing import best_seconds  # isort: skip

import jax
import jax.numpy as jnp

import driftlab

jax.config.update("jax_enable_x64", True)
DT = 1e-3
MODELS = {
    "-2*x + 3*sin(x)": lambda x: -2 * x + 3 * jnp.sin(x),
    "2*x - x**3": lambda x: 2 * x - x**3,
}


@partial(jax.jit, static_argnums=(0, 1))
def scan(drift, shape, key):
    def step(x, shock):
        x = x + drift(x) * DT + shock
        return x, x

    return jax.lax.scan(step, jnp.zeros(shape[1:]), jax.random.normal(key, shape) * DT**0.5)[1]


def peer(drift, shape):
    return scan(drift, shape, jax.random.key(0)).block_until_ready()


for formula, drift in MODELS.items():
    for paths, n in [(None, 2_000_000), (50, 200_000)]:
        ours = best_seconds(partial(driftlab.simulate, formula, dt=DT, n=n, paths=paths, seed=0))
        theirs = best_seconds(partial(peer, drift, (n, paths) if paths else (n,)))
        steps = n * (paths or 1) / 1e9
        print(
            f"{formula:16} {paths or 1:2} paths: {ours / steps:4.1f} ns a step, "
            f"jax {theirs / steps:4.1f}, ratio {theirs / ours:.1f}"
        )
