"""The array type used throughout, and an even sample of an array."""

from typing import Any, TypeVar

from numpy.typing import NDArray

Array = NDArray[Any]
Rows = TypeVar("Rows", Array, list[Any])


def thin(rows: Rows, at_most: int) -> Rows:
    """Evenly spaced rows from the first on: all of them if there are fewer."""
    return rows[:: 1 + len(rows) // at_most]
