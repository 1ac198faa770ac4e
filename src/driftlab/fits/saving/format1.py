"""From the outline of format 1, which named a class beside each object's fields, to format 2."""

from driftlab.fits.saving.values import Json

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


def migrate(outline: Json) -> Json:
    """The arrays keep their names, so only the outline changes."""
    fit = outline["fit"]["fields"]
    return {
        "driftlab_format": 2,
        "method": fit["method"],
        "method_version": BEFORE_VERSIONS,
        "kind": KINDS[fit["estimate"]["class"]],
        "estimate": _without_classes(fit["estimate"]),
        "data": {"repairs": [], "warnings": []} | _without_classes(fit["data"]),
    }


def _without_classes(value: Json) -> Json:
    if isinstance(value, list):
        return [_without_classes(part) for part in value]
    if isinstance(value, dict) and "fields" in value:
        return {name: _without_classes(part) for name, part in value["fields"].items()}
    return value
