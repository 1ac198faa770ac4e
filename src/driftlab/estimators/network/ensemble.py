"""The drift that the default setting returns. Evaluating it needs no torch."""

from dataclasses import dataclass

import numpy as np

from driftlab.estimators.network import ridges
from driftlab.estimators.network.task import Networks
from driftlab.estimators.results import Info
from driftlab.support.arrays import Array


@dataclass
class Component:
    """One component of the drift: the ensemble's mean, a linear part, and ridges."""

    index: int
    unit: float  # of the drift
    inputs: list[int]
    ensemble: Networks
    gain: float  # undoes the ensemble's shrinkage
    linear: Array  # the constant, then a slope per coordinate
    ridges: list[ridges.Ridge]

    def __call__(self, z: Array) -> Array:
        values = self.gain * self.ensemble(z).mean(axis=0) + self.linear[0] + z @ self.linear[1:]
        return self.unit * (values + sum(ridge(z) for ridge in self.ridges))


@dataclass
class SparseEnsemble:
    centre: Array
    spread: Array
    components: list[Component]

    def drift(self, x: Array) -> Array:
        z = (x - self.centre) / self.spread
        values = np.full(x.shape, np.nan)
        for component in self.components:
            values[:, component.index] = component(z)
        return values

    @property
    def inputs(self) -> dict[int, list[int]]:
        """For each component, the coordinates that it depends on. Both count from 1."""
        return {part.index + 1: [j + 1 for j in part.inputs] for part in self.components}

    @property
    def info(self) -> Info:
        info: Info = {}
        for component, used in self.inputs.items():
            info[f"inputs_b{component}"] = " ".join(f"x{j}" for j in used)
        info["inputs_used"] = float(np.mean([len(used) for used in self.inputs.values()]))
        return info
