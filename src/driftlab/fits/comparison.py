"""`driftlab.compare`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from driftlab.estimators.results import HasTerms, LogLikelihood
from driftlab.fits.model import FittedModel
from driftlab.fits.report.typeset import is_zero
from driftlab.support.errors import InputError, naming


def compare(*fits: FittedModel, **named: FittedModel) -> pd.DataFrame:
    """Rank fits of the same data by Akaike's criterion, the best first.

    The table has a row for each `model`, with its `log_likelihood`, its number of `parameters`
    (the effective number, in a free fit), `aic`, `delta_aic` above the best, Akaike's `weight`,
    and `bic`. The weights add up to 1.

    Args:
        *fits: Fits by the likelihood, with or without formulas. Each is labelled by its formulas.
        **named: The same, under names of your own.

    Raises:
        InputError: If a fit has no likelihood, or two are not densities of the same values.

    Example:
        >>> import driftlab
        >>> y = driftlab.simulate("-x", dt=0.01, n=50_000, seed=0)
        >>> line = driftlab.fit(y, 0.01, drift="-k*x")
        >>> table = driftlab.compare(line=line, free=driftlab.fit(y, 0.01))
    """
    for fit in (*fits, *named.values()):
        if not isinstance(fit, FittedModel):
            raise InputError(f"compare takes fits, as in compare(a, b), not a {type(fit).__name__}")
    return ranked([*((describe(fit), fit) for fit in fits), *named.items()])


def ranked(labelled: Sequence[tuple[str, FittedModel]]) -> pd.DataFrame:
    if len(labelled) < 2:
        raise InputError("give at least two fits to compare")
    labels = [label for label, _ in labelled]
    labels = [f"{x} ({k + 1})" if labels.count(x) > 1 else x for k, x in enumerate(labels)]
    likelihoods = {}
    for label, (_, fit) in zip(labels, labelled):
        with naming(label):
            likelihoods[label] = fit.likelihood
    _check_comparable(likelihoods)

    each = likelihoods.values()
    aic = np.array([likelihood.aic for likelihood in each])
    odds = np.exp((aic.min() - aic) / 2)
    columns = {
        "log_likelihood": [likelihood.value for likelihood in each],
        "parameters": [likelihood.freedom for likelihood in each],
        "aic": aic,
        "delta_aic": aic - aic.min(),
        "weight": odds / odds.sum(),
        "bic": [likelihood.bic for likelihood in each],
    }
    return pd.DataFrame(columns, pd.Index(labels, name="model")).sort_values("aic", kind="stable")


def describe(fit: FittedModel) -> str:
    """Such as "drift -k*x, diffusion s"."""
    if not fit.gives("likelihood"):
        return fit.method
    is_selected = isinstance(fit.estimate, HasTerms) and fit.estimate.terms
    drift = getattr(fit.estimate, "equation" if is_selected else "formulas", [])
    rows = getattr(fit.estimate, "diffusion_formulas", [])
    diffusion = [text for row in rows for text in row if not is_zero(text)]
    given = {"drift": drift, "diffusion": diffusion}
    parts = [f"{name} {'; '.join(texts)}" for name, texts in given.items() if texts]
    return ", ".join(parts) or "free fit"


def _check_comparable(likelihoods: dict[str, LogLikelihood]) -> None:
    (first, one), *others = likelihoods.items()
    for label, other in others:
        if other.data != one.data:
            raise InputError(
                f"{first!r} and {label!r} are fits of different data. Fit both to the same values "
                "and times. They also differ if only one lost points, to `robust` or to a gap in "
                "a covariate"
            )
        if other.basis != one.basis:
            raise InputError(
                f"the likelihood of {first!r} is that of {one.basis}, and the likelihood of "
                f"{label!r} that of {other.basis}. Fit both with max_block=1 (--set max_block=1), "
                "and with the same `order` and `robust`"
            )
