"""What is trained, and what comes back. Neither needs torch."""

from dataclasses import dataclass

import numpy as np

from driftlab.data.observations import Regression
from driftlab.support.arrays import Array

BATCH = 1024  # large, because each increment is mostly noise
ROWS_AT_A_TIME = 4096  # keeps the hidden layers in the processor's cache
MOST_STEPS = 6400  # bounds the time that a long series takes by default


@dataclass(frozen=True)
class Design:
    """Networks that share a design can be trained as one batched module."""

    inputs: int
    width: int
    depth: int
    members: int
    steps: int
    nonzero: int | None = None  # the weights that pruning keeps; None gives a linear skip instead


@dataclass(frozen=True)
class Task:
    design: Design
    x: Array  # (n, d), standardised
    target: Array  # (n, components), standardised
    weight: Array  # (n,), with mean 1
    penalty: Array  # (components,)
    favoured: Array  # (components, d): inputs that start larger and are penalised less


@dataclass
class Networks:
    """A stack of ReLU networks x ↦ W_L σ(… σ(x W_0 + b_0) …) + b_L, plus x·skip."""

    weights: list[Array]  # (networks, inputs, outputs)
    biases: list[Array]  # (networks, 1, outputs)
    skip: Array  # (networks, d, 1)

    def __getitem__(self, some: slice) -> "Networks":
        return Networks(
            [w[some] for w in self.weights], [b[some] for b in self.biases], self.skip[some]
        )

    def in_groups(self, size: int) -> list["Networks"]:
        return [self[first : first + size] for first in range(0, len(self.skip), size)]

    def __call__(self, x: Array) -> Array:
        """The outputs, with shape (networks, n)."""
        out = np.empty((len(self.skip), len(x)))
        for first in range(0, len(x), ROWS_AT_A_TIME):
            rows = x[first : first + ROWS_AT_A_TIME].astype(self.skip.dtype)
            values = self.hidden(rows)[-1] @ self.weights[-1] + self.biases[-1] + rows @ self.skip
            out[:, first : first + ROWS_AT_A_TIME] = values[..., 0]
        return out

    def hidden(self, x: Array) -> list[Array]:
        layers = [x]
        for weight, bias in zip(self.weights[:-1], self.biases):
            layer = layers[-1] @ weight
            layer += bias
            layers.append(np.maximum(layer, 0, out=layer))
        return layers[1:]


@dataclass(frozen=True)
class Standardised:
    """A regression in units where each coordinate has variance 1 and each component σ = 1."""

    centre: Array
    spread: Array
    unit: Array  # of each component's drift
    x: Array
    target: Array
    weight: Array
    horizon: Array  # the observed time in each component's units: its effective sample size

    @classmethod
    def of(
        cls, data: Regression, components: list[int], like: "Standardised | None" = None
    ) -> "Standardised":
        total, target = data.duration.sum(), data.target[:, components]
        if like is None:
            # Sums down the columns of a narrow table are several times quicker by einsum.
            centre = np.einsum("ij->j", data.x) / len(target)
            centred = data.x - centre
            spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(target))
            diffusion = data.duration**2 @ target**2 / total  # σ², from the squared increments
            unit = diffusion / spread[components]
            horizon = diffusion / spread[components] ** 2 * total
        else:
            centre, spread, unit, horizon = like.centre, like.spread, like.unit, like.horizon
            centred = data.x - centre
        return cls(
            centre,
            spread,
            unit,
            x=np.divide(centred, spread, out=np.empty(centred.shape, np.float32)),
            target=(target / unit).astype(np.float32),
            weight=(data.duration * len(target) / total).astype(np.float32),
            horizon=horizon,
        )


def steps_for(rows: int, epochs: float, least: int) -> int:
    """A power-of-two multiple of `least`, so that similar series share a design."""
    wanted = epochs * rows / BATCH
    doublings = max(0, round(np.log2(wanted / least)))
    return min(least * 2**doublings, MOST_STEPS)
