"""Sine and cosine for compiled formulas. A library call would stop the lanes from vectorising."""

import math

import numpy as np

from driftlab.support.inlining import inlined


@inlined
def shifted_sine(x: float, shift: float) -> float:
    """sin(x + shift·π), by Taylor's series after taking off whole half-turns."""
    turns = np.rint(x * (1 / math.pi) + shift)
    # π in two parts keeps the reduction accurate for large arguments.
    r = (x - (turns - shift) * 3.1415926218032837) - (turns - shift) * 3.178650954705639e-08
    signed = r * (1.0 - 2.0 * abs(turns - 2.0 * np.rint(0.5 * turns)))
    r2 = r * r
    r4 = r2 * r2
    r8 = r4 * r4
    low = (1.0 - r2 * (1 / 6)) + r4 * (1 / 120 - r2 * (1 / 5040))
    middle = (1 / 362880 - r2 * (1 / 39916800)) + r4 * (1 / 6227020800 - r2 * (1 / 1307674368e3))
    high = 1 / 355687428096e3 - r2 * (1 / 121645100408832e3)
    return signed * (low + r8 * (middle + r8 * high))


@inlined
def sin(x: float) -> float:
    return shifted_sine(x, 0.0)


@inlined
def cos(x: float) -> float:
    return shifted_sine(x, 0.5)
