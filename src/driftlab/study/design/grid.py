"""Which labels a config's grid combines, and the limits on how much that may ask for."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from driftlab.study.design.config import MAX_LABELS, StudyConfig
from driftlab.support.errors import InputError, unknown

MAX_CELLS = 50_000
MAX_PAIRS = 10**6  # the summary compares every two estimators that share a series


class Labels(NamedTuple):
    model: str
    noise: str
    scheme: str
    estimator: str


class Grid:
    """Counts before it expands, so that a study that is too large is refused at once."""

    def __init__(self, config: StudyConfig) -> None:
        self._rungs = {label: len(scheme.sizes) for label, scheme in config.schemes.items()}
        self._variants = {
            label: math.prod(map(len, entry.sweep.values()))
            for label, entry in config.estimators.items()
        }
        if sum(self._variants.values()) > MAX_LABELS:
            largest = max(self._variants, key=self._variants.__getitem__)
            raise InputError(
                f"estimators.{largest}: sweep: with its sweeps, a study may have at most "
                f"{MAX_LABELS:,} estimators"
            )
        entries = [list(_axes(config, index)) for index in range(len(config.grid))]
        if sum(self._count(*axes) for axes in entries) > MAX_CELLS:
            raise InputError(f"grid: a study may have at most {MAX_CELLS:,} cells")
        named = (Labels(*labels) for axes in entries for labels in product(*axes))
        self.labels = list(dict.fromkeys(named))
        self.cells = sum(
            self._rungs[each.scheme] * self._variants[each.estimator] for each in self.labels
        )
        self._check_pairs()

    def _count(
        self, models: list[str], noises: list[str], schemes: list[str], estimators: list[str]
    ) -> int:
        rungs = sum(self._rungs[label] for label in schemes)
        variants = sum(self._variants[label] for label in estimators)
        return len(models) * len(noises) * rungs * variants

    def _check_pairs(self) -> None:
        sharing: Counter[tuple[str, str, str]] = Counter()
        for model, noise, scheme, estimator in self.labels:
            sharing[model, noise, scheme] += self._variants[estimator]
        pairs = sum(self._rungs[key[2]] * math.comb(count, 2) for key, count in sharing.items())
        if pairs > MAX_PAIRS:
            raise InputError(
                f"grid: a study may compare at most {MAX_PAIRS:,} pairs of cells that share a "
                f"series, and this one has {pairs:,}: use fewer estimators"
            )


def _axes(config: StudyConfig, index: int) -> Iterator[list[str]]:
    for kind in Labels._fields:
        axis = f"{kind}s"
        chosen, defined = getattr(config.grid[index], axis), getattr(config, axis)
        for label in chosen or []:
            if label not in defined:
                raise InputError(f"grid.{index}.{axis}: {unknown(kind, label, defined)}")
        if chosen == []:
            raise InputError(f"grid.{index}.{axis}: is empty; omit it to mean all")
        yield chosen or list(defined)
