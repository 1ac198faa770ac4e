"""The units of a fit's figures, from those of its values and its time."""

from typing import NamedTuple, Self

UNNAMED_TIME = "time unit"


class Units(NamedTuple):
    """Each is empty if nothing is known of it."""

    value: str
    square: str
    time: str
    rate: str
    velocity: str
    drift: str
    sigma: str
    D: str

    @classmethod
    def of(cls, value: str | None, time: str | None, order: int) -> Self:
        x, t = _factor(value or ""), _factor(time) if time else UNNAMED_TIME

        def ratio(above: str, below: str) -> str:
            return f"{above}/{below}" if above and time else f"{above} per {below}".strip()

        return cls(
            value=value or "",
            square=x and f"{x}²",
            time=time or "",
            rate=f"/{t}" if time else f"per {t}",
            velocity=ratio(x, t),
            drift=ratio(x, t if order == 1 else f"{t}²"),
            sigma=ratio(x, f"√{t}" if order == 1 else f"√{t}³"),
            D=ratio(x and f"{x}²", t),
        )


def _factor(unit: str) -> str:
    """The square of m/s is not m/s²."""
    return unit if len(unit) < 2 or unit.isalpha() else f"({unit})"
