"""ReLU networks fitted to the least-squares contrast, after Oga and Koike (2023)."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Annotated, Any, Literal

from annotated_types import Ge, Le
from numpy.random import Generator

from driftlab.data.cleaning import clean
from driftlab.data.observations import Observations
from driftlab.estimators.contract import Estimate
from driftlab.estimators.network import adaptive, paper
from driftlab.estimators.settings import Components, Interval, Positive, component_indices
from driftlab.models.smoothness import Smoothness
from driftlab.support.errors import SetupError

Steps = Annotated[int, Ge(1), Le(10**6)]  # about an hour on one core
Members = Annotated[int, Ge(1), Le(64)]  # an average gains nothing from more


def check_installation() -> None:
    if not (find_spec("torch") and find_spec("pytorch_lightning")):
        raise SetupError(
            "the network method needs torch and PyTorch Lightning: install driftlab with its "
            "[network] extra, or run `pip install torch pytorch-lightning`"
        )


def fit(
    observations: Observations,
    rng: Generator,
    *,
    setting: Literal["default", "paper"] = "default",
    components: Components | None = None,
    device: Literal["cpu", "cuda"] = "cpu",
    steps: Steps | None = None,
    members: Members = 4,
    interval: Interval | None = None,
    smoothness: Smoothness | None = None,
    bound: Positive | None = None,
    depth_constant: Positive = 0.17,
    width_constant: Positive = 3.0,
    sparsity_constant: Positive = 8.0,
) -> Estimate:
    """One network per drift component.

    The default setting averages `members` networks and finds their inputs from the data. The
    paper's setting restarts `members` times, and alone reads the settings from `interval` on.
    """
    settings = dict(locals())
    return fit_many([settings.pop("observations")], [settings.pop("rng")], **settings)[0]


def fit_many(
    observations: Sequence[Observations], rngs: Sequence[Generator], **settings: Any
) -> list[Estimate]:
    """Fit several series under one Trainer. Each result is what `fit` alone would give."""
    check_installation()
    from driftlab.estimators.network.training import train

    settings = (fit.__kwdefaults__ or {}) | settings
    recipe = paper.Recipe if settings["setting"] == "paper" else adaptive.Recipe
    recipes = [
        recipe(clean(data), component_indices(settings["components"], data.dimension), settings)
        for data in observations
    ]
    trained = train([recipe.task for recipe in recipes], rngs, settings["device"])
    return [recipe.finish(networks) for recipe, networks in zip(recipes, trained)]
