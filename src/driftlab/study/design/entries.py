"""The schema of a study's models, noises, schemes and estimators."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from driftlab.estimators.settings import Components, Count, Interval, NonNegative, Positive
from driftlab.models.jumps import JumpLaw
from driftlab.models.measurement import Law
from driftlab.models.smoothness import Smoothness
from driftlab.simulation.model import MAX_DIMENSION, SimulatorName
from driftlab.study.design.families import Family
from driftlab.support.errors import unknown

MAX_RUNGS = 100
MAX_MINUTES = 365 * 24 * 60
MAX_MEGABYTES = 10**8  # more than any one node has
MAX_TRACKS = 10**6
FAMILY_KEYS = ("dimension", "beta", "active")

Label = Annotated[str, Field(min_length=1, max_length=80)]
Formula = str | float
Value = Annotated[int | float | str, Field(union_mode="left_to_right")]  # --config gives text
Size = Annotated[int, Field(ge=2, le=10**11)]
Tracks = Annotated[int, Field(ge=1, le=MAX_TRACKS)]
Seconds = Annotated[float, Field(gt=0, le=60 * MAX_MINUTES)]
Sweep = dict[str, Annotated[list[object], Field(min_length=1)]]
Keys = dict[str, Any]  # a part of the YAML, nested to any depth


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, fields: object) -> object:
        if isinstance(fields, dict) and cls.model_config["extra"] == "forbid":
            for key in fields:
                if key not in cls.model_fields:
                    raise ValueError(unknown("key", key, cls.model_fields))
        return fields


class Entry(Section):
    """A model, a noise, a scheme or an estimator."""

    name: Label | None = None  # shown in tables and figures; it is in no key or seed
    sweep: Sweep = {}

    @classmethod
    def place_of(cls, name: str, keys: Mapping[str, object]) -> list[str]:
        """The nested keys that a swept name stands for, in an entry with these `keys`."""
        return name.split(".")

    @model_validator(mode="before")
    @classmethod
    def _with_first_values(cls, keys: object) -> object:
        """A key that is swept counts as given."""
        if not isinstance(keys, dict) or not isinstance(sweep := keys.get("sweep"), dict):
            return keys
        for name, values in sweep.items():
            if isinstance(values, list) and values:
                place = cls.place_of(str(name), keys)
                if place[0] in ("name", "sweep"):
                    raise ValueError(f"sweep: `{place[0]}` cannot be swept")
                keys = _placed(keys, place, values[0])
        return keys

    @property
    def combinations(self) -> int:
        return math.prod(map(len, self.sweep.values()))

    def with_values(self, swept: Mapping[str, object]) -> Self:
        keys = self.model_dump(exclude_unset=True, exclude={"sweep"})
        for name, value in swept.items():
            keys = _placed(keys, self.place_of(name, keys), value)
        return self.model_validate(keys)

    def swept_keys(self) -> Keys:
        """Nested, as `model_dump` takes what to exclude."""
        given = self.model_dump(exclude_unset=True)
        swept: Keys = {}
        for name in self.sweep:
            swept = _placed(swept, self.place_of(name, given), True)
        return swept

    def fixed_keys(self) -> Keys:
        """What all the combinations of its sweep have in common."""
        left_out = self.swept_keys() | {"name": True, "sweep": True}
        return self.model_dump(mode="json", exclude_unset=True, exclude=left_out)


def _placed(keys: Keys, place: Sequence[str], value: object) -> Keys:
    first, *rest = place
    if not rest:
        return keys | {first: value}
    inner = keys.get(first)
    return keys | {first: _placed(inner if isinstance(inner, dict) else {}, rest, value)}


class Programmable(Entry):
    """An entry that the user's own function may stand for."""

    function: str | None = None
    depends: list[str] = []
    time_limit: Seconds | None = None  # for one replicate


class Parametric(Programmable):
    """A swept name that is none of its keys is one of its parameters."""

    parameters: dict[str, Value] = {}

    @classmethod
    def place_of(cls, name: str, keys: Mapping[str, object]) -> list[str]:
        place = name.split(".")
        declared = keys.get("parameters")
        is_declared = isinstance(declared, dict) and name in declared
        is_key = place[0] in cls.model_fields and (name not in FAMILY_KEYS or "family" in keys)
        return place if is_key and not is_declared else ["parameters", name]

    @model_validator(mode="after")
    def _goes_with_a_function(self) -> Self:
        if self.function is None and (self.depends or self.time_limit):
            raise ValueError("`depends` and `time_limit` go with a `function`")
        return self

    @model_validator(mode="after")
    def _uses_its_parameters(self) -> Self:
        """A misspelt name in a sweep would otherwise give rows that differ in nothing."""
        if self.function is None and self.parameters:
            others = self.model_dump(exclude_unset=True, exclude={"name", "sweep", "parameters"})
            words = set(re.findall(r"\w+", str(list(others.values()))))
            for name in self.parameters:
                if name not in words:
                    hint = unknown("key", name, type(self).model_fields)
                    raise ValueError(f"{name}: no formula uses this parameter, and it is an {hint}")
        return self


class JumpsConfig(Section):
    rate: Formula
    law: JumpLaw = "gaussian"
    sd: Formula
    df: Annotated[float, Field(gt=2)] | None = None


class ModelConfig(Parametric):
    drift: Formula | list[Formula] | None = None
    diffusion: Formula | list[Formula] | list[list[Formula]] = "1"
    domain: Interval | None = None
    order: Annotated[int, Field(ge=1, le=2)] = 1
    period: Formula | list[Formula | None] | None = None
    jumps: JumpsConfig | None = None
    simulator: SimulatorName = "euler"
    substeps: Count | None = None
    start: float | list[float] | None = None
    burn_in: NonNegative | None = None
    transform: str | None = None
    score: Components | None = None
    smoothness: Smoothness | None = None
    slope: float | None = None  # of the log risk along a ladder, by the user's own theorem
    family: Family | None = None
    dimension: Annotated[int, Field(ge=1, le=MAX_DIMENSION)] = 1
    beta: Positive = 1.0
    active: Annotated[int, Field(ge=1, le=6)] = 2

    @model_validator(mode="after")
    def _formulas_or_family(self) -> Self:
        if (self.drift is None) == (self.family is None):
            raise ValueError("give either `drift` or `family`")
        if self.family is None and self.domain is None and self.period is None:
            raise ValueError("give the `domain` on which estimates are scored")
        if self.family is None and self.model_fields_set & set(FAMILY_KEYS):
            raise ValueError("`dimension`, `beta` and `active` go with a `family`")
        return self


class NoiseConfig(Parametric):
    law: Law | None = None
    sd: Annotated[NonNegative | str | None, Field(union_mode="left_to_right")] = None
    df: Annotated[float, Field(gt=2)] | None = None
    correlation_time: NonNegative = 0.0
    round_to: NonNegative = 0.0

    @model_validator(mode="after")
    def _fits_the_law(self) -> Self:
        if (self.law is None) == (self.function is None):
            raise ValueError("give either `law` or `function`")
        if self.function is not None:
            if self.model_fields_set & {"sd", "df", "correlation_time", "round_to"}:
                raise ValueError("a `function` does all the measuring: give it `parameters` only")
            return self
        if self.law == "none" and self.correlation_time:
            raise ValueError("correlation_time: the law none has no noise to correlate")
        if (self.law == "none" and self.sd) or (self.law != "none" and self.sd is None):
            raise ValueError("give `sd` for every law but none")
        if (self.law == "student") != (self.df is not None):
            raise ValueError("give `df` for the student law, and for no other")
        return self


class SchemeConfig(Entry):
    delta: Formula
    N: Size | Annotated[list[Size], Field(min_length=2, max_length=MAX_RUNGS)] | None = None
    T: Positive | Annotated[list[Positive], Field(min_length=2, max_length=MAX_RUNGS)] | None = None
    block: Count | Literal["delta^-1/2", "delta^-3/4", "auto"] = "auto"
    tracks: Tracks | Annotated[list[Tracks], Field(min_length=2, max_length=MAX_RUNGS)] = 1
    times: Literal["even", "poisson"] = "even"
    missing: Annotated[float, Field(ge=0, lt=1)] = 0.0  # the chance that a point is lost

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if (self.N is None) == (self.T is None):
            raise ValueError("give either `N` or `T`")
        if len(self.sizes) > 1 and len(self.track_counts) > 1:
            raise ValueError("tracks: a ladder climbs in length or in tracks: `sweep` the other")
        if any(isinstance(value, list) for values in self.sweep.values() for value in values):
            raise ValueError("sweep: a ladder cannot be one of its values")
        return self

    @property
    def sizes(self) -> Sequence[float]:
        """The values of whichever of N and T is given."""
        given = self.N or self.T or []
        return given if isinstance(given, list) else [given]

    @property
    def track_counts(self) -> Sequence[int]:
        return self.tracks if isinstance(self.tracks, list) else [self.tracks]

    @property
    def rung_count(self) -> int:
        return len(self.sizes) * len(self.track_counts)


class Resources(Section):
    """What each job of an estimator asks a cluster for, on its first attempt."""

    runtime: Annotated[int, Field(ge=1, le=MAX_MINUTES)] | None = None
    mem_mb: Annotated[int, Field(ge=1, le=MAX_MEGABYTES)] | None = None
    slurm_partition: Annotated[str, Field(pattern=r"^\w[\w.,-]*$", max_length=200)] | None = None


class EstimatorConfig(Programmable):
    """Any other key is a setting of the estimator."""

    model_config = ConfigDict(extra="allow")

    method: str | None = None
    input: Literal["stored", "raw"] = "stored"
    resources: Resources = Resources()

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.method is None) == (self.function is None):
            keys = ", ".join(self.model_extra or {})
            raise ValueError(f"give either `method` or `function`; the other keys are: {keys}")
        return self
