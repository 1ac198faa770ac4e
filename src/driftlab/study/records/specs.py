"""All that a job is told. Its key hashes every field but those with `compare=False`."""

from dataclasses import dataclass, field
from typing import Literal

from driftlab.models.measurement import Measurement

Stage = Literal["simulate", "observe", "fit"]


@dataclass(frozen=True, kw_only=True)
class PlugIn:
    """A user's own simulator or noise."""

    name: str  # stable: it enters the seeds
    reference: str = field(compare=False)  # file.py:function
    code: str  # the key of its code, and of `depends`
    depends: list[str]
    time_limit: float | None = None


@dataclass(frozen=True, kw_only=True)
class Series:
    """The paths of a range of replicates, and how they are stored."""

    model: dict[str, object]  # the definition that `Model.from_json` reads
    dimension: int
    delta: float
    N: int
    q: int  # the points that each stored value averages
    stored: int  # values of each track
    first: int  # replicate
    stop: int
    path_seed: int
    tracks: int = 1  # of each replicate, stored end to end
    poisson: bool = False  # whether the gaps are exponential, with mean delta
    function: PlugIn | None = None  # simulates in place of the model
    whole: bool = False  # whether each replicate is made in one piece, and not streamed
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
    sd: float | str = 0.0  # or a formula in the state
    df: float | None = None
    correlation_time: float = 0.0
    round_to: float = 0.0
    function: PlugIn | None = None  # measures in place of the law
    parameters: dict[str, float | str] | None = None  # of the formula or the function

    @property
    def is_noisy(self) -> bool:
        return self.law != "none" or not self.is_white

    @property
    def is_white(self) -> bool:
        """Whether it adds independent draws of one law, whose means need no single points."""
        return self.measurement().is_white

    def measurement(self) -> Measurement:
        return Measurement(
            law=self.law,
            sd=self.sd,
            df=self.df,
            correlation_time=self.correlation_time,
            round_to=self.round_to,
            function=self.function.reference if self.function else None,
            parameters=tuple((self.parameters or {}).items()),
        )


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
    used: int  # of the stored values of each track
    missing: float = 0.0  # the chance that a point is lost
    domain: list[list[float]]
    components: list[int]  # those that are scored, from 0
    estimator: EstimatorSpec
    settings: dict[str, object]
    true_parameters: dict[str, float] | None = None  # for scoring: no estimator is told them
    seed: int
    request: Request = field(default=Request(), compare=False)
    model_label: str = field(compare=False)  # for messages


SPEC_OF_STAGE: dict[Stage, type[Spec]] = {"simulate": Spec, "observe": ObserveSpec, "fit": FitSpec}
