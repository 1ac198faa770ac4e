"""Values on a lattice, as an instrument or a file with few digits gives them."""

from dataclasses import dataclass

import numpy as np

from driftlab.support.arrays import Array, thin

SAMPLE = 4096  # values
LEAST_LEVELS = 3  # any two numbers lie on a lattice
LEAST_REPEATS = 2  # values per level: with fewer, the lattice is too fine to matter
OFF_LATTICE = 0.05  # in steps: room for levels that were printed with few digits


@dataclass(frozen=True)
class Lattice:
    origin: float
    step: float

    def borders_near(self, x: Array) -> Array:
        """The nearest points halfway between two levels."""
        return self.origin + self.step * (np.floor((x - self.origin) / self.step) + 0.5)

    def dithered(self, values: Array) -> Array:
        """Each level spread evenly over the values that round to it."""
        return values + self.step * np.random.default_rng(0).uniform(-0.5, 0.5, values.shape)


def find_lattice(values: Array) -> Lattice | None:
    sample = thin(values, at_most=SAMPLE)
    sample = sample[np.isfinite(sample)]
    levels = np.unique(sample)
    if len(levels) < LEAST_LEVELS:
        return None
    # Arithmetic, such as unwrapping an angle, may split a level in its last digits.
    levels = levels[np.r_[True, np.diff(levels) > 1e-9 * np.ptp(levels)]]
    if not LEAST_LEVELS <= len(levels) <= len(sample) / LEAST_REPEATS:
        return None
    gaps = np.diff(levels)
    places = np.r_[0, np.rint(gaps / np.quantile(gaps, 0.25, method="lower")).cumsum()]
    step, origin = np.polyfit(places, levels, 1)
    if np.abs(levels - origin - step * places).max() > OFF_LATTICE * step:
        return None
    return Lattice(float(origin), float(step))
