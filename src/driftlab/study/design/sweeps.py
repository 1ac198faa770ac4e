"""One mechanism for `sweep:` in every section: an entry becomes one for each combination."""

from dataclasses import dataclass
from itertools import combinations, product
from typing import Generic, TypeVar

from pydantic import ValidationError

from driftlab.study.design.config import describe
from driftlab.study.design.entries import Entry
from driftlab.support.errors import InputError, naming

Config = TypeVar("Config", bound=Entry)
Expanded = TypeVar("Expanded", bound=Entry, covariant=True)


@dataclass(frozen=True, eq=False)
class Choice(Generic[Expanded]):
    """An entry of the config, with one value for each name that it sweeps."""

    label: str  # such as ou[theta=2]
    entry: str  # its label in the config, which a sweep shares
    config: Expanded  # with the swept values in their places
    swept: dict[str, object]


def expand(label: str, entry: Config) -> list[Choice[Config]]:
    for name, values in entry.sweep.items():
        with naming(f"sweep.{name}"):
            _check_distinct(values)
    choices = []
    for combination in product(*entry.sweep.values()):
        swept = dict(zip(entry.sweep, combination))
        suffix = ",".join(f"{name}={value}" for name, value in swept.items())
        try:
            config = entry.with_values(swept)
        except ValidationError as error:
            raise InputError(f"sweep: with {suffix}: {describe(error, depth=1)}") from None
        choices.append(Choice(f"{label}[{suffix}]" if swept else label, label, config, swept))
    return choices


def _check_distinct(values: list[object]) -> None:
    for first, second in combinations(values, 2):
        # To Python, True equals 1.
        if first == second and isinstance(first, bool) == isinstance(second, bool):
            raise InputError(f"the value {first!r} appears twice")
