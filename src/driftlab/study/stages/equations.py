"""Whether a fit found the model's own parameters, and its own terms."""

from collections.abc import Mapping, Sequence

import numpy as np

from driftlab.estimators.results import ParameterEstimate, TermEstimate
from driftlab.models import formula
from driftlab.study.stages.target import States, Target, spread
from driftlab.support.arrays import Array

POINTS = 4096  # at which the true drift is written in the candidate terms
ROUNDING = 1e-7  # of the drift's size: a smaller term, or a smaller remainder, is none


def parameter_measures(
    estimates: Sequence[ParameterEstimate], truth: Mapping[str, float]
) -> dict[str, float]:
    """For each that has a true value of its name, and was not fixed."""
    measures = {}
    for each in estimates:
        if each.name in truth and each.se > 0:
            measures[f"{each.name}_bias"] = float(each.estimate - truth[each.name])
            measures[f"{each.name}_coverage"] = float(each.low <= truth[each.name] <= each.high)
    return measures


def selection_measures(
    terms: Sequence[TermEstimate], target: Target, tests: States
) -> dict[str, float]:
    """Nothing unless the true drift is a sum of the candidates, in exactly one way."""
    tests = tests.at(spread(len(tests.z), POINTS))
    names = formula.state_names(len(target.domain), target.order)
    names["t"] = f"x{tests.z.shape[1] + 1}"
    inputs = np.column_stack([tests.z, tests.t])
    is_exact = True
    for component, drift in zip(target.components, target.drift(tests).T):
        own = [each for each in terms if each.component == component + 1]
        texts = [formula.normalise_with(each.term, names) for each in own]
        columns = [formula.evaluate_at(text, inputs) for text in texts]
        if not own or (belongs := _true_terms(np.column_stack(columns), drift)) is None:
            return {}
        is_exact &= belongs == [each.selected for each in own]
    return {"exact_selection": float(is_exact)}


def _true_terms(candidates: Array, drift: Array) -> list[bool] | None:
    lengths = np.linalg.norm(candidates, axis=0)
    if not (np.isfinite(lengths) & (lengths > 0)).all():
        return None
    scaled, negligible = candidates / lengths, ROUNDING * np.linalg.norm(drift)
    sizes, _, rank, _ = np.linalg.lstsq(scaled, drift)
    if rank < len(sizes) or np.linalg.norm(drift - scaled @ sizes) > negligible:
        return None
    return [bool(abs(size) > negligible) for size in sizes]
