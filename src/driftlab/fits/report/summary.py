"""The headline figures of a fit, in words."""

import numpy as np

from driftlab.fits.fixed_points import FixedPoint, has_every_component
from driftlab.fits.model import FittedModel
from driftlab.fits.report.equation import equation_rows, formulas_of, table_lines, tables
from driftlab.support.wording import format_number, printable

MOST_FIXED_POINTS = 12  # more would push the warnings off the screen
CERTAIN = 0.995  # a probability that would print as 1.00
ROUNDING = 1e-12  # of the data's spread: a formula's root that is nearer to 0 is 0

Row = tuple[str, str]  # a name, and its value in words


def heading(fit: FittedModel) -> str:
    is_users_own = fit.method_version is None  # then its name is code, and keeps its case
    method = fit.method if is_users_own else fit.method.capitalize()
    return f"{method} fit of {', '.join(fit.data.names)}"


def facts(fit: FittedModel) -> list[Row]:
    rows = _data_rows(fit) + _model_rows(fit) + equation_rows(fit)
    rows += _estimate_rows(fit) + _fixed_point_rows(fit)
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


def _estimate_rows(fit: FittedModel) -> list[Row]:
    unit = fit.data.time_unit or "time unit"
    rows = []
    if fit.gives("diffusion") and fit.order == 2:
        size = f"σ = {format_number(fit.sigma)} in dv = b dt + σ dW (mean over the data)"
        rows.append(("Velocity noise", size))
    elif fit.gives("diffusion"):
        sigma = np.asarray(fit.sigma)
        both = (
            f"σ = {format_number(sigma)} per √{unit}, "
            f"D = σ²/2 = {format_number(sigma**2 / 2)} per {unit}"
        )
        rows.append(("Diffusion", f"{both} (mean over the data)"))
    if fit.gives("noise_sd"):
        noise = format_number(fit.noise_sd)
        if time := fit.info.get("noise_correlation_time"):
            noise += (
                f", with a correlation time of {format_number(time)} {fit.data.time_unit or ''}"
            )
        rows.append(("Noise sd", noise))
    if fit.method_version is None or not fit.gives("diffusion"):
        rows += [(name, _plain(value)) for name, value in fit.info.items()]
    elif exposure := fit.info.get("exposure"):
        # The rest of the likelihood's info is about its iterations, not about the process.
        rows.append(("Exposure", f"{format_number(exposure)} {fit.data.time_unit or ''}"))
    return rows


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


def _describe(fit: FittedModel, point: FixedPoint) -> str:
    unit = fit.data.time_unit or "time unit"
    # Far from zero, a position needs more digits to say where in the data it lies.
    remoteness = np.abs(point.x) / fit.region.positions.std(axis=0)
    digits = 3 + int(np.log10(max(remoteness.max(), 1)))
    x = np.where(remoteness < ROUNDING, 0.0, point.x).reshape(np.shape(point.x))
    place, rate = format_number(x, digits), format_number(point.rate)
    if point.x_interval is not None and point.rate_interval is not None:
        low, high = np.transpose(point.x_interval)
        place += f" [{format_number(low, digits)} to {format_number(high, digits)}]"
        rate += (
            f" [{format_number(point.rate_interval[0])} to {format_number(point.rate_interval[1])}]"
        )
    turning = (
        f", turning {format_number(point.frequency)} rad per {unit}" if point.frequency else ""
    )
    return f"{place}, rate {rate} per {unit}{turning}{_doubt(point)}"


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
    if fit.gives("deviations") and fit.fixed_points:
        lines.append("  Brackets hold 95% intervals.")
    sections = {table.title: table_lines(table) for table in tables(fit)}
    sections |= {"How the file was read": fit.data.notes, "Warnings": other_warnings(fit)}
    for title, sentences in sections.items():
        if sentences:
            lines += [title, *(f"  {sentence}" for sentence in sentences)]
    return "\n".join(map(printable, lines))
