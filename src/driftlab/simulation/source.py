"""A model's formulas as the definitions that complete `kernels.py`.

Only normalised formulas get here, so no text of a user's is compiled.
"""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from types import ModuleType

from driftlab.models.formula import FUNCTIONS, coordinates
from driftlab.models.walls import Walls
from driftlab.simulation.invariant import walls_of
from driftlab.simulation.model import Model
from driftlab.support.compiled import specialise

TEMPLATE = Path(__file__).with_name("kernels.py")
OWN_FUNCTIONS = ("sin", "cos", "abs")  # the template or Python has these already


@lru_cache(maxsize=64)
def kernels(model: Model) -> ModuleType:
    definitions = [
        f"{name} = np.{function.__name__}"
        for name, function in FUNCTIONS.items()
        if name not in OWN_FUNCTIONS
    ]
    match model.simulator:
        case "euler":
            definitions += _points(model.dimension, model.noises)
            definitions += _coefficients(model) + _walls(walls_of(model), model.dimension)
            definitions.append(f"step = {'euler' if model.substeps else 'trapezoidal'}_step")
        case "ornstein_uhlenbeck":
            definitions += _points(model.dimension, model.dimension)
            definitions.append(_linear_step(model.dimension))
        case "beskos_roberts":
            definitions.append(_function("scalar_drift(x1)", model.drift[0]))
            definitions.append(_function("drift_slope(x1)", str(model.drift_slope)))
    if model.transform:
        definitions.append(_function("observed(x)", _tuple(model.transform[:1]), "x1 = x[0]"))
    return specialise(TEMPLATE, "\n".join(definitions))


def _points(dimension: int, noises: int) -> list[str]:
    """Arithmetic on tuples of these lengths."""
    axes = range(dimension)

    def loading(name: str, length: int) -> str:
        entries = (f"table[row + {j}, lane]" for j in range(length))
        return _function(f"{name}(table, row, lane)", _tuple(entries))

    return [
        f"DIMENSION, NOISES, ORIGIN = {dimension}, {noises}, {(0.0,) * dimension}",
        loading("load", dimension),
        loading("load_shocks", noises),
        _function("plus(x, factor, y)", _tuple(f"x[{j}] + factor * y[{j}]" for j in axes)),
    ]


def _coefficients(model: Model) -> list[str]:
    names = _tuple(coordinates(model.dimension))
    shaken = []
    for j, row in enumerate(model.diffusion):
        terms = (f"({entry}) * dw[{k}]" for k, entry in enumerate(row) if entry != "0.0")
        shaken.append(" + ".join([f"x[{j}]", *terms]))
    return [
        _function("drift_at(x)", _tuple(model.drift), f"{names} = x"),
        _function("shaken(x, anchor, dw)", _tuple(shaken), f"{names} = anchor"),
    ]


def _walls(walls: Walls, dimension: int) -> list[str]:
    if not walls.formulas:
        return []
    axes = range(dimension)
    outside = " or ".join(f"({wall}) < 0" for wall in walls.formulas)
    replaced = (f"value if axis == {j} else x[{j}]" for j in axes)
    definitions = [
        "confined = kept_inside",
        _function("outside(x)", outside, f"{_tuple(coordinates(dimension))} = x"),
        _function("replaced(x, axis, value)", _tuple(replaced)),
    ]
    if walls.has_pole:
        limited = (f"min(max(drift[{j}], -limit), limit)" for j in axes)
        definitions.append(_function("limited(drift, limit)", _tuple(limited)))
    return definitions


def _linear_step(dimension: int) -> str:
    """Each coordinate is a row of `constants` times (1, x, dw)."""
    axes = range(dimension)
    terms = ["1.0", *(f"x[{j}]" for j in axes), *(f"dw[{j}]" for j in axes)]
    rows = (
        " + ".join(f"constants[{j * len(terms) + k}] * {term}" for k, term in enumerate(terms))
        for j in axes
    )
    return _function("step(x, anchor, drift, dw, constants)", f"{_tuple(rows)}, anchor, drift")


def _function(signature: str, result: str, first_line: str = "pass") -> str:
    return f"@inlined\ndef {signature}:\n    {first_line}\n    return {result}"


def _tuple(entries: Iterable[str]) -> str:
    return f"({''.join(f'{entry}, ' for entry in entries)})"
