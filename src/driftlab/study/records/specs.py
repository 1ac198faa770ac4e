"""All that a job is told. Its key hashes every field but those with `compare=False`."""

from dataclasses import dataclass, field
from typing import Literal

Stage = Literal["simulate", "observe", "fit"]


@dataclass(frozen=True, kw_only=True)
class Series:
    """The paths of a range of replicates, and how they are stored."""

    model: dict[str, object]  # the definition that `Model.from_json` reads
    dimension: int
    delta: float
    N: int
    q: int  # the points that each stored value averages
    stored: int  # values of each replicate
    first: int  # replicate
    stop: int
    path_seed: int
    # For the cost alone: roughly, the steps of a point and the function calls of a step.
    substeps: int = field(compare=False)
    calls: int = field(compare=False)

    @property
    def replicates(self) -> range:
        return range(self.first, self.stop)


@dataclass(frozen=True)
class NoiseLaw:
    """Its JSON enters the seeds, so a new field must have a default."""

    law: Literal["none", "gaussian", "uniform", "laplace", "student"]
    sd: float = 0.0
    df: float | None = None

    @property
    def is_noisy(self) -> bool:
        return self.law != "none"


@dataclass(frozen=True)
class SeededNoise:
    law: NoiseLaw
    seed: int


@dataclass(frozen=True, kw_only=True)
class FitCost:
    """What the estimator declares, copied here so that a scheduler need not import it."""

    seconds: float  # for each replicate and component
    seconds_per_value: float
    megabytes: int  # of imports
    bytes_per_value: int  # of one replicate


@dataclass(frozen=True, kw_only=True)
class EstimatorSpec:
    name: str  # stable: it enters the seeds
    reference: str = field(compare=False)  # a built-in's name, or file.py:function
    version: int | None = None  # of a built-in
    code: str  # the key of a plug-in's code, and of `depends`
    depends: list[str]
    # A plug-in that imports driftlab may call any built-in, so all their versions count.
    built_ins: dict[str, int] | None = None
    raw: bool = False  # whether it gets every point, and not the stored means
    time_limit: float | None = None
    cost: FitCost = field(compare=False)

    @property
    def is_plug_in(self) -> bool:
        return self.version is None


@dataclass(frozen=True)
class Request:
    """The `resources` that a config asks a cluster for."""

    runtime: int | None = None
    mem_mb: int | None = None
    slurm_partition: str | None = None


@dataclass(frozen=True, kw_only=True)
class AnySpec:
    """What the specs of every release have."""

    stage: Stage
    inputs: list[str] = field(compare=False)  # files below the study's folder; their keys count


@dataclass(frozen=True, kw_only=True)
class Spec(AnySpec):
    name: str = field(default="", compare=False)  # a label and the key, which the plan gives it
    series: Series


@dataclass(frozen=True, kw_only=True)
class ObserveSpec(Spec):
    noise: SeededNoise


@dataclass(frozen=True, kw_only=True)
class FitSpec(Spec):
    noise: SeededNoise
    block: int | None  # None leaves it to the data
    used: int  # of the stored values
    domain: list[list[float]]
    components: list[int]  # those that are scored, from 0
    estimator: EstimatorSpec
    settings: dict[str, object]
    seed: int
    request: Request = field(default=Request(), compare=False)
    model_label: str = field(compare=False)  # for messages


SPEC_OF_STAGE: dict[Stage, type[Spec]] = {"simulate": Spec, "observe": ObserveSpec, "fit": FitSpec}
