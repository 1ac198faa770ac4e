"""What is known beside each value: the size of its noise, and covariates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from driftlab.support.arrays import Array


@dataclass(frozen=True, eq=False)
class Side:
    """Each array has a row for each value, and no column if there is nothing of its kind."""

    noise_variances: Array  # (n, d)
    covariates: Array  # (n, k)
    names: tuple[str, ...] = ()  # of the covariates

    @classmethod
    def empty(cls, rows: int) -> Self:
        return cls(np.empty((rows, 0)), np.empty((rows, 0)))

    @property
    def table(self) -> Array:
        return np.hstack([self.noise_variances, self.covariates])

    def with_table(self, table: Array, counts: Array | int = 1) -> Self:
        """From rows of `table` that are each the mean of `counts` rows of this one's."""
        variances, covariates = np.hsplit(table, [self.noise_variances.shape[1]])
        variances = variances / np.reshape(counts, (-1, 1))
        return replace(self, noise_variances=variances, covariates=covariates)


def regrouped(
    side: Side | None, means: Callable[[Array], Array], counts: Array | int = 1
) -> Side | None:
    """What goes with values of which `means` picks some, or averages groups of `counts`."""
    return None if side is None else side.with_table(means(side.table), counts)
