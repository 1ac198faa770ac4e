"""From delimited text to a table whose rows remember their lines."""

import re
import warnings
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from driftlab.data.reading.body import Body
from driftlab.data.reading.layout import Layout, find_layout, refuse_other_table
from driftlab.data.reading.options import ReadOptions
from driftlab.data.reading.shape import (
    COMMENT,
    COMMENT_MARKS,
    WORDLESS,
    Shape,
    find_shape,
    has_content,
    split,
)
from driftlab.data.reading.simulators import apply_headers
from driftlab.data.reading.table import Column, Table, count_rows
from driftlab.support.arrays import Array
from driftlab.support.errors import InputError

HEAD_CHARACTERS = 2**21
HEAD_LINES = 2000  # a log may have this much prose above its table
HEAD_ROWS = 200  # of bare numbers, which show that the table has begun
MAX_COLUMNS = 20_000
SUMMARY = re.compile(r"\W*((grand )?totals?|sum|mean|average|median|std|sd|min|max)\W*", re.I)
SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}


class _TooManyFields(InputError):
    pass


def parse_text(text: str, options: ReadOptions) -> Table:
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if "\r" in text:
        text = re.sub(r"\r+\n|\r", "\n", text)
    head = _head(text)
    shape = find_shape(text, head, options)
    layout = find_layout(head, shape)
    if layout.width > MAX_COLUMNS:
        raise InputError(f"the limit is {MAX_COLUMNS} columns: save a long series as a column")
    notes = [_describe(layout)]
    preamble = head[: layout.first]
    body = Body(text, min(sum(len(line) + 1 for line in preamble), len(text)))
    _refuse_cut_row(body, shape)
    end = _end_of_table(body, shape)
    body, footer = Body(text[:end], body.start), text[end:].split("\n")
    if prose := sum(map(has_content, footer)):
        notes.append(f"Left out {prose} line(s) of text or totals at the end.")
    if not body.text.endswith("\n", body.start):
        notes.append("The last line has no line end: check that the file is not cut short.")

    others = _other_lines(body, preamble, shape)
    try:
        content, frame = _parse(body, others, layout)
    except _TooManyFields:
        # Some rows are too long. This slower path is for spare separators and lines of prose.
        spare = re.compile(rf"[{shape.separator} ]+$", re.MULTILINE)
        body = Body(spare.sub("", body.text[body.start :]))
        others |= _long_lines(body, layout)
        content, frame = _parse(body, others, layout)
    rows = np.arange(layout.first + 1, layout.first + 1 + len(frame) + len(others))
    if others:
        rows = np.delete(rows, list(others))
        left_out = np.array(sorted(others)) + layout.first + 1
        notes.append(f"Left out comments, text or repeated headers: {count_rows(left_out)}.")

    columns = [
        Column(j + 1, [row[j] for row in layout.headers if row[j]], frame[j])
        for j in range(layout.width)
    ]
    table = Table(columns, rows, options, notes, layout.decimal)
    table.reread = partial(_as_written, content, layout)
    if content.has('"') and len(frame) < content.occurrences("\n"):
        _refuse_swallowed_rows(table, shape)
    elif len(short := np.flatnonzero(frame[layout.width - 1].isna())):
        _check_short_rows(table, layout, content.lines(), short)
    set_ends = sorted(i + layout.first + 1 for i, line in others.items() if line.strip() == "&")
    apply_headers(table, "\n".join([*preamble, *others.values()]), set_ends)
    return table


def _head(text: str) -> list[str]:
    """Whole lines from the start: all comments and prose there, and enough of what follows."""
    cut = text.find("\n", HEAD_CHARACTERS)
    lines = (text if cut < 0 else text[:cut]).split("\n")
    live = wordless = 0
    for i, line in enumerate(lines):
        live += has_content(line)
        wordless += bool(WORDLESS.fullmatch(line))
        if wordless > HEAD_ROWS or live > HEAD_LINES:
            return lines[:i]
    return lines


def _end_of_table(body: Body, shape: Shape) -> int:
    """Where the text and totals after the last row of data begin."""
    end = len(body.text)
    after: list[str] = []
    while end > body.start:
        start = body.line_start(end - 1)
        line = body.text[start:end].rstrip("\n")
        if shape.is_data(line) and not _is_total(line, body, shape):
            break
        after.append(line)
        end = start
    refuse_other_table(after, shape)
    # A row with a flaw or without values belongs to the table, so that it is refused or counted.
    for line in reversed(after):
        if not (shape.is_flawed(line) or shape.is_valueless(line)):
            break
        end += len(line) + 1
    return min(end, len(body.text))


def _is_total(line: str, body: Body, shape: Shape) -> bool:
    """A row labelled "Total" or "Max", unless other rows or the user make that a track's name."""
    label = split(line, shape.separator)[0]
    is_summary = bool(SUMMARY.fullmatch(label)) and not shape.options.track
    return is_summary and body.occurrences(label) == 1


def _refuse_cut_row(body: Body, shape: Shape) -> None:
    line = body.text[body.line_start(len(body.text)) :]
    if not has_content(line) or shape.ragged:
        return
    starts_as_data = re.fullmatch(r"[-\d/:. T]+", line) or shape.is_data(line)
    last_is_filled = all(row[-1] for row in shape.sample)
    unfinished = shape.width > 1 and re.search(r"[,;\t][-+]?$", line) and last_is_filled
    cut_exponent = re.fullmatch(r"[-+\d].*\d[eE][-+]?", line)
    if cut_exponent or (starts_as_data and (unfinished or not shape.is_full(line))):
        raise InputError(f"it is cut short: its last line is only {line[:60]!r}")


def _other_lines(body: Body, preamble: list[str], shape: Shape) -> dict[int, str]:
    """Comments among the rows, and the header again with any prose before it, by line."""
    worded = [line for line in preamble if re.search(r"[^\W\d]", line)]
    headers = {line for line in worded[-4:] if _recurs(line, body)}
    marked = any(map(body.has, COMMENT_MARKS)) or (body.has("/") and body.has("//"))
    if not headers and not marked:
        return {}
    lines = body.lines()
    marked_lines = compress(enumerate(lines), map(COMMENT.match, lines))
    others = {i: line for i, line in marked_lines if not shape.is_data(line)}
    for i in [i for i, line in enumerate(lines) if line in headers]:
        while i >= 0 and not shape.is_data(lines[i]) and not shape.is_valueless(lines[i]):
            others[i] = lines[i]
            i -= 1
    return dict(sorted(others.items()))


def _recurs(line: str, body: Body) -> bool:
    """A search for one character is far quicker than one for several, and numbers lack letters."""
    letter = max(filter(str.isalpha, line), default="\n")
    return body.has(letter) and body.has(f"\n{line}\n")


def _long_lines(body: Body, layout: Layout) -> dict[int, str]:
    """Lines of prose, such as a program's warnings. Any other line that is too long is refused."""
    shape, prose = layout.shape, {}
    for i, line in enumerate(body.lines()):
        fields = len(line.split()) if shape.separator == " " else line.count(shape.separator) + 1
        if fields <= layout.width or (fields := len(split(line, shape.separator))) <= layout.width:
            continue
        if set(shape.kinds(line)[:2]) != {"text"} and not COMMENT.match(line):
            raise InputError(f"row {i + layout.first + 1} has {fields} fields, not {layout.width}")
        prose[i] = line
    return prose


def _parse(body: Body, others: dict[int, str], layout: Layout) -> tuple[Body, pd.DataFrame]:
    if others:
        body = Body("\n".join(line for i, line in enumerate(body.lines()) if i not in others))
    commas = layout.decimal == "comma"
    if commas and layout.shape.separator == ",":
        # Between quotes, 1.234 may be a thousand: such columns are read cell by cell.
        return body, _read_csv(body, layout, dtype=str)
    return body, _read_csv(body, layout, decimal="," if commas else ".")


def _as_written(content: Body, layout: Layout, number: int) -> pd.Series:
    return _read_csv(content, layout, usecols=[number - 1], dtype=str, na_filter=False).iloc[:, 0]


def _read_csv(content: Body, layout: Layout, **settings: Any) -> pd.DataFrame:
    separator = layout.shape.separator
    with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        try:
            return pd.read_csv(
                content.open(),
                sep=r"\s+" if separator == " " else separator,
                names=range(layout.width),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                **settings,
            )
        except (ValueError, pd.errors.ParserWarning) as error:
            if "fields in line" in str(error) or isinstance(error, Warning):
                raise _TooManyFields("some rows have more fields than the others") from None
            raise InputError(f"its rows are uneven or cut short: {error}") from None


def _refuse_swallowed_rows(table: Table, shape: Shape) -> None:
    """A cell between quotes may span lines, but a stray quote must not hide rows of data."""
    for column in table.columns:
        if column.cells.dtype.kind != "O":
            continue
        spanning = column.text.str.contains("\n", na=False).to_numpy()
        for row, cell in zip(table.rows[spanning], column.text[spanning]):
            if any(map(shape.is_data, cell.split("\n")[1:])):
                raise InputError(f"a quote in row {row} is not closed on that row")


def _check_short_rows(table: Table, layout: Layout, lines: list[str], suspects: Array) -> None:
    table.blank = np.zeros(len(table.rows), dtype=bool)
    table.blank[suspects] = [not lines[i].strip(" ") for i in suspects]
    if layout.shape.separator == " " and not layout.shape.ragged:
        short = [i for i in suspects if 0 < len(lines[i].split()) < layout.width]
        if short and layout.width > 2:
            raise InputError(
                f"a value is absent from {count_rows(table.rows[short])}, and spaces do not show "
                "which: write NaN in its place"
            )


def _describe(layout: Layout) -> str:
    parts = [f"Data starts at row {layout.first + 1}"]
    if layout.width > 1:
        parts.append(f"separated by {SEPARATOR_NAMES[layout.shape.separator]}")
    if layout.decimal == "comma":
        parts.append("with decimal commas")
    if layout.titles:
        parts.append(f"below {layout.titles} line(s) of titles")
    return ", ".join(parts) + "."
