"""The array type used throughout, and an even sample of an array."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


def thin(rows: Array, at_most: int) -> Array:
    """Evenly spaced rows from the first on, as a view: all of them if there are fewer."""
    return rows[:: 1 + len(rows) // at_most]
