"""From delimited text to a table whose rows remember their lines."""

import io
import re
import warnings
from itertools import islice

import numpy as np
import pandas as pd

from driftlab.errors import InputError
from driftlab.io.reading import cells
from driftlab.io.reading.layout import COMMENT, Layout, find_layout, split
from driftlab.io.reading.options import ReadOptions
from driftlab.io.reading.table import Column, Table, count_rows

HEAD_CHARACTERS = 2**21
HEAD_LINES = 600
MAX_COLUMNS = 20_000
FOOTER_LINES = 12
SUMMARY = re.compile(r"\W*((grand )?totals?|sum|mean|average|median|std|sd|min|max)\b", re.I)
SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}


def parse_text(text: str, options: ReadOptions) -> Table:
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if "\r" in text:
        text = re.sub(r"\r+\n|\r", "\n", text)
    head = _head(text)
    layout = find_layout(head, options)
    if layout.width > MAX_COLUMNS:
        raise InputError(f"the limit is {MAX_COLUMNS} columns: save a long series as a column")
    body = text[sum(len(line) + 1 for line in head[: layout.first]) :]
    body, footer = _without_footer(body, layout, options)
    ignored = _lines_to_ignore(body, layout, head)
    body = ignored.sub("", body) if ignored else body
    frame = _parse(body, layout)

    columns = [
        Column(j + 1, [row[j] for row in layout.headers if row[j]], frame[j])
        for j in range(layout.width)
    ]
    rows = np.arange(len(frame)) + layout.first + 1
    table = Table(columns, rows, options, [_describe(layout)], layout.decimal)
    if footer:
        table.notes.append(f"Left out {footer} line(s) of text or totals at the end.")
    if not body.endswith("\n"):
        table.notes.append("The last line has no line end: check that the file is not cut short.")
    if label := re.search(r'^@\s*xaxis\s+label\s+"Time \((\w+)\)', "\n".join(head), re.MULTILINE):
        table.time_unit = label[1]
    if len(short := np.flatnonzero(frame[layout.width - 1].isna())):
        _check_short_rows(table, layout, body.split("\n"), short)
    if ignored and table.blank is not None:
        original = text.split("\n")
        table.keep(np.array([not ignored.match(original[row - 1]) for row in table.rows]))
        table.notes.append("Left out comments or repeated headers among the rows.")
    return table


def _head(text: str) -> list[str]:
    """Whole lines from the start: all comments there, and enough of what follows."""
    cut = text.find("\n", HEAD_CHARACTERS)
    lines = (text if cut < 0 else text[:cut]).split("\n")
    live = (i for i, line in enumerate(lines) if line.strip() and not COMMENT.match(line))
    return lines[: next(islice(live, HEAD_LINES, None), len(lines))]


def _without_footer(body: str, layout: Layout, options: ReadOptions) -> tuple[str, int]:
    def kinds(line: str) -> list[str]:
        return [cells.kind(cell, options.missing) for cell in split(line, layout.separator)]

    expected, dropped, end = kinds(layout.typical), 0, len(body)
    while end and dropped < FOOTER_LINES:
        start = body.rfind("\n", 0, end) + 1
        line = body[start:end]
        if line.strip() and not COMMENT.match(line):
            found = kinds(line)
            if end == len(body) and not layout.ragged and _is_cut(line, found, expected):
                raise InputError(f"it is cut short: its last line is only {line[:60]!r}")
            wordy = "text" in found and found.index("text") < len(expected)
            leading = wordy and not {"number", "date"} & set(found[: found.index("text")])
            misplaced = leading and expected[found.index("text")] != "text"
            if not (misplaced or SUMMARY.match(line) or found == ["text"]):
                break
            dropped += 1
        end = max(start - 1, 0)
    return body[: end + 1], dropped


def _is_cut(line: str, found: list[str], expected: list[str]) -> bool:
    """For a last line that lacks its line end."""
    if re.fullmatch(r"[-\d/:. T]+", line) and len(found) < len(expected):
        return True
    if found[0] != expected[0]:
        return False
    unfinished = re.search(r"[,;\t][-+]?$|\d[eE][-+]?$", line) and expected[-1] != "missing"
    return len(found) < len(expected) or bool(unfinished)


def _lines_to_ignore(body: str, layout: Layout, head: list[str]) -> re.Pattern[str] | None:
    """Comments among the rows, and the header again where files were joined."""
    above = [line for line in head[: layout.first] if re.search(r"[^\W\d]", line)]
    patterns = [f"^{re.escape(line)}$" for line in above[-4:] if f"\n{line}\n" in body]
    if any(mark in body for mark in ("#", "@", "%", "//")) and COMMENT.search(body):
        patterns.append(COMMENT.pattern)
    return re.compile("|".join(patterns), re.MULTILINE) if patterns else None


def _parse(body: str, layout: Layout) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            return pd.read_csv(
                io.BytesIO(body.encode()),
                sep=r"\s+" if layout.separator == " " else layout.separator,
                names=range(layout.width),
                index_col=False,
                decimal="," if layout.decimal == "comma" and layout.separator != "," else ".",
                # Between quotes, 1.234 may be a thousand: such columns are read cell by cell.
                dtype=str if layout.decimal == "comma" and layout.separator == "," else None,
                skipinitialspace=True,
                skip_blank_lines=False,
            )
    except (ValueError, pd.errors.ParserWarning) as error:
        if found := re.search(r"line (\d+), saw (\d+)", str(error)):
            row = int(found[1]) + layout.first
            raise InputError(f"row {row} has {found[2]} fields, not {layout.width}") from None
        raise InputError(f"its rows are uneven or cut short: {error}") from None


def _check_short_rows(table: Table, layout: Layout, lines: list[str], suspects: np.ndarray) -> None:
    table.blank = np.zeros(len(table.rows), dtype=bool)
    table.blank[suspects] = [not lines[i].strip(" ") for i in suspects]
    if layout.separator == " " and not layout.ragged:
        short = [i for i in suspects if 0 < len(lines[i].split()) < layout.width]
        if short and layout.width > 2:
            raise InputError(
                f"a value is absent from {count_rows(table.rows[short])}, and spaces do not show "
                "which: write NaN in its place"
            )


def _describe(layout: Layout) -> str:
    parts = [f"Data starts at row {layout.first + 1}"]
    if layout.width > 1:
        parts.append(f"separated by {SEPARATOR_NAMES[layout.separator]}")
    if layout.decimal == "comma":
        parts.append("with decimal commas")
    if layout.titles:
        parts.append(f"below {layout.titles} line(s) of titles")
    return ", ".join(parts) + "."
