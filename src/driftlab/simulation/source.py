"""The definitions that complete `kernels.py` for given dynamics.

Formulas are compiled as text, which is safe since they were normalised. Fitted fields come as
data, so that every fit of the same shape shares one kernel.
"""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from types import ModuleType

import numpy as np

from driftlab.models.diffusion import ZERO, FormulaDiffusion, ScaleDiffusion
from driftlab.models.dynamics import Dynamics
from driftlab.models.fields import FittedField, FormulaField
from driftlab.models.formula import FUNCTIONS, coordinates
from driftlab.simulation.model import KEPT_MODELS, Model
from driftlab.support.compiled import specialise

TEMPLATE = Path(__file__).with_name("kernels.py")
OWN_FUNCTIONS = ("sin", "cos", "abs")  # the template or Python has these already


@lru_cache(maxsize=KEPT_MODELS)
def numerical_kernels(
    dynamics: Dynamics, plain_euler: bool, transform: tuple[str, ...]
) -> ModuleType:
    definitions = [
        f"step = {'euler' if plain_euler else 'trapezoidal'}_step",
        *_points(dynamics.size, dynamics.diffusion.noises),
        _drift(dynamics),
        _shaken(dynamics),
        *_walls(dynamics),
    ]
    return _specialised(definitions, transform)


def packed(dynamics: Dynamics) -> tuple[object, ...]:
    """What those kernels take as `fitted`: the drift, the diffusion and the faces."""
    drift, diffusion, faces = dynamics.drift, dynamics.diffusion, dynamics.walls.faces
    return (
        drift.packed() if isinstance(drift, FittedField) else None,
        diffusion.field.packed() if isinstance(diffusion, ScaleDiffusion) else None,
        None if faces is None else np.require(faces, float, ["C", "W"]),
    )


@lru_cache(maxsize=KEPT_MODELS)
def linear_kernels(dimension: int, transform: tuple[str, ...]) -> ModuleType:
    return _specialised([*_points(dimension, dimension), _linear_step(dimension)], transform)


def exact_kernels(model: Model) -> ModuleType:
    drift = _function("scalar_drift(x1)", model.drift[0])
    slope = _function("drift_slope(x1)", str(model.drift_slope))
    return _specialised([drift, slope], model.transform[:1])


def _specialised(definitions: list[str], transform: tuple[str, ...]) -> ModuleType:
    library = [
        f"{name} = np.{function.__name__}"
        for name, function in FUNCTIONS.items()
        if name not in OWN_FUNCTIONS
    ]
    observed = [_function("observed(x)", _tuple(transform), "x1 = x[0]")] if transform else []
    return specialise(TEMPLATE, "\n".join(library + definitions + observed))


def _points(dimension: int, noises: int) -> list[str]:
    """Arithmetic on tuples of these lengths."""
    axes = range(dimension)

    def loading(name: str, length: int) -> str:
        entries = (f"table[row + {j}, lane]" for j in range(length))
        return _function(f"{name}(table, row, lane)", _tuple(entries))

    replaced = (f"value if axis == {j} else x[{j}]" for j in axes)
    return [
        f"DIMENSION, NOISES, ORIGIN = {dimension}, {noises}, {(0.0,) * dimension}",
        loading("load", dimension),
        loading("load_shocks", noises),
        _function("plus(x, factor, y)", _tuple(f"x[{j}] + factor * y[{j}]" for j in axes)),
        _function("replaced(x, axis, value)", _tuple(replaced)),
    ]


def _drift(dynamics: Dynamics) -> str:
    d = dynamics.dimension
    velocities = [f"x[{j}]" for j in range(d, dynamics.size)]
    if isinstance(dynamics.drift, FormulaField):
        lines = [f"{_tuple(coordinates(dynamics.size))} = x"]
        drift = list(dynamics.drift.formulas)
    else:
        lines = [f"drift = vector({d})", "field_value(fitted[0], x, drift)"]
        drift = [f"drift[{j}]" for j in range(d)]
    return _function("drift_at(x, fitted)", _tuple(velocities + drift), *lines)


def _shaken(dynamics: Dynamics) -> str:
    d, diffusion = dynamics.dimension, dynamics.diffusion
    if isinstance(diffusion, FormulaDiffusion):
        lines = [f"{_tuple(coordinates(dynamics.size))} = anchor"]
        rows = [list(row) for row in diffusion.rows]
    else:
        outputs = diffusion.field.outputs
        lines = [
            f"entries = vector({outputs})",
            f"root = matrix({d}, {d})",
            "field_value(fitted[1], anchor, entries)",
            "triangular_root(entries, root)",
        ]
        rows = [[f"root[{j}, {k}]" for k in range(j + 1)] for j in range(d)]
    positions: list[list[str]] = [[]] * (dynamics.size - d)  # at order 2 these get no noise
    sums = []
    for j, row in enumerate(positions + rows):
        terms = (f"({entry}) * dw[{k}]" for k, entry in enumerate(row) if entry != ZERO)
        sums.append(" + ".join([f"x[{j}]", *terms]))
    return _function("shaken(x, anchor, dw, fitted)", _tuple(sums), *lines)


def _walls(dynamics: Dynamics) -> list[str]:
    walls, axes = dynamics.walls, range(dynamics.size)
    crossings = [f"({wall}) < 0" for wall in walls.formulas]
    if walls.faces is not None:
        crossings.append("beyond_a_face(x, fitted[2])")
    if not crossings:
        return []
    unpacking = f"{_tuple(coordinates(dynamics.size))} = x"
    definitions = [
        "confined = kept_inside",
        f"REFLECTING = {walls.faces is not None}",
        "LANES = 1",  # a wall is a branch, which stops the lanes from vectorising
        _function("outside(x, fitted)", " or ".join(crossings), unpacking),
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
    return _function(
        "step(x, anchor, drift, dw, constants, fitted)", f"{_tuple(rows)}, anchor, drift"
    )


def _function(signature: str, result: str, *lines: str) -> str:
    body = "".join(f"    {line}\n" for line in lines)
    return f"@inlined\ndef {signature}:\n{body}    return {result}"


def _tuple(entries: Iterable[str]) -> str:
    return f"({''.join(f'{entry}, ' for entry in entries)})"
