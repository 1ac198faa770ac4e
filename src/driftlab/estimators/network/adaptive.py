"""The default setting: an ensemble that finds its inputs from the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from driftlab.data.observations import Observations
from driftlab.estimators.network import ridges
from driftlab.estimators.network.options import NetworkSettings
from driftlab.estimators.network.screening import nonlinear_inputs
from driftlab.estimators.network.task import Design, Networks, Standardised, Task, steps_for
from driftlab.estimators.settings import component_indices
from driftlab.support.arrays import Array

WIDTH, DEPTH = 32, 2
PENALTY, PENALTY_POWER = 10.0, 0.7  # the penalty is PENALTY / T^PENALTY_POWER
EPOCHS, LEAST_STEPS = 6, 300
LONGEST_INCREMENT = 0.04  # in units of variance / σ²
PROBES = 4096


@dataclass
class Component:
    index: int
    unit: float
    inputs: list[int]
    ensemble: Networks
    gain: float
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
        z, values = (x - self.centre) / self.spread, np.full(x.shape, np.nan)
        for component in self.components:
            values[:, component.index] = component(z)
        return values

    @property
    def inputs(self) -> dict[int, list[int]]:
        """For each component, the coordinates that it depends on. Both count from 1."""
        return {part.index + 1: [j + 1 for j in part.inputs] for part in self.components}

    @property
    def info(self) -> dict[str, Any]:
        listed = {
            f"inputs_b{j}": " ".join(f"x{i}" for i in used) for j, used in self.inputs.items()
        }
        return listed | {"inputs_used": np.mean([len(used) for used in self.inputs.values()])}


class Recipe:
    def __init__(self, observations: Observations, settings: NetworkSettings) -> None:
        components = component_indices(settings.components, observations.dimension)
        self.components = components
        if observations.scales.clean:
            states = observations
        else:
            from driftlab.estimators.network.filtering import filtered

            states = filtered(observations)
        self.data = coarse = Standardised.of(states.regression(), components)
        # Longer increments carry the same information in fewer rows. `finish` undoes their bias.
        span = int(LONGEST_INCREMENT * len(self.data.x) / self.data.horizon.max())
        if (span := min(span, len(self.data.x) // 4096)) > 1:
            coarse = Standardised.of(states.long_increments(span), components, like=self.data)
        steps = settings.steps or steps_for(len(coarse.x), EPOCHS, LEAST_STEPS)
        design = Design(observations.dimension, WIDTH, DEPTH, settings.members, steps)
        penalty = PENALTY / self.data.horizon**PENALTY_POWER
        information = np.outer(coarse.weight, self.data.horizon / len(coarse.x)).astype(np.float32)
        favoured = nonlinear_inputs(coarse.x, coarse.target, information)
        self.task = Task(design, coarse.x, coarse.target, coarse.weight, penalty, favoured)

    def finish(self, networks: Networks) -> SparseEnsemble:
        size = self.task.design.members
        parts = [
            self._refine(k, networks[k * size : (k + 1) * size])
            for k in range(len(self.components))
        ]
        return SparseEnsemble(self.data.centre, self.data.spread, parts)

    def _refine(self, k: int, ensemble: Networks) -> Component:
        x, target, horizon = self.data.x, self.data.target[:, k], self.data.horizon[k]
        information = self.data.weight * np.float32(horizon / len(x))
        probes = x[:: max(1, len(x) // PROBES)]
        # An input stays if what it adds would stand out from the noise.
        effect = (ensemble.gradients(probes).mean(axis=0) ** 2).mean(axis=0)
        used = horizon * effect > 3 + np.sqrt(horizon) / 20
        ensemble.weights[0][:, ~used] = ensemble.skip[:, ~used] = 0

        # Least squares on single increments undoes the shrinkage.
        features = np.column_stack([np.ones(len(x)), ensemble(x).mean(axis=0), x[:, used]])
        residual = target - features[:, 1]
        weighted = features.T * information
        prior = np.diag([1e-6, 30, *[30] * used.sum()])
        shift = np.linalg.solve(weighted @ features + prior, weighted @ residual)
        residual -= features @ shift
        linear = np.r_[shift[0], np.zeros(len(used))]
        linear[1:][used] = shift[2:]

        slopes = ensemble.gradients(probes).mean(axis=0)
        bends = np.linalg.eigh(np.atleast_2d(np.cov(slopes.T)))[1][:, ::-1].T * used
        found = []
        for direction in [*bends[: np.clip(used.sum() - 1, 0, 2)], *np.eye(len(used))[used]]:
            direction = direction / ((probes @ direction).std() + 1e-9)
            ridge, evidence = ridges.fit_ridge(x, residual, information, direction)
            if evidence > ridges.MIN_EVIDENCE:
                found.append(ridge)
                residual -= ridge(x)
        inputs = np.flatnonzero(used).tolist()
        return Component(
            self.components[k], self.data.unit[k], inputs, ensemble, 1 + shift[1], linear, found
        )
