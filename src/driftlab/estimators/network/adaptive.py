"""The default setting: an ensemble that finds its inputs from the data."""

from dataclasses import dataclass

import numpy as np

from driftlab.data.observations import Observations
from driftlab.estimators.network import ridges
from driftlab.estimators.network.filtering import filtered
from driftlab.estimators.network.options import NetworkSettings
from driftlab.estimators.network.screening import nonlinear_inputs
from driftlab.estimators.network.task import Design, Networks, Standardised, Task, steps_for
from driftlab.estimators.results import Info
from driftlab.estimators.settings import component_indices
from driftlab.support.arrays import Array

WIDTH, DEPTH = 32, 2  # small, because the ridges add the fine detail
# The penalty is PENALTY / T^PENALTY_POWER: it falls with T, as the noise in the contrast does.
PENALTY, PENALTY_POWER = 10.0, 0.7
EPOCHS = 6
LEAST_STEPS = 300  # Adam needs about so many, however short the series
LONGEST_INCREMENT = 0.04  # in units of variance / σ²: short enough to bias the drift little
LEAST_ROWS = 4096  # longer increments must still fill a few batches
PROBES = 4096  # points at which the networks' slopes are averaged
# The corrections to the gain and to the slopes have a prior sd of about 0.2. The constant is free.
CONSTANT_PRECISION, CORRECTION_PRECISION = 1e-6, 30
MOST_OBLIQUE = 2  # ridges that lie along no coordinate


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


class Recipe:
    """Prepares a series' `task` for training, and turns the trained networks into its drift."""

    def __init__(self, observations: Observations, settings: NetworkSettings) -> None:
        self.components = component_indices(settings.components, observations.dimension)
        states = observations if observations.scales.clean else filtered(observations)
        self.data = Standardised.of(states.regression(), self.components)
        coarse = self._coarsened(states)
        steps = settings.steps or steps_for(len(coarse.x), EPOCHS, LEAST_STEPS)
        design = Design(observations.dimension, WIDTH, DEPTH, settings.members, steps)
        penalty = PENALTY / self.data.horizon**PENALTY_POWER
        information = np.outer(coarse.weight, self.data.horizon / len(coarse.x)).astype(np.float32)
        favoured = nonlinear_inputs(coarse.x, coarse.target, information)
        self.task = Task(design, coarse.x, coarse.target, coarse.weight, penalty, favoured)

    def _coarsened(self, states: Observations) -> Standardised:
        """Longer increments carry the same information in fewer rows. `finish` undoes the bias."""
        rows = len(self.data.x)
        longest = int(LONGEST_INCREMENT * rows / self.data.horizon.max())
        span = min(longest, rows // LEAST_ROWS)
        if span <= 1:
            return self.data
        return Standardised.of(states.long_increments(span), self.components, like=self.data)

    def finish(self, networks: Networks) -> SparseEnsemble:
        ensembles = networks.in_groups(self.task.design.members)
        parts = [self._refine(k, ensemble) for k, ensemble in enumerate(ensembles)]
        return SparseEnsemble(self.data.centre, self.data.spread, parts)

    def _refine(self, k: int, ensemble: Networks) -> Component:
        x, target, horizon = self.data.x, self.data.target[:, k], self.data.horizon[k]
        information = self.data.weight * np.float32(horizon / len(x))  # 1 / variance of a target
        probes = x[:: max(1, len(x) // PROBES)]
        used = _inputs_that_matter(ensemble, probes, horizon)
        ensemble.weights[0][:, ~used] = 0
        ensemble.skip[:, ~used] = 0

        # Least squares on single increments undoes the shrinkage.
        features = np.column_stack([np.ones(len(x)), ensemble(x).mean(axis=0), x[:, used]])
        residual = target - features[:, 1]
        weighted = features.T * information
        prior = np.diag([CONSTANT_PRECISION] + [CORRECTION_PRECISION] * (1 + used.sum()))
        correction = np.linalg.solve(weighted @ features + prior, weighted @ residual)
        residual -= features @ correction
        slopes = np.zeros(len(used))
        slopes[used] = correction[2:]

        found = []
        for direction in _ridge_directions(ensemble, probes, used):
            ridge, evidence = ridges.fit_ridge(x, residual, information, direction)
            if evidence > ridges.MIN_EVIDENCE:
                found.append(ridge)
                residual -= ridge(x)
        return Component(
            index=self.components[k],
            unit=self.data.unit[k],
            inputs=np.flatnonzero(used).tolist(),
            ensemble=ensemble,
            gain=1 + correction[1],
            linear=np.append(correction[0], slopes),
            ridges=found,
        )


def _inputs_that_matter(ensemble: Networks, probes: Array, horizon: float) -> Array:
    """A mask of the inputs whose effect would stand out from the noise."""
    mean_square_slope = (ensemble.gradients(probes).mean(axis=0) ** 2).mean(axis=0)
    # T × slope² is about χ² with one degree of freedom for an idle input. The threshold grows
    # with T, so that idle inputs are kept ever more rarely.
    return np.asarray(horizon * mean_square_slope > 3 + np.sqrt(horizon) / 20)


def _ridge_directions(ensemble: Networks, probes: Array, used: Array) -> list[Array]:
    """Those in which the ensemble's slope varies most, then each coordinate that it uses."""
    slopes = ensemble.gradients(probes).mean(axis=0)
    _, axes = np.linalg.eigh(np.atleast_2d(np.cov(slopes.T)))
    most_varying_first = axes[:, ::-1].T * used
    oblique = most_varying_first[: np.clip(used.sum() - 1, 0, MOST_OBLIQUE)]
    coordinates = np.eye(len(used))[used]
    # Scaled so that the data has a standard deviation of 1 along each.
    return [axis / ((probes @ axis).std() + 1e-9) for axis in [*oblique, *coordinates]]
