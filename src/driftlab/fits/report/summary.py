"""The headline figures of a fit, in words."""

from typing import TYPE_CHECKING, Any

import numpy as np

from driftlab.fits.fixed_points import FixedPoint, has_every_component
from driftlab.support.wording import figure, printable

if TYPE_CHECKING:
    from driftlab.fits.result import Fit

MOST_FIXED_POINTS = 12


def heading(fit: "Fit") -> str:
    return f"{fit.method.capitalize()} fit of {', '.join(fit.data.names)}"


def facts(fit: "Fit") -> list[tuple[str, str]]:
    data, unit = fit.data, fit.data.time_unit or "time unit"
    tracks = f" in {data.tracks:,} tracks" if data.tracks > 1 else ""
    rows = [("Data", f"{data.n:,} points{tracks}, step {data.dt:.6g} {data.time_unit or ''}")]
    rows += [("Times", note) for note in data.repairs]
    if fit.gives("diffusion"):
        sigma = np.asarray(fit.sigma)
        both = f"σ = {figure(sigma)} per √{unit}, D = σ²/2 = {figure(sigma**2 / 2)} per {unit}"
        rows.append(("Diffusion", f"{both} (mean over the data)"))
    if fit.gives("noise_sd"):
        rows.append(("Noise sd", figure(fit.noise_sd)))
    if exposure := fit.info.get("exposure"):
        rows.append(("Exposure", f"{figure(exposure)} {data.time_unit or ''}"))
    if not fit.gives("diffusion"):
        rows += [(name, _plain(value)) for name, value in fit.info.items()]
    points = fit.fixed_points
    for point in points[:MOST_FIXED_POINTS]:
        rows.append(("Stable point" if point.stable else "Unstable point", _describe(fit, point)))
    if len(points) > MOST_FIXED_POINTS:
        rows.append(("", f"and {len(points) - MOST_FIXED_POINTS} more"))
    if not has_every_component(fit.estimate, fit.states):
        rows.append(("Fixed points", "not sought, since only some components were fitted"))
    elif not points:
        rows.append(("Fixed points", "none within the data"))
    return [(name, text.strip()) for name, text in rows]


def _plain(value: Any) -> str:
    return figure(value) if isinstance(value, float) else str(value)


def _describe(fit: "Fit", point: FixedPoint) -> str:
    unit = fit.data.time_unit or "time unit"
    # Far from zero, a position needs more digits to say where in the data it lies.
    remoteness = np.max(np.abs(point.x) / fit.states.std(axis=0))
    digits = 3 + int(np.log10(max(remoteness, 1)))
    place, rate = figure(point.x, digits), figure(point.rate)
    if point.x_interval is not None and point.rate_interval is not None:
        low, high = np.transpose(point.x_interval)
        place += f" [{figure(low, digits)} to {figure(high, digits)}]"
        rate += f" [{figure(point.rate_interval[0])} to {figure(point.rate_interval[1])}]"
    turning = f", turning {figure(point.frequency)} rad per {unit}" if point.frequency else ""
    return f"{place}, rate {rate} per {unit}{turning}"


def as_text(fit: "Fit") -> str:
    lines = [heading(fit), *(f"  {name:15} {text}" for name, text in facts(fit))]
    if fit.gives("band") and fit.fixed_points:
        lines.append("  Brackets hold 95% intervals.")
    for title, sentences in (("How the file was read", fit.data.notes), ("Warnings", fit.warnings)):
        if sentences:
            lines += [title, *(f"  {sentence}" for sentence in sentences)]
    return "\n".join(map(printable, lines))
