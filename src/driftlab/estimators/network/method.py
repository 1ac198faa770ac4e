"""ReLU networks fitted to the least-squares contrast, after Oga and Koike (2023)."""

from collections.abc import Sequence
from importlib.util import find_spec

from numpy.random import Generator

from driftlab.data.observations import Observations
from driftlab.estimators.contract import Cost, Estimator
from driftlab.estimators.network import adaptive, paper
from driftlab.estimators.network.options import NetworkSettings
from driftlab.estimators.results import Estimate
from driftlab.support.errors import SetupError


def check_installation() -> None:
    if not (find_spec("torch") and find_spec("pytorch_lightning")):
        raise SetupError(
            "the network method needs torch and PyTorch Lightning: install driftlab with its "
            "[network] extra, or run `pip install torch pytorch-lightning`"
        )


def fit(observations: Observations, rng: Generator, settings: NetworkSettings) -> Estimate:
    """One network per drift component."""
    return fit_many([observations], [rng], settings)[0]


def fit_many(
    series: Sequence[Observations], rngs: Sequence[Generator], settings: NetworkSettings
) -> list[Estimate]:
    """Fit several series under one Trainer. Each result is what `fit` alone would give."""
    check_installation()
    from driftlab.estimators.network.training import train  # torch takes seconds to import

    recipe = paper.Recipe if settings.setting == "paper" else adaptive.Recipe
    recipes = [recipe(observations, settings) for observations in series]
    trained = train([recipe.task for recipe in recipes], rngs, settings.device)
    return [recipe.finish(networks) for recipe, networks in zip(recipes, trained)]


ESTIMATOR = Estimator(
    name="network",
    version=1,
    settings=NetworkSettings,
    cost=Cost(seconds=2.0, seconds_per_value=2e-6, megabytes=1000, bytes_per_value=160),
    function=fit,
    results={"ensemble": adaptive.SparseEnsemble, "paper": paper.PaperNetwork},
    function_many=fit_many,
    check_installation=check_installation,
)
