"""From the outline of format 1, which named a class beside each object's fields, to format 2."""

import numpy as np

from driftlab.fits.saving.values import Arrays, Json, encode

# These are names in the files, and so they stay when the classes are renamed.
KINDS = {
    "StateSpaceFit": "state_space",
    "PiecewisePolynomial": "univariate",
    "MultivariateSpline": "multivariate",
    "KernelDrift": "kernel",
    "SparseEnsemble": "ensemble",
    "PaperNetwork": "paper",
}
BEFORE_VERSIONS = 0  # estimators declared none


def migrate(outline: Json, arrays: Arrays) -> Json:
    """The arrays keep their names, and any new ones are added to them."""
    fit = outline["fit"]["fields"]
    estimate = _without_classes(fit["estimate"])
    if fit["estimate"]["class"] == "StateSpaceFit":
        estimate = _likelihood(estimate, arrays)
    return {
        "driftlab_format": 2,
        "method": fit["method"],
        "method_version": BEFORE_VERSIONS,
        "kind": KINDS[fit["estimate"]["class"]],
        "estimate": estimate,
        "data": {"repairs": [], "warnings": []} | _without_classes(fit["data"]),
    }


def _likelihood(old: Json, arrays: Arrays) -> Json:
    """Format 1 kept one vector of spline coefficients, in units in which the data had size 1."""

    def array(entry: Json) -> np.ndarray:
        return arrays[entry["array"]]

    centre, spread = array(old["units"]["centre"]), array(old["units"]["spread"])
    time, splines, theta, d = old["units"]["time"], old["splines"], array(old["theta"]), len(centre)
    box = centre[:, None] + spread[:, None] * array(splines["box"])
    drift_unit = spread / time

    def spline(intervals: int, ends: str, coefficients: np.ndarray) -> Json:
        axes = [
            {"low": a, "high": b, "intervals": intervals, "ends": ends} for a, b in box.tolist()
        ]
        return {"kind": "spline", "axes": axes, "coefficients": coefficients}

    stop = d * (splines["drift_cells"] + 3) ** d
    drift = theta[:stop].reshape(d, -1) * drift_unit[:, None]
    diffusion = theta[stop:-d].reshape(2 * d - 1, -1).copy()
    diffusion[::2] += np.log(spread / np.sqrt(time))[:, None]  # the others are correlations
    errors = array(old["factors"]) * drift_unit[:, None, None]
    new = {
        "dynamics": {
            "drift": spline(splines["drift_cells"], "linear", drift),
            "diffusion": {
                "kind": "scales",
                "field": spline(splines["diffusion_cells"], "level", diffusion),
            },
        },
        "drift_errors": np.vstack(errors),
        "unresolved_sd": np.zeros(d),
        "reach": {
            "visited": centre + spread * array(old["visited"]),
            "spread": spread,
            "doubt": array(old["doubt"]) * drift_unit,
        },
    }
    unchanged = ("noise_sd", "states", "innovations", "info", "warnings")
    return encode(new, "migrated", arrays) | {name: old[name] for name in unchanged}


def _without_classes(value: Json) -> Json:
    if isinstance(value, list):
        return [_without_classes(part) for part in value]
    if isinstance(value, dict) and "fields" in value:
        return {name: _without_classes(part) for name, part in value["fields"].items()}
    return value
