"""The drift and the diffusion as cubic B-splines on a box, in standardised units."""

from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np

from driftlab.support.arrays import Array
from driftlab.support.compiled import specialise

TEMPLATE = Path(__file__).with_name("kernels.py")


def kernels(dimension: int) -> ModuleType:
    return specialise(TEMPLATE, f"D, ENTRIES = {dimension}, {2 * dimension - 1}")


@dataclass(frozen=True)
class Splines:
    """θ holds each drift component, then log σ₁ (atanh ρ, log σ₂), then each coordinate's noise."""

    box: Array  # (d, 2)
    drift_cells: int
    diffusion_cells: int

    @property
    def dimension(self) -> int:
        return len(self.box)

    @property
    def cells(self) -> tuple[int, int]:
        return self.drift_cells, self.diffusion_cells

    @property
    def fields(self) -> list[slice]:
        d = self.dimension
        sizes = [(self.drift_cells + 3) ** d] * d + [(self.diffusion_cells + 3) ** d] * (2 * d - 1)
        return [slice(stop - size, stop) for size, stop in zip(sizes, np.cumsum(sizes).tolist())]

    @property
    def size(self) -> int:
        return self.fields[-1].stop + self.dimension

    def anchors(self, cells: int) -> Array:
        """Where each B-spline peaks. A linear function's coefficients are its values there."""
        axes = [low + (high - low) * np.arange(-1, cells + 2) / cells for low, high in self.box]
        return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, self.dimension)

    def design(self, x: Array, cells: int) -> Array:
        matrix = np.zeros((len(x), (cells + 3) ** self.dimension))
        kernels(self.dimension).design(np.array(x, order="C"), self.box, cells, matrix)
        return matrix

    def evaluate(self, theta: Array, x: Array) -> tuple[Array, Array]:
        """b and σσ′, with shapes (n, d) and (n, d, d)."""
        drift, q = np.empty(x.shape), np.empty((*x.shape, self.dimension))
        kernel = kernels(self.dimension).evaluate
        kernel(np.array(x, order="C"), theta, self.box, self.cells, drift, q)
        return drift, q

    def resampled(self, theta: Array, source: "Splines") -> Array:
        """A start on these splines from parameters on others. Exact if those are linear."""
        drift = source.evaluate(theta, self.anchors(self.drift_cells))[0]
        x = self.anchors(self.diffusion_cells).clip(*source.box.T)
        design = source.design(x, source.diffusion_cells)
        diffusion = [design @ theta[field] for field in source.fields[self.dimension :]]
        return np.concatenate([*drift.T, *diffusion, theta[-self.dimension :]])
