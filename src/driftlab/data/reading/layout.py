"""Where the data of a text file starts, and which rows above it name its columns."""

import re
from dataclasses import dataclass
from itertools import chain

from driftlab.data.reading import cells
from driftlab.data.reading.shape import SAMPLED_FIELDS, Shape, has_content, split
from driftlab.data.reading.vocabulary import TIME, UNIT
from driftlab.support.errors import InputError

MOST_HEADERS = 5  # rows of names, synonyms and units; those above them are titles
LEAST_TABLE = 10  # successive lines of numbers; fewer may be part of a title or a footer


@dataclass
class Layout:
    shape: Shape
    first: int  # the index of the first line of data
    width: int  # of the longest row
    headers: list[list[str]]  # the main one first
    decimal: cells.Mark | None
    titles: int


def find_layout(lines: list[str], shape: Shape) -> Layout:
    separator, sample = shape.separator, shape.sample
    first = _first_row(lines, shape)
    above = [i for i in range(first) if has_content(lines[i])]
    last_two = [split(lines[i], separator) for i in above[-2:]]
    if _is_flawed_data(last_two, shape.numeric, shape.width):
        first = above.pop()
    if _numbers_the_columns(split(lines[first], separator), sample):
        above.append(first)
        first += 1
    refuse_other_table(lines[:first], shape)

    width = shape.width
    if shape.ragged:
        rows = [split(line, separator) for line in lines[first:] if not shape.is_comment(line)]
        width = max(map(len, rows + sample))
    filled = [i for i in above if any(split(lines[i], separator))]
    headers = _headers(lines, filled, first, separator, width, sample[len(sample) // 2 :])
    sampled = [cell for row in sample for cell in row[:SAMPLED_FIELDS]]
    decimal = shape.options.decimal or cells.decimal_mark(sampled)
    if decimal is None and separator == ";" and any("," in cell for cell in sampled):
        decimal = "comma"
    return Layout(shape, first, width, headers, decimal, max(len(above) - len(headers), 0))


def _first_row(lines: list[str], shape: Shape) -> int:
    data = (i for i, line in enumerate(lines) if shape.is_data(line))
    full = (i for i, line in enumerate(lines) if shape.is_data(line) and shape.is_full(line))
    first_full = next(chain(full, data), None)
    if first_full is None:
        raise InputError("it holds text, but no column of numbers")

    # Short rows, rows of missing values and rows with a flaw belong to the table too.
    first = first_full
    while first and _is_row(lines[first - 1], shape):
        first -= 1
    below_names = first > 0 and shape.is_full(lines[first - 1])
    if first == first_full or below_names:
        return first
    # On top of the file, such a line is a header with a number in it, or states the table's size.
    lone_short_row = first == first_full - 1 and not shape.is_full(lines[first])
    return first + 1 if lone_short_row or shape.is_flawed(lines[first]) else first


def _is_row(line: str, shape: Shape) -> bool:
    flawed = shape.is_flawed(line) and shape.is_full(line)
    return flawed or shape.is_data(line) or shape.is_valueless(line)


def refuse_other_table(lines: list[str], shape: Shape) -> None:
    """Lines that are left out as titles or footers must not hold rows of numbers."""
    run = 0
    for line in lines:
        row = split(line, shape.separator)[:SAMPLED_FIELDS]
        kinds = {cells.kind(cell) for cell in row}
        run = run + 1 if "number" in kinds and "text" not in kinds else 0
        if run == LEAST_TABLE:
            raise InputError(
                f"it holds a second table, with rows such as {line.strip()[:60]!r}: keep one"
            )


def _is_flawed_data(rows: list[list[str]], numeric: list[int], width: int) -> bool:
    """A row of values with a word among them, right below the names, is no second header."""
    if len(rows) < 2 or any(len(row) != width for row in rows):
        return False
    names, last = ([cells.kind(row[j]) for j in numeric] for row in rows)
    digits = all(re.search(r"\d", rows[1][j]) for j in numeric)
    return set(names) == {"text"} and digits and bool({"number", "date"} & set(last))


def _numbers_the_columns(row: list[str], body: list[list[str]]) -> bool:
    """pandas heads unnamed columns with 0, 1, 2, …, after a blank for its index."""
    counted = row[1:] if row[0] == "" else row
    if counted != [str(j) for j in range(len(counted))] or len(row) < 2:
        return False
    # Under a time column, 0,1 is more likely a first value.
    negative = any(other[0].startswith("-") for other in body)
    whole = all(re.fullmatch(r"-?\d*", cell) for other in body for cell in other[1:SAMPLED_FIELDS])
    return row[0] == "" or (not whole and (len(row) > 2 or negative))


def _headers(
    lines: list[str],
    above: list[int],
    first: int,
    separator: str,
    width: int,
    body: list[list[str]],
) -> list[list[str]]:
    headers: list[list[str]] = []
    for i in reversed(above[-MOST_HEADERS:]):
        row = _aligned(lines[i], separator, width, body[0], lines[first])
        if len(row) != width or (headers and 2 * sum(map(bool, row)) <= width and not _units(row)):
            break
        headers.append(row)
        if width == 1 and not _units(row):
            break
    if not headers and (comments := [line for line in lines[:first] if line.strip()]):
        # numpy.savetxt and many loggers put the header in a comment.
        bare = comments[-1].lstrip("#%/ \t")
        rows = (split(bare, mark) for mark in (separator, ",", " ") if bare[:1] not in ("@", "!"))
        headers = [row for row in rows if len(row) == width][:1]
    # Rows of units and of synonyms follow the names, but lines such as "operator,Ann" precede them.
    named = [row for row in headers if not _units(row)]
    timed = [row for row in named if _names_a_time(row)]
    main = (named[-1:] if width > 3 else timed[-1:] or named[:1]) or headers[:1]
    return main + [row for row in headers if row is not main[0]]


def _aligned(line: str, separator: str, width: int, data: list[str], data_line: str) -> list[str]:
    """A header row with one entry per column, where its spelling allows that."""
    row = split(line, separator)
    if separator == " " and len(row) != width:
        joined = re.sub(r"\s+(?=[(\[])", "\u00a0", line.strip())
        options = (split(joined, " "), re.split(r"\s{2,}|\t", line.strip()))
        row = next(([c.replace("\u00a0", " ") for c in o] for o in options if len(o) == width), row)
    if len(row) == width - 1:
        if data_line.startswith('"') and line.startswith('"') and cells.kind(data[0]) != "date":
            return ["", *row]  # R's row names
        if clocks := [j for j, cell in enumerate(data) if j and cells.is_clock(cell)]:
            return [*row[: clocks[0]], "", *row[clocks[0] :]]  # a date with a space in it
        if not data[-1]:
            return [*row, ""]
    if separator == "," and 1 < len(row) < width and not any("." in cell for cell in data):
        raise InputError(
            f"the header has {len(row)} names and the rows have {width} fields. If commas mark "
            "decimals too, save the file with semicolons"
        )
    return row[:width] if not any(row[width:]) else row


def _units(row: list[str]) -> bool:
    def is_unit(cell: str) -> bool:
        return bool(re.fullmatch(rf"[(\[].*[)\]]|{UNIT}", cell.lower()))

    return any(map(is_unit, row)) and not _names_a_time(row)


def _names_a_time(row: list[str]) -> bool:
    return any(re.fullmatch(TIME, cell.lower()) for cell in row)
