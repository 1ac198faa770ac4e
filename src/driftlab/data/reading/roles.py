"""Which columns hold the values, the time and the track."""

import re
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pandas as pd

from driftlab.data.reading import cells, evidence, vocabulary
from driftlab.data.reading.compact import find_spelling
from driftlab.data.reading.dates import labelled_unit, read_times
from driftlab.data.reading.options import ReadOptions
from driftlab.data.reading.table import Column, Table, choices, count_rows, typed
from driftlab.data.reading.tracks import holds_tracks, label_numbers, track_numbers
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

CLOCKS = f"{vocabulary.TIME}|{vocabulary.AGE}|{vocabulary.FRAME}"
CALENDAR = ("year|yr|yyyy", "month|mon?|mm", "day|dd?", "hour|hr|hh", "minute|min", "second|sec")
LISTED = 12  # columns in an error message
MOST_STRAYS = 0.02  # of the steps of a column that is in order: the restarts between tracks


@dataclass
class Roles:
    values: list[Column]
    time: Column | None  # with --dt it gives only the order
    frame: Column | None
    track: Column | None
    noise: list[Column]  # the known standard deviations of the values
    covariates: dict[str, Column]  # by their names in the formulas
    by: Column | None  # it is the track too, unless the groups have tracks within them


def assign_roles(table: Table, options: ReadOptions) -> Roles:
    def given(option: str, name: str | None) -> Column | None:
        return None if name is None else table.find(option, name)

    blank = _drop_blank_lines(table, options)
    _join_calendar_columns(table)
    _join_date_and_clock(table)
    if not any(name and name.isdigit() for name in (*options.columns, options.frame, options.time)):
        table.drop_copied_columns()
    values = [table.find("--column", name) for name in options.columns]
    time, frame = given("--time", options.time), given("--frame", options.frame)
    track = given("--track", options.track)
    noise = [table.find("--noise-sd", name) for name in options.noise_columns]
    covariates = {name: table.find("--covariate", c) for name, c in options.covariates.items()}
    by = None if options.tracks_in else given("--by", options.by)
    taken = [c for c in (*values, *noise, *covariates.values(), time, frame, track) if c]
    if by is not None:
        table.groups = label_numbers(table, by)
        taken += [] if by is track else [by]
    if len(set(taken)) < len(taken):
        raise InputError("one column is given twice, or for two purposes")
    free = [c for c in table.columns if c not in taken and c.kind != "missing"]

    if options.tracks_in != "rows":
        if track is None and not options.tracks_in and not options.one_track:
            track = _track_column(table, free, values, time or frame)
        track = track or by
        free = [column for column in free if column is not track]
        if frame is None and options.dt is not None:
            frames = [c for c in free if c.kind == "number" and c.is_called(vocabulary.FRAME)]
            frames = [c for c in frames if _holds_times(table, c, track, free, values)]
            frame = _only(frames, "the frame", "--frame")
        if time is None and frame is None:
            time = _time_column(table, free, values, track)
    if time is None and frame is None and options.dt is None:
        clocks = [
            c for c in free if c.is_called(CLOCKS) or _counts(table, c) or _is_monotone(table, c)
        ]
        hint = f", or --time {typed(clocks[0])} if that column is the time" if clocks else ""
        raise InputError(f"it has no column of times: give the step with --dt{hint}")
    if blank and time is None and frame is None and options.tracks_in != "rows":
        raise InputError(blank)
    free = [column for column in free if column not in (time, frame)]
    named = _named_in_formulas(table, options)
    unnamed = [c for c in free if c not in named.values()]
    has_values = (
        any(c.kind == "number" and not _is_spare_clock(table, c) for c in unnamed)
        if named
        else True
    )
    values = values or _value_columns(table, unnamed if has_values else free, options, time)
    for name, column in named.items():
        if column in values or column not in free:
            raise InputError(
                f"{name} in the formula is also the name of a column that has another role. Write "
                "x for the values and t for the time; if it is a parameter, rename it"
            )
        table.notes.append(
            f"{name} in the formula is {column}. If it is a parameter, rename it or give --start."
        )
    return Roles(values, time, frame, track, noise, covariates | named, by)


def _named_in_formulas(table: Table, options: ReadOptions) -> dict[str, Column]:
    """Only a label that is spelt exactly so counts, since K and k may well be two things."""
    names = [name for name in options.formula_names if name not in ("t", *options.covariates)]
    labels = {column.name for column in table.columns if not options.tracks_in}
    named = {name: [c for c in table.columns if c.name == name] for name in names if name in labels}
    found = {name: _only(columns, name, f"--covariate {name}=C") for name, columns in named.items()}
    return {name: column for name, column in found.items() if column}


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


def _join_calendar_columns(table: Table) -> None:
    """Year, month, day and so on become one date, unless the user gave a column its role."""
    options = table.options
    if options.time or options.frame or options.track or options.tracks_in:
        return
    values = [table.find("--column", name) for name in options.columns]
    numeric = [c for c in table.columns if c.kind == "number" and c not in values]
    found = (next((c for c in numeric if c.is_called(name)), None) for name in CALENDAR)
    parts = [column for column in takewhile(bool, found) if column]
    if len(parts) < 2 or any(column.kind == "date" for column in table.columns):
        return
    digits = table.numbers(parts[0])
    for part in parts[1:]:
        digits = 100 * digits + table.numbers(part)
    if (digits % 1 > 0).any() or not find_spelling(digits[np.isfinite(digits)], called_date=True):
        return
    joined = Column(parts[0].number, ["date"], pd.Series(digits, parts[0].cells.index))
    table.columns = [joined if c is parts[0] else c for c in table.columns if c not in parts[1:]]
    table.notes.append(f"Joined {', '.join(part.name for part in parts)} into a date.")


def _join_date_and_clock(table: Table) -> None:
    dated = [column for column in table.columns if column.kind == "date"]
    if len(dated) != 2 or any(column.cells.dtype.kind in "mM" for column in dated):
        return
    day, clock = sorted(dated, key=lambda c: cells.is_clock(c.sample[0]))
    if ":" not in day.sample[0] and cells.is_clock(clock.sample[0]):
        joined = Column(day.number, day.labels + clock.labels, day.text + " " + clock.text)
        table.columns = [joined if c is day else c for c in table.columns if c is not clock]
        table.notes.append(f"Joined the dates in {day} to the times in {clock}.")


def _only(candidates: list[Column], what: str, option: str) -> Column | None:
    if len(candidates) > 1:
        listed = ", ".join(choices(candidates[:LISTED]))
        raise InputError(f"several columns could be {what}: give {option}, one of {listed}")
    return candidates[0] if candidates else None


def _witness(table: Table, free: list[Column], values: list[Column]) -> Array | None:
    """A series by whose smoothness a guess at the time or the track can be judged."""
    roles = f"{CLOCKS}|{vocabulary.TRACK}|{vocabulary.COUNTER}"
    others = [c for c in free if c.kind == "number" and not c.is_called(roles)]
    coordinates = [column for column in others if column.is_called(vocabulary.COORDINATE)]
    candidates = values or coordinates or others[-1:]
    return table.numbers(candidates[0]) if candidates else None


def _track_column(
    table: Table, free: list[Column], values: list[Column], clock: Column | None
) -> Column | None:
    named = [column for column in free if column.is_called(vocabulary.TRACK)]
    named = [column for column in named if 1 < _distinct(table, column) <= len(table.rows) / 2]
    if not named or (witness := _witness(table, free, values)) is None:
        return None
    clocks = [c for c in free if c.kind == "date" or (c.kind == "number" and c.is_called(CLOCKS))]
    clock = clock or next(iter(clocks), None)

    def stamps() -> Array | None:
        return None if clock is None else read_times(table.scratch(), clock)[0]

    borne_out = [column for column in named if holds_tracks(table, column, stamps, witness)]
    return _only(borne_out, "the track", "--track")


def _distinct(table: Table, column: Column) -> int:
    return int(label_numbers(table, column).max()) + 1


def _time_column(
    table: Table, free: list[Column], values: list[Column], track: Column | None
) -> Column | None:
    usable = [c for c in free if c.kind in ("number", "date")]
    pattern = f"{vocabulary.TIME}|{vocabulary.AGE}"
    named = [c for c in usable if (c.kind == "date" or c.is_called(pattern)) and _varies(c)]
    if len(usable) + len(values) < 2:
        if named and (named[0].kind == "date" or len(table.columns) > 1):
            raise InputError(_without_values(table))
        return None
    called_time = not all(map(_may_be_temperature, named))
    named = [c for c in named if c.kind == "date" or _holds_times(table, c, track, free, values)]
    if not named and not called_time:
        named = [column for column in usable if _is_unnamed_clock(table, column)]
    if table.options.dt is not None and len(named) > 1:
        named = [c for c in named if c.kind == "date"][:1] or named[:1]
    return _only(named, "the time", "--time")


def _holds_times(
    table: Table, column: Column, track: Column | None, free: list[Column], values: list[Column]
) -> bool:
    """Whether the data bear out a name such as "T", which may as well be a temperature."""
    stamps = read_times(table.scratch(), column)[0]
    if (stamps[1:] >= stamps[:-1]).all():
        return True
    tracks = np.zeros(len(stamps), dtype=int) if track is None else track_numbers(table, track)
    steps = evidence.steps_in_order(stamps, tracks)
    if evidence.share_against(steps) <= evidence.MOST_RESTARTS:
        # A temperature may rise or fall steadily too, but not in regular steps.
        regular = evidence.is_regular(np.abs(steps[steps != 0]))
        if not _may_be_temperature(column) or regular or (steps >= 0).all():
            return True
    if evidence.is_regular(evidence.steps_in_order(stamps, tracks, sort=True)):
        return True
    # Uneven times in shuffled rows jump about, and sorting by them makes the values smooth.
    witness = _witness(table, free, values)
    if witness is None or evidence.wanders(stamps):
        return False
    if not _may_be_temperature(column) and evidence.share_against(np.diff(witness)) == 0:
        return True  # the rows were sorted by value
    by_time = evidence.roughness_in_order(witness, tracks, stamps)
    return evidence.CLEARLY * by_time < evidence.roughness_in_order(witness, tracks)


def _may_be_temperature(column: Column) -> bool:
    return bool(re.fullmatch(r"T\b.*", column.name)) and labelled_unit(column) is None


def _is_unnamed_clock(table: Table, column: Column) -> bool:
    """A column in order. One with another name is trusted only as far as it moves few rows."""
    if column.is_called(vocabulary.FRAME) or not _is_monotone(table, column):
        return False
    steps = _steps(table, column)
    if column.labels and table.options.dt is not None and (steps < 0).any():
        return False
    return bool(np.median(steps) >= 0 or not column.labels) and not _counts(table, column)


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
    return int(np.count_nonzero(steps)) > 10 and evidence.share_against(steps) <= MOST_STRAYS


def _counts(table: Table, column: Column) -> bool:
    """Row numbers, which say nothing about the step."""
    if column.labels and not column.is_called(vocabulary.COUNTER):
        return False
    if column.kind != "number" or not len(steps := _steps(table, column)):
        return False
    whole = not (steps % 1).any()
    named_or_by_one = bool(column.labels) or np.median(np.abs(steps)) == 1
    return bool(
        whole and named_or_by_one and (_is_monotone(table, column) or column.cells.is_unique)
    )


def _is_spare_clock(table: Table, column: Column) -> bool:
    """Row numbers, or a second column of times. One that wanders is a measurement by that name."""
    if column.is_called(f"{vocabulary.TIME}|{vocabulary.FRAME}"):
        return not evidence.wanders(table.numbers(column))
    return _counts(table, column)


def _value_columns(
    table: Table, free: list[Column], options: ReadOptions, time: Column | None
) -> list[Column]:
    numeric = [column for column in free if column.kind == "number"]
    if options.tracks_in == "rows":
        span = [c for c in table.columns if c.kind in ("number", "missing")]
        if numeric:
            labelled = _counts(table, span[0]) or span[0].is_called(vocabulary.TRACK)
            numeric = span[1:] if labelled else span
    else:
        measured = [column for column in numeric if not _is_spare_clock(table, column)]
        varying = [column for column in measured if _varies(column)]
        if varying or not measured:  # constant values stay, for the fit to refuse as such
            numeric = varying
    if not numeric:
        raise InputError(_without_values(table))
    if len(numeric) == 1 or options.tracks_in:
        return numeric
    coordinates = [column for column in numeric if column.is_called(vocabulary.COORDINATE)]
    if len(coordinates) > 1:
        return sorted(coordinates, key=lambda column: (len(column.name), column.name.lower()))
    if len(numeric) == 2 and time is None and not any(column.labels for column in numeric):
        return numeric
    listed = ", ".join(choices(numeric[:LISTED])) + (", …" if len(numeric) > LISTED else "")
    hint = ""
    if not options.track and not options.one_track:
        rows = " or --tracks-in rows" if options.dt is not None and not options.frame else ""
        hint = f", or --tracks-in columns{rows} if each is a track"
    raise InputError(
        f"several columns hold values ({listed}): give --column for each coordinate{hint}"
    )
