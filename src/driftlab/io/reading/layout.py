"""The layout of delimited text, from its first lines: separator, header rows, start of the data."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from driftlab.errors import InputError
from driftlab.io.reading import cells
from driftlab.io.reading.options import ReadOptions
from driftlab.io.reading.vocabulary import TIME, UNIT

COMMENT = re.compile(r"^[ \t]*(#(?![A-Z/0]+[!,;\t\n]|N/A)|@|%|//).*$", re.MULTILINE)
SEPARATORS = "\t;|, "  # in order of preference, where two give as many values
VOTING_LINES = 60


@dataclass
class Layout:
    separator: str
    first: int  # the index of the first line of data
    width: int
    ragged: bool
    headers: list[list[str]]  # the main one first
    decimal: cells.Mark | None
    titles: int
    typical: str  # a full line of data


def split(line: str, separator: str) -> list[str]:
    try:
        fields = csv.reader(
            [re.sub(r"[ \t]+", " ", line).strip() if separator == " " else line],
            delimiter=separator,
            skipinitialspace=True,
        )
        return [field.strip() for field in next(fields)]
    except csv.Error:
        return [line]


def find_layout(lines: list[str], options: ReadOptions) -> Layout:
    def is_value(cell: str) -> bool:
        return cells.kind(cell, options.missing) in ("number", "date")

    live = [i for i, line in enumerate(lines) if line.strip() and not COMMENT.match(line)]
    if not live:
        raise InputError("it is empty" if not "".join(lines).strip() else "it holds only comments")
    with_digits = [i for i in live if re.search(r"\d", lines[i])] or live
    later = with_digits[len(with_digits) // 2 :]
    voters = [lines[i] for i in later[:: 1 + len(later) // VOTING_LINES]]

    def merit(separator: str) -> float:
        fields = (field for line in voters for field in split(line, separator)[:50])
        # Cutting a date or a phrase to pieces leaves text behind, and must not pay.
        kinds = Counter(cells.kind(field, options.missing) for field in fields)
        values = kinds["number"] + kinds["date"]
        return values and values / (values + kinds["text"]) + 1e-9 * (separator in voters[0])

    separator = max(SEPARATORS, key=merit)
    if not merit(separator):
        raise InputError("it holds text, but no column of numbers")
    if all(re.fullmatch(r"\s*[-+−]?\d+(,\d+)?([eE][-+]?\d+)?\s*", line) for line in voters):
        separator = _comma_role(lines, live, options) or "\t"
    body = [row for line in voters if any(row := split(line, separator))]
    widths = Counter(map(len, body))
    width, ragged = widths.most_common(1)[0][0], options.tracks_in is not None and len(widths) > 1
    ragged = ragged or widths[width] < len(body) / 2
    numeric = [
        j for j in range(width) if 2 * sum(j < len(r) and is_value(r[j]) for r in body) > len(body)
    ]

    def is_data(row: list[str]) -> bool:
        kinds = {
            cells.kind(row[j], options.missing) for j in numeric or range(width) if j < len(row)
        }
        return "text" not in kinds and any(row) and (ragged or len(row) >= width)

    rows = {i: split(lines[i], separator) for i in live}
    first = next((i for i in live if is_data(rows[i]) and any(map(is_value, rows[i]))), None)
    if first is None:
        raise InputError("it holds text, but no column of numbers")
    above = [i for i in live if i < first]
    while above and is_data(rows[above[-1]]) and above[-1] == first - 1:
        first = above.pop()  # rows of missing values are data too
    if above and _is_flawed_data([rows[i] for i in above[-2:]], numeric, width):
        first = above.pop()
    if _numbers_the_columns(rows[first], body):
        above.append(first)
        first += 1
    width = max(len(rows[i]) for i in live if i >= first) if ragged else width
    headers = _headers(lines, [i for i in above if any(rows[i])], first, separator, width, body)
    decimal = options.decimal or cells.decimal_mark(cell for row in body for cell in row[:50])
    if decimal is None and separator == ";" and any("," in line for line in voters):
        decimal = "comma"
    titles = max(len(above) - len(headers), 0)
    typical = max(voters, key=lambda line: sum(map(is_value, split(line, separator)[:50])))
    return Layout(separator, first, width, ragged, headers, decimal, titles, typical)


def _comma_role(lines: list[str], live: list[int], options: ReadOptions) -> str | None:
    """Lines such as 3,14 are one number or two. Returns the comma if it separates."""
    numeric = [lines[i].strip() for i in live if cells.kind(lines[i]) == "number"]
    if not any("," in line for line in numeric):
        return None
    if options.decimal:
        return "," if options.decimal == "point" else None
    if any(re.search(r",0\d|^-0,|[eE]", line) or "," not in line for line in numeric):
        return None
    heads = [lines[i] for i in live[:20] if cells.kind(lines[i]) == "text"]
    if heads:
        return "," if "," in heads[-1] else None
    raise InputError(
        f"{numeric[0]!r} may be one number or two columns: give --decimal comma or --decimal point"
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
    firsts = [other[0].startswith("-") for other in body]
    return row[0] == "" or len(row) > 2 or any(firsts)


def _headers(
    lines: list[str],
    above: list[int],
    first: int,
    separator: str,
    width: int,
    body: list[list[str]],
) -> list[list[str]]:
    headers: list[list[str]] = []
    for i in reversed(above[-5:]):
        row = _aligned(lines[i], separator, width, body[0], lines[first])
        if len(row) != width or (headers and 2 * sum(map(bool, row)) <= width and not _units(row)):
            break
        headers.append(row)
        if width == 1 and not _units(row):
            break
    if not headers and (comments := [line for line in lines[:first] if line.strip()]):
        # numpy.savetxt and many loggers put the header in a comment.
        bare = comments[-1].lstrip("#%/ \t")
        rows = (split(bare, mark) for mark in (separator, ",", " ") if bare[:1] != "@")
        headers = [row for row in rows if len(row) == width][:1]
    # Rows of units and of synonyms follow the names, but lines such as "operator,Ann" precede them.
    timed = [r for r in headers if not _units(r) and any(re.fullmatch(TIME, c.lower()) for c in r)]
    named = [row for row in headers if not _units(row)]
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
        if clocks := [j for j, cell in enumerate(data) if j and re.fullmatch(cells.CLOCK, cell)]:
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

    return any(map(is_unit, row)) and not any(re.fullmatch(TIME, cell.lower()) for cell in row)
