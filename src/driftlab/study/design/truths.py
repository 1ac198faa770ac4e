"""From a config's model and noise to what is simulated, each checked before any job."""

from dataclasses import asdict, dataclass, fields, replace
from inspect import signature
from pathlib import Path

from driftlab.estimators.settings import as_box, component_indices
from driftlab.models.smoothness import Smoothness
from driftlab.simulation.model import Model, build_model
from driftlab.simulation.paths import check_simulator
from driftlab.simulation.pilot import rough_substeps
from driftlab.study.design import plug_ins
from driftlab.study.design.entries import ModelConfig, NoiseConfig
from driftlab.study.design.families import family_drift
from driftlab.study.records.manifest import Truth
from driftlab.study.records.specs import NoiseLaw, PlugIn
from driftlab.support.errors import InputError, naming

FAMILY_DOMAIN = (-2.0, 2.0)


@dataclass(frozen=True, eq=False)
class Process:
    """A true model, with what planning needs to know of its simulation."""

    truth: Truth
    model: Model
    calls: int  # of functions, in the drift's formulas
    burn_in: float  # 0 where the simulator chooses it
    function: PlugIn | None

    @property
    def allows_means(self) -> bool:
        """Whether its paths may be made in chunks, and stored as means of q points."""
        return not (self.model.periods or self.model.timed or self.function)

    def substeps(self, delta: float) -> int:
        """Roughly, where the model chooses them."""
        return 1 if self.function else rough_substeps(self.model, delta)


def process(config: ModelConfig, folder: Path) -> Process:
    if config.family is not None:
        config = config.model_copy(
            update={
                "drift": family_drift(config.family, config.dimension, config.beta, config.active),
                "domain": config.domain or FAMILY_DOMAIN,
                "score": config.score or [1],
                "smoothness": config.smoothness or Smoothness(beta=config.beta),
            }
        )
    function = plug_ins.resolve(config, folder, arguments=("times", "rng"))
    given = config.model_dump(include=set(signature(build_model).parameters))
    given["function"] = function.reference if function else None
    model = build_model(**given)
    check_simulator(model)
    with naming("domain"):
        domain = as_box(config.domain or _one_period(model), model.dimension).tolist()
    with naming("score"):
        components = component_indices(config.score, model.dimension)
    truth = Truth(
        definition=_definition(replace(model, function=function.name if function else None)),
        domain=domain,
        components=components,
        smoothness=config.smoothness,
        slope=config.slope,
    )
    calls = sum(text.count("(") for text in model.drift)
    return Process(truth, model, calls, config.burn_in or 0.0, function)


def _definition(model: Model) -> dict[str, object]:
    defaults = {field.name: field.default for field in fields(Model)}
    return {name: value for name, value in asdict(model).items() if value != defaults[name]}


def _one_period(model: Model) -> list[tuple[float, float]]:
    """The turn in which an angle is observed."""
    turns = [(-period / 2, period / 2) for period in model.periods if period]
    if len(turns) < model.dimension:
        raise InputError("give it, since not every coordinate has a period")
    return turns


def noise_law(config: NoiseConfig, folder: Path) -> NoiseLaw:
    law = NoiseLaw(
        law="none",
        round_to=config.round_to,
        function=plug_ins.resolve(config, folder, arguments=("x", "times", "rng")),
        parameters=config.parameters or None,
    )
    if config.law is None or not config.sd:
        return law
    return replace(
        law, law=config.law, sd=config.sd, df=config.df, correlation_time=config.correlation_time
    )


def check_noise(law: NoiseLaw, process: Process) -> None:
    """A formula may name only the coordinates that the model has."""
    measurement = law.measurement()
    if isinstance(law.sd, str):
        measurement.sd_formulas(process.model.dimension)
