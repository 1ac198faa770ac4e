"""A state-space likelihood for the drift, the diffusion and the noise together."""

from dataclasses import replace

from numpy.random import Generator

from driftlab.data.cleaning import clean
from driftlab.data.observations import Observations
from driftlab.estimators.contract import Cost, Estimator
from driftlab.estimators.likelihood.assembly import assemble
from driftlab.estimators.likelihood.choice import best_fit
from driftlab.estimators.likelihood.estimate import StateSpaceFit
from driftlab.estimators.likelihood.fallback import converged
from driftlab.estimators.likelihood.formulas.estimate import FormulaFit
from driftlab.estimators.likelihood.grid_fit import with_grid_findings
from driftlab.estimators.likelihood.settings import LikelihoodSettings
from driftlab.support.errors import InputError

MAX_STATE = 10  # coordinates, and at order 2 their velocities


def fit(observations: Observations, rng: Generator, settings: LikelihoodSettings) -> StateSpaceFit:
    settings = suited(settings, observations)
    if settings.has_formulas:
        from driftlab.estimators.likelihood.formulas.fitting import fit_formulas

        return fit_formulas(observations, settings)
    solved, simplified = converged(best_fit(observations, settings))
    estimate = with_grid_findings(assemble(solved), solved)
    return replace(estimate, warnings=simplified + estimate.warnings)


def prepare(observations: Observations, settings: LikelihoodSettings) -> Observations:
    """Cleaning renumbers the times, so a formula's t must first become a covariate."""
    if settings.has_formulas and observations.repairs is None:
        from driftlab.estimators.likelihood.formulas.statement import with_time

        observations = with_time(observations, settings)
    return clean(observations, keep_spikes=not settings.robust)


def suited(settings: LikelihoodSettings, data: Observations) -> LikelihoodSettings:
    """The settings, checked against the data and completed from it."""
    d, order = data.dimension, settings.order or 1
    if order * d > MAX_STATE:
        raise InputError(
            f"at order {order} the likelihood method fits up to {MAX_STATE // order} coordinates, "
            f"not {d}: use network"
        )
    if (settings.exposure or 0) > 1.001 * data.dt / data.averaged:
        raise InputError(
            f"exposure: {settings.exposure} is longer than the step between measurements"
        )
    if isinstance(settings.noise_sd, list) and len(settings.noise_sd) != d:
        raise InputError(
            f"noise_sd: give one number, one for each of {d} coordinates, or each point's"
        )
    if not settings.has_formulas:
        given = [key for key in ("start", "bounds", "fixed") if getattr(settings, key)]
        if data.side and data.side.names:
            given.append("covariates")
        if given:
            raise InputError(
                f"{given[0]}: these belong to a formula, so give `drift` or `diffusion`"
            )
    if settings.is_plain and settings.max_block is None:
        settings = replace(settings, max_block=1)
    if settings.exposure is None and data.repaired.repeats:
        # Measurements at almost one time cannot each last for much of a step.
        return replace(settings, exposure=0.0)
    return settings


ESTIMATOR = Estimator(
    name="likelihood",
    version=3,
    settings=LikelihoodSettings,
    cost=Cost(seconds=0.15, seconds_per_value=5e-7, megabytes=600, bytes_per_value=160),
    function=fit,
    prepare=prepare,
    orders=(1, 2),
    results={"state_space": StateSpaceFit, "formulas": FormulaFit},
)
