"""How the reports spell numbers."""

import math
from typing import Any

import numpy as np


def format_number(value: Any, digits: int = 3) -> str:
    """A number, or one per coordinate. A dash stands for one that is unknown."""
    if np.ndim(value):
        return f"({', '.join(format_number(part, digits) for part in value)})"
    if value is None or math.isnan(value):
        return "–"
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:.0f}" if 10**digits <= abs(rounded) < 1e5 else f"{rounded:.{digits}g}"


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{format_number(seconds / length, 2)} {unit}"
    return f"{format_number(seconds, 2)} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Users' text cannot steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
