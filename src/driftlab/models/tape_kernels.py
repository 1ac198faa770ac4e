"""Running a tape forwards for its values, and backwards for their derivatives.

A filter also asks for values a little beyond the data. So where a function's domain ends, its
argument is held at that end, as the simulator does at a wall.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from driftlab.models.tape import ADD, CODES, DIVIDE, MULTIPLY, MULTIPLY_ADD, POWER, SUBTRACT

Array = NDArray[np.float64]
Indices = NDArray[np.uint32]
routine = njit(error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)

SMALLEST = 1e-150  # positive argument: its square and its reciprocal are still numbers
ALMOST_ONE = 1 - 1e-12
SIN, COS, TAN, ASIN, ACOS, ATAN = map(CODES.get, ("sin", "cos", "tan", "asin", "acos", "atan"))
SINH, COSH, TANH = map(CODES.get, ("sinh", "cosh", "tanh"))
ASINH, ACOSH, ATANH = map(CODES.get, ("asinh", "acosh", "atanh"))
EXP, LOG, SQRT, ABS, MIN, MAX = map(CODES.get, ("exp", "log", "sqrt", "abs", "min", "max"))


@routine
def function_and_slope(code: int, u: float) -> tuple[float, float]:
    """Of a function of one argument. The slope comes from the value wherever that is quicker."""
    if code == EXP:
        return math.exp(u), math.exp(u)
    if code == LOG:
        return math.log(max(u, SMALLEST)), 1 / u if u > SMALLEST else 0.0
    if code == SQRT:
        return math.sqrt(max(u, 0.0)), 0.5 / math.sqrt(u) if u > SMALLEST else 0.0
    if code == ABS:
        return abs(u), np.sign(u)
    if code == SIN:
        return math.sin(u), math.cos(u)
    if code == COS:
        return math.cos(u), -math.sin(u)
    if code == TAN:
        return math.tan(u), 1 + math.tan(u) ** 2
    if code == TANH:
        return math.tanh(u), 1 - math.tanh(u) ** 2
    if code == SINH:
        return math.sinh(u), math.cosh(u)
    if code == COSH:
        return math.cosh(u), math.sinh(u)
    if code == ATAN:
        return math.atan(u), 1 / (1 + u**2)
    if code == ASINH:
        return math.asinh(u), 1 / math.sqrt(1 + u**2)
    if code == ACOSH:
        return math.acosh(max(u, 1.0)), 1 / math.sqrt(u**2 - 1) if u > 1 else 0.0
    within = min(max(u, -ALMOST_ONE), ALMOST_ONE)
    is_inside = within == u
    if code == ASIN:
        return math.asin(within), is_inside / math.sqrt(1 - within**2)
    if code == ACOS:
        return math.acos(within), -1.0 * is_inside / math.sqrt(1 - within**2)
    if code == ATANH:
        return math.atanh(within), is_inside / (1 - within**2)
    return np.sign(u), 0.0


@routine
def forwards(operations: Indices, values: Array, slopes: Array) -> None:
    """Fill the results' registers. `slopes` keeps what the way back needs of each function."""
    for k in range(len(operations)):
        code, result = operations[k, 0], operations[k, 1]
        a, b = values[operations[k, 2]], values[operations[k, 3]]
        if code == MULTIPLY_ADD:
            values[result] = a * b + values[operations[k, 4]]
        elif code == MULTIPLY:
            values[result] = a * b
        elif code == ADD:
            values[result] = a + b
        elif code == SUBTRACT:
            values[result] = a - b
        elif code == DIVIDE:
            values[result] = a / b
        elif code == POWER:
            slopes[result] = math.log(max(a, SMALLEST))
            values[result] = math.exp(b * slopes[result])
        elif code == MIN:
            values[result] = min(a, b)
        elif code == MAX:
            values[result] = max(a, b)
        else:
            values[result], slopes[result] = function_and_slope(code, a)


@routine
def backwards(
    operations: Indices, sweep: Indices, values: Array, slopes: Array, adjoints: Array
) -> None:
    """Pass the derivative of one formula in each result on to that operation's arguments."""
    for k in sweep:
        code, result = operations[k, 0], operations[k, 1]
        first, second = operations[k, 2], operations[k, 3]
        a, b, change = values[first], values[second], adjoints[result]
        adjoints[result] = 0.0  # ready for the next formula
        if code in (MULTIPLY_ADD, MULTIPLY):
            by_first, by_second = b, a
        elif code in (ADD, SUBTRACT):
            by_first, by_second = 1.0, 1.0 if code == ADD else -1.0
        elif code == DIVIDE:
            by_first, by_second = 1 / b, -values[result] / b
        elif code == POWER:
            by_first = b * values[result] / a if a > SMALLEST else 0.0
            by_second = values[result] * slopes[result]
        elif code in (MIN, MAX):
            by_first, by_second = (1.0, 0.0) if values[result] == a else (0.0, 1.0)
        else:
            by_first, by_second = slopes[result], 0.0
        adjoints[first] += change * by_first
        adjoints[second] += change * by_second
        if code == MULTIPLY_ADD:
            adjoints[operations[k, 4]] += change
