"""From the options of `driftlab fit` that concern formulas to the method's settings."""

import re
from collections.abc import Mapping

from driftlab.cli.terminal import named_numbers, named_texts
from driftlab.support.errors import InputError, naming

BY_PARAMETER = ("start", "bounds", "fixed")


def formula_settings(
    drift: list[str], diffusion: list[str], start: list[str], bounds: list[str], fixed: list[str]
) -> dict[str, object]:
    """Those that were given."""
    settings = {
        "drift": drift[0] if len(drift) == 1 else drift,
        "diffusion": diffusion[0] if len(diffusion) == 1 else diffusion,
        "start": named_numbers("--start", start),
        "bounds": {name: _range(text) for name, text in named_texts("--bounds", bounds).items()},
        "fixed": named_numbers("--fixed", fixed),
    }
    return {name: value for name, value in settings.items() if value not in ([], {})}


def _range(text: str) -> list[float | None]:
    from driftlab.models.formula import as_number

    ends = [end.strip() for end in re.split("[:,]", text)]
    if len(ends) != 2:
        raise InputError(f"--bounds takes NAME=LOW:HIGH, such as k=0:10 or k=0:, not {text!r}")
    with naming("--bounds"):
        return [None if end.lstrip("+-") in ("", "inf") else as_number(end) for end in ends]


def listed_terms(texts: list[str]) -> list[str]:
    """A comma parts two terms, unless it lies in brackets, as in max(x, 0)."""
    terms, depth = [""], 0
    for letter in ",".join(texts):
        depth += (letter == "(") - (letter == ")")
        if letter == "," and not depth:
            terms.append("")
        else:
            terms[-1] += letter
    return [term.strip() for term in terms if term.strip()]


def covariate_columns(texts: list[str]) -> dict[str, str]:
    """For each name in the formulas, its column."""
    pairs = [text if "=" in text else f"{text}={text}" for text in texts]
    columns = named_texts("--covariate", pairs)
    for name, column in columns.items():
        if not name.isidentifier():
            raise InputError(
                f"--covariate: {name!r} cannot stand in a formula: name it, as in 'u={column}'"
            )
    return columns


def open_names(settings: Mapping[str, object]) -> list[str]:
    """The names in the formulas that may mean a column: not the state, nor a stated parameter."""
    texts = [str(settings[key]) for key in ("drift", "diffusion", "terms") if key in settings]
    if not texts:
        return []
    from driftlab.estimators.likelihood.formulas.statement import NAME, STATE_NAME

    stated = [each for key in BY_PARAMETER if isinstance(each := settings.get(key), dict)]
    names = dict.fromkeys(NAME.findall(" ".join(texts)))
    return [
        name
        for name in names
        if not STATE_NAME.fullmatch(name) and not any(name in each for each in stated)
    ]
