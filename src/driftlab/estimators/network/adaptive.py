"""The default setting: an ensemble that finds its inputs from the data."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from driftlab.data.observations import Observations
from driftlab.estimators.network.ensemble import Component, SparseEnsemble
from driftlab.estimators.network.filtering import filtered
from driftlab.estimators.network.layers import Layers
from driftlab.estimators.network.options import NetworkSettings
from driftlab.estimators.network.ridge_fitting import Remainder, fit_ridges
from driftlab.estimators.network.screening import nonlinear_inputs
from driftlab.estimators.network.task import Design, Networks, Standardised, Task, steps_for
from driftlab.estimators.settings import component_indices

WIDTH, DEPTH = 32, 2  # small, because the ridges add the fine detail
# The penalty is PENALTY / T^PENALTY_POWER: it falls with T, as the noise in the contrast does.
PENALTY, PENALTY_POWER = 10.0, 0.7
EPOCHS = 4
LEAST_STEPS = 200  # Adam needs about so many, however short the series
LONGEST_INCREMENT = 0.04  # in units of variance / σ²: short enough to bias the drift little
LEAST_ROWS = 4096  # longer increments must still fill a few batches
PROBES = 4096  # points at which the networks' slopes are averaged
# The corrections to the gain and to the slopes have a prior sd of about 0.2. The constant is free.
CONSTANT_PRECISION, CORRECTION_PRECISION = 1e-6, 30
MOST_OBLIQUE = 2  # ridges that lie along no coordinate


class Recipe:
    """Prepares a series' `task` for training, and corrects the trained networks."""

    def __init__(self, observations: Observations, settings: NetworkSettings) -> None:
        self.device = settings.device
        self.components = component_indices(settings.components, observations.dimension)
        states = observations if observations.scales.clean else filtered(observations)
        self.data = Standardised.of(states.regression(), self.components)
        coarse = self._coarsened(states)
        steps = settings.steps or steps_for(len(coarse.x), EPOCHS, LEAST_STEPS)
        design = Design(observations.dimension, WIDTH, DEPTH, settings.members, steps)
        penalty = PENALTY / self.data.horizon**PENALTY_POWER
        favoured = nonlinear_inputs(coarse, settings.device)
        self.task = Task(design, coarse.x, coarse.target, coarse.weight, penalty, favoured)

    def _coarsened(self, states: Observations) -> Standardised:
        """Longer increments carry the same information in fewer rows. `finish` undoes the bias."""
        rows = len(self.data.x)
        longest = int(LONGEST_INCREMENT * rows / self.data.horizon.max())
        span = min(longest, rows // LEAST_ROWS)
        if span <= 1:
            return self.data
        return Standardised.of(states.long_increments(span), self.components, like=self.data)

    def corrected(self, networks: Networks) -> tuple[SparseEnsemble, list[Remainder]]:
        """The drift without its ridges, and what each component leaves for them."""
        data = self.data
        x = torch.as_tensor(data.x, device=self.device).T.contiguous()
        weight = torch.tensor(data.weight, device=self.device).double()
        probes = x[:, :: max(1, len(data.x) // PROBES)].contiguous()
        components, remainders = [], []
        for k, members in enumerate(networks.in_groups(self.task.design.members)):
            horizon = float(data.horizon[k])
            ensemble = Layers.of(members, x.device)
            used = _inputs_that_matter(ensemble, probes, horizon)
            ensemble.weights[0].mul_(used)
            ensemble.skip.mul_(used)

            # Least squares on single increments undoes the shrinkage.
            output = ensemble.mean(x)
            residual = torch.tensor(data.target[:, k], device=self.device).double() - output
            features = torch.vstack([torch.ones_like(output), output, x[used]]).double()
            correction = _correction(features, residual, weight * (horizon / len(weight)))
            residual -= correction @ features

            directions = _ridge_directions(ensemble, probes, used)
            remainders.append(Remainder(x, residual, weight, horizon, directions))
            inputs = used.nonzero()[:, 0].tolist()
            constant, gain, *slopes = correction.tolist()
            linear = np.zeros(1 + len(used))
            linear[0] = constant
            linear[1:][inputs] = slopes
            index, unit = self.components[k], data.unit[k]
            components.append(
                Component(index, unit, inputs, ensemble.export(), 1 + gain, linear, ridges=[])
            )
        return SparseEnsemble(data.centre, data.spread, components), remainders


def finish(recipes: Sequence[Recipe], trained: Sequence[Networks]) -> list[SparseEnsemble]:
    """The drift of each series. The ridges of all of them are fitted together."""
    corrected = [recipe.corrected(networks) for recipe, networks in zip(recipes, trained)]
    fit_ridges([remainder for _, remainders in corrected for remainder in remainders])
    for drift, remainders in corrected:
        for component, remainder in zip(drift.components, remainders):
            component.ridges = remainder.ridges
    return [drift for drift, _ in corrected]


def _inputs_that_matter(ensemble: Layers, probes: Tensor, horizon: float) -> Tensor:
    """A mask of the inputs whose effect would stand out from the noise."""
    mean_square_slope = ensemble.mean_slopes(probes).square().mean(dim=1)
    # T × slope² is about χ² with one degree of freedom for an idle input. The threshold grows
    # with T, so that idle inputs are kept ever more rarely.
    return horizon * mean_square_slope > 3 + math.sqrt(horizon) / 20


def _correction(features: Tensor, residual: Tensor, information: Tensor) -> Tensor:
    """The posterior mean of the coefficients. `information` is 1/variance of each residual."""
    weighted = features * information
    prior = features.new_tensor([CONSTANT_PRECISION] + [CORRECTION_PRECISION] * (len(features) - 1))
    mean: Tensor = torch.linalg.solve(weighted @ features.T + prior.diag(), weighted @ residual)
    return mean


def _ridge_directions(ensemble: Layers, probes: Tensor, used: Tensor) -> Tensor:
    """Those in which the ensemble's slope varies most, then each coordinate that it uses."""
    directions = torch.eye(len(used), dtype=torch.float64, device=used.device)[used]
    if len(directions) > 1:
        _, axes = torch.linalg.eigh(ensemble.mean_slopes(probes).double().cov())
        most_varying_first = axes.T.flip(0) * used
        oblique = most_varying_first[: min(len(directions) - 1, MOST_OBLIQUE)]
        directions = torch.vstack([oblique, directions])
    # Scaled so that the data has a standard deviation of 1 along each.
    along = directions @ (probes - probes.mean(dim=1, keepdim=True)).double()
    return directions / (along.square().mean(dim=1, keepdim=True).sqrt() + 1e-9)
