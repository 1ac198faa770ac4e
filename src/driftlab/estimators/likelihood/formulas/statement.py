"""What a user's formulas say: their order, their covariates and their unknown parameters."""

import keyword
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from driftlab.data.observations import Observations
from driftlab.data.side import Side
from driftlab.estimators.likelihood.settings import LikelihoodSettings
from driftlab.models import formula
from driftlab.models.diffusion import ZERO
from driftlab.simulation.arguments import as_matrix, listed
from driftlab.support.errors import InputError, naming, unknown

TIME = "t"
MAX_PARAMETERS = 200  # their information is a dense matrix, summed in double precision
MAX_COVARIATES = 16
MAX_CORRELATED = 3  # coordinates; the formulas of a Cholesky factor soon grow very long
NAME = re.compile(r"(?<![\w.])[^\W\d]\w*(?!\s*\(|\w)")  # not a function, nor the e of 1e-3
NEGATIVE = r"\(-([\d.]+(?:e[-+]\d+)?)\)(?!\s*(?:\*\*|\^|%|//))"  # but not under a power
STATE_NAME = re.compile(r"[xv]\d*")


@dataclass(frozen=True)
class Statement:
    dimension: int
    order: Literal[1, 2]
    covariates: tuple[str, ...]  # with the time among them, if it is used
    drift: tuple[str, ...]  # as written, or empty if it is left free
    diffusion: tuple[tuple[str, ...], ...]  # likewise, as a matrix
    is_selected: bool = False  # whether the drift was chosen from terms, and not given

    @classmethod
    def of(cls, settings: LikelihoodSettings, dimension: int, available: Sequence[str]) -> Self:
        drift = () if settings.drift is None else tuple(map(str, listed(settings.drift)))
        if settings.drift is not None and len(drift) != dimension:
            raise InputError(f"drift: give one formula for each of the {dimension} coordinate(s)")
        with naming("diffusion"):
            rows = [] if settings.diffusion is None else as_matrix(settings.diffusion, dimension)
        diffusion = tuple(tuple(map(str, row)) for row in rows)
        names = _names([*drift, *sum(diffusion, ())])
        velocities = formula.state_names(dimension, 2).keys() - formula.state_names(dimension, 1)
        order: Literal[1, 2] = settings.order or (2 if velocities & set(names) else 1)
        covariates = tuple(available)
        statement = cls(dimension, order, covariates, drift, diffusion)
        statement._check(settings)
        return statement

    @property
    def parameters(self) -> list[str]:
        """In the order in which they first appear."""
        return self.parameters_of([*self.drift, *sum(self.diffusion, ())])

    def parameters_of(self, texts: Sequence[str]) -> list[str]:
        known = {*self._variables(), *formula.CONSTANTS}
        return [name for name in _names(texts) if name not in known]

    def drift_formulas(self) -> tuple[str, ...]:
        """Normalised, with the drift's own parameters as p1, p2, …"""
        with naming("drift"):
            return self.normalised(self.drift, self.parameters_of(self.drift))

    def diffusion_formulas(self, least: Sequence[float]) -> tuple[str, ...]:
        """The outputs of a `ScaleDiffusion`'s field. No row of σ is shorter than its `least`."""
        own = self.parameters_of(sum(self.diffusion, ()))
        with naming("diffusion"):
            rows = [self.normalised(row, own) for row in self.diffusion]
            return _scale_outputs(rows, least)

    def _variables(self) -> dict[str, str]:
        state, size = formula.state_names(self.dimension, self.order), self.order * self.dimension
        return state | {name: f"x{size + j + 1}" for j, name in enumerate(self.covariates)}

    def normalised(self, texts: Sequence[str], parameters: Sequence[str] = ()) -> tuple[str, ...]:
        names = self._variables() | {name: f"p{k + 1}" for k, name in enumerate(parameters)}
        spelt = {_spelt(name): meaning for name, meaning in names.items()}
        respelt = (NAME.sub(lambda found: _spelt(found[0]), text) for text in texts)
        return tuple(formula.normalise_with(text, spelt) for text in respelt)

    def _check(self, settings: LikelihoodSettings) -> None:
        parameters = self.parameters
        for name in filter(STATE_NAME.fullmatch, parameters):
            # Taken as a parameter, a slip such as x for x1 would be fitted without a word.
            if name in ("x", "v") or name[1:] != "0":
                entries = ", ".join(formula.state_names(self.dimension, self.order))
                raise InputError(f"{name} is no entry of the state, which has {entries}")
        for name in self.covariates:
            if STATE_NAME.fullmatch(name) or name in formula.CONSTANTS:
                raise InputError(f"covariates: {name} has another meaning in formulas")
            if name not in _names([*self.drift, *sum(self.diffusion, ())]):
                raise InputError(f"covariates: no formula uses {name!r}")
        for key in ("start", "bounds", "fixed"):
            for name in getattr(settings, key) or {}:
                if name not in parameters:
                    raise InputError(f"{key}: {unknown('parameter', name, parameters)}")
        for name, (low, high) in (settings.bounds or {}).items():
            if low is not None and high is not None and low >= high:
                raise InputError(f"bounds: those of {name} must be [low, high], with low < high")
        if len(parameters) > MAX_PARAMETERS or len(self.covariates) > MAX_COVARIATES:
            raise InputError(
                f"formulas may have at most {MAX_PARAMETERS} parameters and {MAX_COVARIATES} "
                "covariates"
            )
        self.drift_formulas()
        self.diffusion_formulas([1.0] * self.dimension)


def with_time(data: Observations, settings: LikelihoodSettings) -> Observations:
    """With each value's time as a covariate, if a formula has t and it is not one already."""
    side = data.side or Side.empty(len(data.values))
    if TIME in side.names or TIME not in NAME.findall(f"{settings.drift} {settings.diffusion}"):
        return data
    covariates = np.column_stack([side.covariates, data.given_times()])
    return replace(data, side=replace(side, covariates=covariates, names=(*side.names, TIME)))


def check_alone(text: str) -> None:
    """That it is a formula, whatever its names mean."""
    respelt = NAME.sub(lambda found: _spelt(found[0]), text)
    formula.normalise_with(respelt, {name: name for name in _names([respelt])})


def with_values(text: str, values: Mapping[str, str]) -> str:
    """A user's formula with numbers in place of its parameters."""

    def number(found: re.Match[str]) -> str:
        spelt = values.get(found[0], found[0])
        return f"({spelt})" if spelt.startswith("-") else spelt

    written = NAME.sub(number, text)
    # a + (-2)*x reads better as a - 2*x, and (-2)*x as -2*x.
    written = re.sub(rf"\+(\s*){NEGATIVE}", r"-\1\2", written)
    return re.sub(rf"^{NEGATIVE}", r"-\1", written)


def _names(texts: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for text in texts for name in NAME.findall(text)))


def _spelt(name: str) -> str:
    """lambda is a common name for a rate, but Python's parser has another use for it."""
    return f"{name}_" if keyword.iskeyword(name) else name


def _scale_outputs(rows: list[tuple[str, ...]], least: Sequence[float]) -> tuple[str, ...]:
    def product(i: int, j: int) -> str:
        terms = [f"({a}) * ({b})" for a, b in zip(rows[i], rows[j]) if ZERO not in (a, b)]
        return " + ".join(terms)

    outputs: list[str] = []
    root: dict[tuple[int, int], str] = {}  # the entries of σσ′'s Cholesky factor that are not zero
    for i in range(len(rows)):
        if not product(i, i):
            raise InputError("each coordinate needs some noise of its own, or else use order 2")
        variance = remaining = f"{product(i, i)} + {float(least[i]) ** 2!r}"
        for j in range(i):
            shared = [
                f"{root[i, k]} * {root[j, k]}" for k in range(j) if {(i, k), (j, k)} <= root.keys()
            ]
            if not (product(i, j) or shared):
                outputs.append(ZERO)
                continue
            if len(rows) > MAX_CORRELATED:
                raise InputError(f"it must be diagonal above {MAX_CORRELATED} coordinates")
            root[i, j] = f"(({' - '.join([product(i, j) or ZERO, *shared])}) / {root[j, j]})"
            outputs.append(f"atanh({root[i, j]} / sqrt({remaining}))")
            remaining = f"{remaining} - {root[i, j]} ** 2"
        root[i, i] = f"sqrt({remaining})"
        outputs.append(f"0.5 * log({variance})")
    return tuple(outputs)
