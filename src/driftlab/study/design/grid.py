"""Which labels a config's grid combines, and the limits on how much that may ask for."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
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
        # How many cells each label stands for, by axis.
        self._sizes = {axis: _combinations(config, axis) for axis in Labels._fields}
        for label, scheme in config.schemes.items():
            self._sizes["scheme"][label] *= scheme.rung_count
        entries = [list(_axes(config, index)) for index in range(len(config.grid))]
        if sum(self._count(axes) for axes in entries) > MAX_CELLS:
            raise InputError(f"grid: a study may have at most {MAX_CELLS:,} cells")
        # A cell that several entries name gets the most replicates that any asks for.
        self.replicates: dict[Labels, int] = {}
        for entry, axes in zip(config.grid, entries):
            wanted = entry.replicates or config.replicates
            for labels in map(Labels._make, product(*axes)):
                self.replicates[labels] = max(wanted, self.replicates.get(labels, 0))
        self._check_pairs()

    def cells_of(self, labels: Sequence[str]) -> int:
        """The labels are those of the first axes, or of all four."""
        return self._count([[label] for label in labels])

    def _count(self, axes: Sequence[Sequence[str]]) -> int:
        by_axis = zip(self._sizes.values(), axes)
        return math.prod(sum(sizes[label] for label in labels) for sizes, labels in by_axis)

    def _check_pairs(self) -> None:
        sharing: Counter[tuple[str, str, str]] = Counter()
        for model, noise, scheme, estimator in self.replicates:
            sharing[model, noise, scheme] += self._sizes["estimator"][estimator]
        pairs = sum(self.cells_of(key) * math.comb(count, 2) for key, count in sharing.items())
        if pairs > MAX_PAIRS:
            raise InputError(
                f"grid: a study may compare at most {MAX_PAIRS:,} pairs of cells that share a "
                f"series, and this one has {pairs:,}: use fewer estimators"
            )


def _combinations(config: StudyConfig, axis: str) -> dict[str, int]:
    counts = {label: entry.combinations for label, entry in config.section(axis).items()}
    if sum(counts.values()) > MAX_LABELS:
        largest = max(counts, key=counts.__getitem__)
        raise InputError(
            f"{axis}s.{largest}: sweep: with its sweeps, a study may have at most "
            f"{MAX_LABELS:,} {axis}s"
        )
    return counts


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
