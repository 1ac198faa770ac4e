"""Which columns hold the values, the time and the track."""

import re
from dataclasses import dataclass

import numpy as np

from driftlab.errors import InputError
from driftlab.io.reading import cells, vocabulary
from driftlab.io.reading.options import ReadOptions
from driftlab.io.reading.table import Column, Table, choices, count_rows


@dataclass
class Roles:
    values: list[Column]
    time: Column | None  # with --dt it gives only the order
    frame: Column | None
    track: Column | None


def assign_roles(table: Table, options: ReadOptions) -> Roles:
    def given(option: str, name: str | None) -> Column | None:
        return None if name is None else table.find(option, name)

    blank = _drop_blank_lines(table, options)
    _join_date_and_clock(table)
    values = [table.find("--column", name) for name in options.columns]
    time, frame = given("--time", options.time), given("--frame", options.frame)
    track = given("--track", options.track)
    taken = [column for column in (*values, time, frame, track) if column]
    if len(set(taken)) < len(taken):
        raise InputError("one column is given twice, or for two purposes")
    free = [c for c in table.columns if c not in taken and c.kind != "missing"]

    if options.tracks_in != "rows":
        if track is None and not options.tracks_in:
            track = _only(_track_columns(free), "the track", "--track")
        free = [column for column in free if column is not track]
        if frame is None and options.dt is not None:
            frames = [c for c in free if c.kind == "number" and c.is_called(vocabulary.FRAME)]
            frame = _only(frames, "the frame", "--frame")
        if time is None and frame is None:
            time = _time_column(table, free, options)
    if time is None and frame is None and options.dt is None:
        counters = choices([c for c in free if _counts(table, c) or c.is_called(vocabulary.FRAME)])
        hint = f", or --time {counters[0]} if that column is the time" if counters else ""
        raise InputError(f"it has no column of times: give the step with --dt{hint}")
    if blank and time is None and frame is None and options.tracks_in != "rows":
        raise InputError(blank)
    free = [column for column in free if column not in (time, frame)]
    return Roles(values or _value_columns(table, free, options, time), time, frame, track)


def _drop_blank_lines(table: Table, options: ReadOptions) -> str | None:
    """Returns the complaint to make if no time column shows that they were not missing values."""
    if table.blank is None or not table.blank.any() or options.blank_lines == "gap":
        return None
    rows = table.rows[table.blank]
    table.notes.append(f"Skipped blank lines: {count_rows(rows)}.")
    table.keep(~table.blank)
    harmless = len(rows) <= max(3, len(table.rows) / 200) or np.ptp(np.diff(rows)) == 0
    if harmless or options.blank_lines or len(table.columns) > 1:
        return None
    return (
        f"{count_rows(rows)} are blank, and may be missing values: give --blank-lines gap or skip"
    )


def _join_date_and_clock(table: Table) -> None:
    dated = [column for column in table.columns if column.kind == "date"]
    if len(dated) != 2 or any(column.cells.dtype.kind in "mM" for column in dated):
        return
    day, clock = sorted(dated, key=lambda c: bool(re.fullmatch(cells.CLOCK, c.sample[0], re.I)))
    if ":" not in day.sample[0] and re.fullmatch(cells.CLOCK, clock.sample[0], re.IGNORECASE):
        joined = Column(day.number, day.labels + clock.labels, day.text + " " + clock.text)
        table.columns = [joined if c is day else c for c in table.columns if c is not clock]
        table.notes.append(f"Joined the dates in {day} to the times in {clock}.")


def _only(candidates: list[Column], what: str, option: str) -> Column | None:
    if len(candidates) > 1:
        listed = ", ".join(choices(candidates[:12]))
        raise InputError(f"several columns could be {what}: give {option}, one of {listed}")
    return candidates[0] if candidates else None


def _track_columns(free: list[Column]) -> list[Column]:
    named = [column for column in free if column.is_called(vocabulary.TRACK)]
    return [column for column in named if 1 < column.cells.nunique() <= len(column.cells) / 2]


def _time_column(table: Table, free: list[Column], options: ReadOptions) -> Column | None:
    usable = [c for c in free if c.kind in ("number", "date")]
    pattern = f"{vocabulary.TIME}|{vocabulary.AGE}"
    named = [c for c in usable if (c.kind == "date" or c.is_called(pattern)) and _varies(c)]
    if len(usable) + len(options.columns) < 2:
        if named and (named[0].kind == "date" or len(table.columns) > 1):
            raise InputError(_without_values(table))
        return None
    if not named:
        rising = [c for c in usable if _is_monotone(table, c) and not c.is_called(vocabulary.FRAME)]
        named = [column for column in rising if not _counts(table, column)]
    if options.dt is not None and len(named) > 1:
        named = [c for c in named if c.kind == "date"][:1] or named[:1]
    return _only(named, "the time", "--time")


def _without_values(table: Table) -> str:
    words = [column for column in table.columns if column.kind == "text"]
    example = f": {words[-1]} holds text, such as {words[-1].sample[-1][:40]!r}" if words else ""
    return f"it has no column of values{example}"


def _varies(column: Column) -> bool:
    present = column.cells.dropna()
    return bool((present != present.iloc[0]).any())


def _steps(table: Table, column: Column) -> np.ndarray:
    try:
        numbers = table.numbers(column)
    except InputError:
        return np.empty(0)
    return np.diff(numbers[~np.isnan(numbers)])


def _is_monotone(table: Table, column: Column) -> bool:
    """Apart from rare restarts, such as those between tracks."""
    steps = _steps(table, column)
    rising, falling = (steps > 0).sum(), (steps < 0).sum()
    return bool(rising + falling > 10 and min(rising, falling) <= 0.02 * (rising + falling))


def _counts(table: Table, column: Column) -> bool:
    """Row numbers, which say nothing about the step."""
    if column.labels and not column.is_called(vocabulary.COUNTER):
        return False
    if column.kind != "number" or not len(steps := _steps(table, column)):
        return False
    return bool(not (steps % 1).any() and (column.labels or np.median(np.abs(steps)) == 1)) and (
        _is_monotone(table, column) or column.cells.is_unique
    )


def _value_columns(
    table: Table, free: list[Column], options: ReadOptions, time: Column | None
) -> list[Column]:
    numeric = [column for column in free if column.kind == "number"]
    if options.tracks_in == "rows":
        span = [c for c in table.columns if c.kind in ("number", "missing")]
        first = span[0] if numeric else None
        labelled = first and (_counts(table, first) or first.is_called(vocabulary.TRACK))
        numeric = numeric and span[bool(labelled) :]
    else:
        clocks = f"{vocabulary.TIME}|{vocabulary.FRAME}"
        plain = [c for c in numeric if not (c.is_called(clocks) or _counts(table, c))]
        numeric = [column for column in plain if _varies(column)] or plain
    if not numeric:
        raise InputError(_without_values(table))
    if len(numeric) == 1 or options.tracks_in:
        return numeric
    coordinates = [column for column in numeric if column.is_called(vocabulary.COORDINATE)]
    if len(coordinates) > 1:
        return sorted(coordinates, key=lambda column: (len(column.name), column.name.lower()))
    if len(numeric) == 2 and time is None and not any(column.labels for column in numeric):
        return numeric
    listed = ", ".join(choices(numeric[:12])) + ", …" * (len(numeric) > 12)
    raise InputError(
        f"several columns hold values ({listed}): give --column for each coordinate, or "
        "--tracks-in columns or --tracks-in rows if each is a track"
    )
