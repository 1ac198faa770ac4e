"""Drifts of known smoothness, for studies of rates.

Only b₁ is hard to estimate. The other coordinates are independent Ornstein–Uhlenbeck processes.
"""

from typing import Literal

from driftlab.support.errors import InputError

Family = Literal["rough", "additive", "single_index", "compositional"]


def family_drift(family: Family, dimension: int, beta: float, active: int) -> list[str]:
    """Formulas whose roughest layer reads one input and is β-smooth. b₁ uses `active` inputs."""
    if family == "rough":
        if dimension != 1:
            raise InputError("dimension: the rough family has one")
        return [f"-x1 + rough(x1, {beta})"]
    if active > dimension:
        raise InputError(f"dimension: must be at least `active`, which is {active}")
    inputs = [f"x{j + 1}" for j in range(active)]
    pieces = [f"rough({x}, {beta})" for x in inputs]
    nonlinear = {
        "additive": f"({' + '.join(pieces)}) / sqrt({active})",
        "single_index": f"rough({' + '.join(inputs)}, {beta})",
        "compositional": f"2*tanh({' * '.join(pieces)})",
    }[family]
    return [f"-2*x1 + {nonlinear}", *(f"-x{j}" for j in range(2, dimension + 1))]
