"""The result of the likelihood method, in the data's units."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from driftlab.estimators.results import Info, LogLikelihood
from driftlab.models.diffusion import ScaleDiffusion
from driftlab.models.dynamics import Dynamics
from driftlab.models.errors import JointErrors, errors_of
from driftlab.models.features import FeatureField
from driftlab.models.fields import FittedField, FormulaField
from driftlab.models.memory import NoiseMemory
from driftlab.support.arrays import Array

VALUES_AT_A_TIME = 2**22  # of the arrays behind a band
NEARBY = 0.2  # standard deviations from a visited state, within which the posterior is trusted


@dataclass(frozen=True, eq=False)
class Reach:
    """Where the data was. However well a line fits it, it says nothing of other places."""

    visited: Array  # (k, size): a state from each small box that holds any
    spread: Array  # (size,)
    doubt: Array  # (d,): each component's unit of ignorance
    periods: tuple[float | None, ...] = ()
    nearby: float = NEARBY

    def nearest_turn(self, z: Array) -> Array:
        """The same states, with each periodic coordinate within half a period of the data's."""
        z = np.array(z, dtype=float)
        for j, period in enumerate(self.periods):
            if period:
                middle = (self.visited[:, j].min() + self.visited[:, j].max()) / 2
                z[:, j] -= period * np.rint((z[:, j] - middle) / period)
        return z

    def unknown(self, z: Array) -> Array:
        """A standard deviation for each component, which grows with the distance from the data."""
        return self.remoteness(z) * self.doubt

    def remoteness(self, z: Array) -> Array:
        """With shape (n, 1): 0 near the data, and about 1 at a standard deviation from it."""
        offsets = (z[:, None, : len(self.spread)] - self.visited) / self.spread
        away = (np.sqrt((offsets**2).sum(axis=2).min(axis=1, keepdims=True)) - self.nearby).clip(0)
        return away * (1 + away)


@dataclass(frozen=True, eq=False)
class StateSpaceFit:
    """Functions take states: positions, followed at order 2 by their velocities."""

    dynamics: Dynamics
    drift_errors: Array  # (parameters, k): independent errors of the drift's θ, one sd each
    unresolved_sd: Array  # (d,): of the drift's detail that is too fine for its field
    reach: Reach
    noise_sd: Array
    states: Array  # a sample of the filtered states
    innovations: Array  # a stretch of them, whitened
    info: Info
    warnings: list[str]
    noise_memory: NoiseMemory | None = None
    misfit: str | None = None
    likelihood: LogLikelihood | None = None
    # The errors of the diffusion and the noise, with the part of the drift's that goes with them.
    shared_errors: JointErrors | None = None
    noise_variance_se: Array | None = None  # (d,): a further error, which nothing shares

    @property
    def order(self) -> int:
        return self.dynamics.order

    @property
    def inputs(self) -> dict[int, list[int]]:
        """A spline depends on all its inputs. At order 2 the velocities follow the positions."""
        drift, every = self.dynamics.drift, list(range(self.dynamics.size))
        used = [
            drift.inputs_of(j) if isinstance(drift, FeatureField) else every
            for j in range(drift.outputs)
        ]
        return {j + 1: [i + 1 for i in inputs] for j, inputs in enumerate(used)}

    def drift(self, x: Array) -> Array:
        values = self.dynamics.drift(self.reach.nearest_turn(x))
        values[np.isnan(x).any(axis=1)] = np.nan
        return values

    def diffusion(self, x: Array) -> Array:
        sigma = self.dynamics.diffusion(self.reach.nearest_turn(x))
        sigma[np.isnan(x).any(axis=1)] = np.nan
        return sigma

    def deviations(self, x: Array) -> Array:
        """Independent errors of the drift, one standard deviation each: shape (k, n, d)."""
        assert isinstance(self.dynamics.drift, FittedField)
        gradient = self.dynamics.drift.gradient(self.reach.nearest_turn(x))
        errors = gradient.reshape(-1, gradient.shape[2]) @ self.drift_errors
        return np.moveaxis(errors.reshape(*gradient.shape[:2], self.drift_errors.shape[1]), 2, 0)

    @cached_property
    def errors(self) -> JointErrors | None:
        """All of them. The drift's own are what the shared ones leave of those behind its band."""
        shared = self.shared_errors
        if shared is None or self.noise_variance_se is None:
            return None
        # In units of each parameter's own error, so that no output is negligible beside another.
        sd = np.linalg.norm(np.hstack([self.drift_errors, shared.drift]), axis=1, keepdims=True)
        sd[sd == 0] = 1
        whole, part = self.drift_errors / sd, shared.drift / sd
        own = sd * errors_of(whole @ whole.T - part @ part.T)
        return shared.beside(own, np.diag(self.noise_variance_se)[:, self.noise_variance_se > 0])

    def drawn(self, shocks: Array) -> "StateSpaceFit":
        """The fit that these sizes of its errors would make true. It has no errors of its own."""
        errors, drift, diffusion = self.errors, self.dynamics.drift, self.dynamics.diffusion
        assert errors and isinstance(diffusion, ScaleDiffusion)
        assert not isinstance(drift, FormulaField)
        drift = drift.with_theta(drift.theta + errors.drift @ shocks)
        scales = diffusion.field.with_theta(diffusion.field.theta + errors.diffusion @ shocks)
        noise_sd = np.sqrt((self.noise_sd**2 + errors.noise_variance @ shocks).clip(0))
        memory = self.noise_memory
        return replace(
            StateSpaceFit(**self._plain_fields()),
            dynamics=replace(self.dynamics, drift=drift, diffusion=ScaleDiffusion(scales)),
            noise_sd=noise_sd,
            noise_memory=memory and replace(memory, sd=np.minimum(memory.sd, noise_sd)),
            drift_errors=self.drift_errors[:, :0],
            unresolved_sd=0 * self.unresolved_sd,
            reach=replace(self.reach, doubt=0 * self.reach.doubt),
            shared_errors=errors.only(slice(0)),
            noise_variance_se=0 * noise_sd,
            likelihood=None,
        )

    def _plain_fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(StateSpaceFit)}

    def band(self, x: Array, level: float) -> tuple[Array, Array]:
        per_point = max(self.reach.visited.size, self.dynamics.dimension * len(self.drift_errors))
        chunks = np.array_split(x, 1 + len(x) * per_point // VALUES_AT_A_TIME)
        variance = np.concatenate([self._variance(chunk) for chunk in chunks])
        drift, width = self.drift(x), NormalDist().inv_cdf((1 + level) / 2) * np.sqrt(variance)
        return drift - width, drift + width

    def _variance(self, x: Array) -> Array:
        unknown = self.reach.unknown(self.reach.nearest_turn(x))
        return (self.deviations(x) ** 2).sum(axis=0) + unknown**2 + self.unresolved_sd**2
