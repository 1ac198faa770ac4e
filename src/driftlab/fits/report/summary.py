"""The headline figures of a fit, in words."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from driftlab.fits.barriers import Barrier, WaitingTime
from driftlab.fits.fixed_points import FixedPoint, has_every_component
from driftlab.fits.model import FittedModel
from driftlab.fits.report.equation import equation_rows, formulas_of, table_lines, tables
from driftlab.fits.units import UNNAMED_TIME
from driftlab.support.arrays import Array
from driftlab.support.wording import format_number, printable

MOST_FIXED_POINTS = 12  # more would push the warnings off the screen
CERTAIN = 0.995  # a probability that would print as 1.00
REAL_DOUBT = 0.05  # a less likely number of wells is not worth a mention
ROUNDING = 1e-5  # of the data's spread: roots are found no more closely, so a smaller one is 0

Row = tuple[str, str]  # a name, and its value in words


def heading(fit: FittedModel) -> str:
    is_users_own = fit.method_version is None  # then its name is code, and keeps its case
    method = fit.method if is_users_own else fit.method.capitalize()
    return f"{method} fit of {', '.join(fit.data.names)}"


def facts(fit: FittedModel) -> list[Row]:
    rows = _data_rows(fit) + _mean_rate_rows(fit) + _model_rows(fit) + equation_rows(fit)
    rows += _estimate_rows(fit) + _fixed_point_rows(fit) + _well_rows(fit)
    return [(name, text.strip()) for name, text in rows]


def _data_rows(fit: FittedModel) -> list[Row]:
    data = fit.data
    tracks = f" in {data.tracks:,} tracks" if data.tracks > 1 else ""
    size = f"{data.n:,} points{tracks}, step {data.dt:.6g} {data.time_unit or ''}"
    return [("Data", size), *(("Times", note) for note in data.repairs)]


def _model_rows(fit: FittedModel) -> list[Row]:
    rows = []
    if any(fit.data.periods):
        periods = [f"{period:.6g}" if period else "none" for period in fit.data.periods]
        rows.append(("Period", ", ".join(periods)))
    if fit.order == 2:
        found = ", found from the data" if fit.info.get("order_from_data") else ""
        rows.append(
            ("Order", f"2{found}: the motion has inertia, and the drift is an acceleration")
        )
    if fit.gives("inputs") and fit.data.dimension * fit.order > 2 and not formulas_of(fit)[0]:
        names = state_names(fit)
        for index, (component, inputs) in enumerate(fit.inputs.items()):
            used = ", ".join(names[i - 1] for i in inputs) or "nothing"
            rows.append(("" if index else "Drift", f"of {names[component - 1]} depends on {used}"))
    return rows


def state_names(fit: FittedModel) -> list[str]:
    names = fit.data.names
    return names + [f"velocity of {name}" for name in names if fit.order == 2]


def _mean_rate_rows(fit: FittedModel) -> list[Row]:
    wells = [point for point in fit.fixed_points if point.mean_rate is not None]
    lines = []
    for well in wells[:MOST_FIXED_POINTS]:
        where = f", in the well at {_place(fit, well.x)}" if len(wells) > 1 else ""
        if well.mean_rate is not None and well.mean_rate < 0:
            where += "; below zero, since paths move apart where most of the data lies"
        lines.append(
            f"{with_interval(well.mean_rate, well.mean_rate_interval)} {fit.units.rate}{where}"
        )
    return _under("Mean rate", lines)


def _estimate_rows(fit: FittedModel) -> list[Row]:
    rows = []
    if fit.gives("diffusion"):
        rows += _under("Diffusion" if fit.order == 1 else "Velocity noise", _diffusion_lines(fit))
    if fit.gives("noise_sd"):
        rows += _under("Noise sd", _noise_lines(fit))
    if fit.method_version is None or not fit.gives("diffusion"):
        rows += [(name, _plain(value)) for name, value in fit.info.items()]
    elif exposure := fit.info.get("exposure"):
        # The rest of the likelihood's info is about its iterations, not about the process.
        guess = ", guessed from the data: give it if you know it" if fit.exposure_guessed else ""
        rows.append(("Exposure", _in(format_number(exposure), fit.units.time) + guess))
    return rows


def _diffusion_lines(fit: FittedModel) -> list[str]:
    sigma, units = np.atleast_1d(fit.sigma), fit.units
    lines = _by_coordinate(fit, "sigma", sigma, lambda text: f"σ = {text} {units.sigma}")
    if fit.order == 2:
        return [*lines, "in dv = b dt + σ dW, averaged over the data"]
    lines += _by_coordinate(fit, "D", sigma**2 / 2, lambda text: f"D = σ²/2 = {text} {units.D}")
    lines[-1] += " (means over the data)"
    return lines


def _noise_lines(fit: FittedModel) -> list[str]:
    sd = np.atleast_1d(fit.noise_sd)
    lines = _by_coordinate(fit, "noise_sd", sd, lambda text: _in(text, fit.units.value))
    if time := fit.info.get("noise_correlation_time"):
        lines[-1] += f", with a correlation time of {_in(format_number(time), fit.units.time)}"
    return lines


def _by_coordinate(
    fit: FittedModel, figure: str, values: Array, sentence: Callable[[str], str]
) -> list[str]:
    """A line for each coordinate with its interval, or one for all if they have none."""
    if not fit.gives("intervals"):
        return [sentence(format_number(values.squeeze()[()]))]
    intervals = np.array(fit.intervals[figure]).reshape(2, -1).T
    lines = [sentence(with_interval(*each)) for each in zip(values, intervals)]
    if len(lines) == 1:
        return lines
    return [f"{name}: {line}" for name, line in zip(fit.data.names, lines)]


def _well_rows(fit: FittedModel) -> list[Row]:
    rows = []
    if fit.gives("wells"):
        likely = {count: share for count, share in fit.wells.items() if share >= REAL_DOUBT}
        listed = sum(point.stable for point in fit.fixed_points)
        if list(likely) != [listed]:
            shares = ", ".join(f"P({count}) = {share:.2f}" for count, share in likely.items())
            rows.append(("Wells", f"{shares}, counting the drift's distinct stable points"))
    if not fit.gives("free_energy"):
        return rows
    heights = [
        f"{with_interval(each.height, each.height_interval)} kT, {_way(fit, each)}"
        for each in fit.barriers[:MOST_FIXED_POINTS]
    ]
    times = [
        f"{_in(with_interval(each.time, each.time_interval), fit.units.time)}, {_way(fit, each)}"
        for each in fit.waiting_times[:MOST_FIXED_POINTS]
    ]
    if heights and sum(point.stable for point in fit.fixed_points) < 2:
        heights.append("in the free energy, which is not the potential where σ varies")
    return rows + _under("Barrier", heights) + _under("Waiting time", times)


def _way(fit: FittedModel, way: Barrier | WaitingTime) -> str:
    return f"from {_place(fit, way.start)} to {_place(fit, way.end)}"


def with_interval(value: ArrayLike | None, interval: ArrayLike | None, digits: int = 3) -> str:
    if interval is None or np.array_equal(*np.asarray(interval)):
        return format_number(value, digits)
    low, high = (format_number(end, digits) for end in np.asarray(interval))
    return f"{format_number(value, digits)} [{low} to {high}]"


def _in(number: str, unit: str) -> str:
    return f"{number} {unit}".rstrip()


def _under(name: str, lines: list[str]) -> list[Row]:
    return [("" if index else name, line) for index, line in enumerate(lines)]


def _fixed_point_rows(fit: FittedModel) -> list[Row]:
    if not has_every_component(fit.estimate, fit.whole_states):
        return [("Fixed points", "not sought, since only some components were fitted")]
    if fit.misfit:
        return [("Fixed points", "none claimed, since no model describes the data")]
    points = fit.fixed_points
    if not points:
        none = "none that the data supports" if fit.gives("deviations") else "none within the data"
        return [("Fixed points", none)]
    rows = [(_kind(point), _describe(fit, point)) for point in points[:MOST_FIXED_POINTS]]
    if len(points) > MOST_FIXED_POINTS:
        rows.append(("", f"and {len(points) - MOST_FIXED_POINTS} more"))
    return rows


def _kind(point: FixedPoint) -> str:
    if point.neutral:
        return "Fixed point"
    return "Stable point" if point.stable else "Unstable point"


def _plain(value: object) -> str:
    return format_number(value) if isinstance(value, float) else str(value)


def _place(fit: FittedModel, x: ArrayLike, interval: ArrayLike | None = None) -> str:
    # Far from zero, a position needs more digits to say where in the data it lies.
    spread = fit.region.positions.std(axis=0)
    remoteness = np.abs(x) / spread
    digits = 3 + int(np.log10(max(remoteness.max(), 1)))

    def rounded(values: ArrayLike) -> Array:
        return np.where(np.abs(values) < ROUNDING * spread, 0.0, values).reshape(np.shape(values))

    ends = None if interval is None else rounded(np.transpose(interval))
    return _in(with_interval(rounded(x), ends, digits), fit.units.value)


def _describe(fit: FittedModel, point: FixedPoint) -> str:
    place = _place(fit, point.x, point.x_interval)
    rate = f"{with_interval(point.rate, point.rate_interval)} {fit.units.rate}"
    speed = f"{format_number(point.frequency)} rad per {fit.units.time or UNNAMED_TIME}"
    turning = f", turning {speed}" if point.frequency else ""
    return f"{place}, local rate {rate}{turning}{_doubt(point)}"


def _doubt(point: FixedPoint) -> str:
    if point.neutral:
        return "; too near neutral to call stable or unstable"
    if point.probability is not None and point.probability < CERTAIN:
        return f"; probability {point.probability:.2f}"
    return ""


def other_warnings(fit: FittedModel) -> list[str]:
    """A misfit is said before all else, and so not again among these."""
    return [warning for warning in fit.warnings if warning != fit.misfit]


def as_text(fit: FittedModel) -> str:
    lines = [
        *filter(None, [fit.misfit]),
        heading(fit),
        *(f"  {name:15} {text}" for name, text in facts(fit)),
    ]
    if fit.gives("intervals") or (fit.gives("deviations") and fit.fixed_points):
        lines.append("  Brackets hold 95% intervals.")
    sections = {table.title: table_lines(table) for table in tables(fit)}
    sections |= {"How the file was read": fit.data.notes, "Warnings": other_warnings(fit)}
    for title, sentences in sections.items():
        if sentences:
            lines += [title, *(f"  {sentence}" for sentence in sentences)]
    return "\n".join(map(printable, lines))
