"""Tables in LaTeX, split to fit an 11 pt page with 1-inch margins."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from driftlab.study.report.table import Column, Table
from driftlab.study.report.tex_text import ems, escaped, wrapped

# Widths are in ems of \small, which are 10 pt. A4 is the narrower paper, with lines of 452 pt.
LINE = 45.0
HEADING = 0.9 * LINE  # italics may be a little wider
GAP = 1.0  # between columns
WIDEST_WORDS = 16.0  # a column of words wraps here, and sooner if its table needs the room
NARROWEST_WORDS = 4.0
LINES_KEPT_TOGETHER = 28  # a longer table may break across pages
MOST_LINES = 8  # of one entry, which cannot break across pages


class Sized(NamedTuple):
    column: Column
    width: float


def latex(table: Table) -> str:
    keys, parts = layout(table)
    lines = [
        r"% Needs \usepackage{booktabs,longtable}",
        r"\begingroup\small\sloppy",
        rf"\setlength{{\tabcolsep}}{{{GAP / 2}em}}\setlength{{\LTcapwidth}}{{\linewidth}}",
    ]
    caption = " ".join(wrapped(table.full_caption(), LINE / 2))  # no word may outgrow a line
    title = rf"\caption[]{{{escaped(caption)}}}\label{{tab:{table.name}}}"
    for index, part in enumerate(parts):
        if index:
            lines.append(r"\addtocounter{table}{-1}")
            title = r"\caption[]{(continued)}"
        lines += _longtable(table, keys, part, title)
    return "\n".join([*lines, r"\endgroup", ""])


def layout(table: Table) -> tuple[list[Sized], list[list[Sized]]]:
    """The keys, and the other columns of each part."""
    keys, figures = _sized(table)
    return keys, _parts(figures, LINE - _width(keys))


def _sized(table: Table) -> tuple[list[Sized], list[Sized]]:
    """Words wrap as late as still leaves room for the keys and any one other column."""
    most = WIDEST_WORDS
    while True:
        keys = [_size(column, most) for column in table.keys]
        figures = [_size(column, most) for column in table.figures]
        if _width([*keys, max(figures, key=lambda each: each.width)]) <= LINE:
            return keys, figures
        if (most := most - 1) < NARROWEST_WORDS:
            return keys, figures


def _size(column: Column, most: float) -> Sized:
    cells = max(map(ems, set(column.cells)), default=0)
    words = column.title.split(" ")
    halves = ((" ".join(words[:cut]), " ".join(words[cut:])) for cut in range(len(words)))
    title = min(max(map(ems, lines)) for lines in halves)  # on two lines
    return Sized(column, max(cells if column.numeric else min(cells, most), min(title, most)))


def _width(columns: Sequence[Sized]) -> float:
    return sum(each.width + GAP for each in columns)


def _parts(figures: list[Sized], room: float) -> list[list[Sized]]:
    """As few as fit, with columns shared out evenly."""
    for count in range(1, len(figures)):
        size = math.ceil(len(figures) / count)
        parts = [figures[first : first + size] for first in range(0, len(figures), size)]
        if max(map(_width, parts)) <= room:
            return parts
    return [[each] for each in figures]


def _longtable(table: Table, keys: list[Sized], part: list[Sized], title: str) -> Iterator[str]:
    columns = [*keys, *part]
    alignments = ["r" if each.column.numeric else "l" for each in columns]
    titles = (_stacked(c.title, width, a, "b") for (c, width), a in zip(columns, alignments))
    head = [r"\toprule", " & ".join(titles) + r" \\", r"\midrule"]
    yield rf"\begin{{longtable}}{{@{{}}{''.join(alignments)}@{{}}}}"
    yield from [title + r" \\", *head, r"\endfirsthead", *head, r"\endhead"]
    yield from [r"\bottomrule", r"\endfoot"]
    rows = [row for row in range(len(table)) if any(each.column.cells[row] for each in part)]
    headings = [table.heading_before(row, previous) for previous, row in zip([None, *rows], rows)]
    lines = sum(len(_lines(heading, HEADING)) for heading in headings if heading)
    lines += sum(max(len(_lines(c.cells[row], width)) for c, width in columns) for row in rows)
    end = r" \\*" if lines <= LINES_KEPT_TOGETHER else r" \\"
    span = rf"\multicolumn{{{len(columns)}}}{{@{{}}l@{{}}}}"
    for row, heading in zip(rows, headings):
        if heading:
            if row != rows[0]:
                yield r"\addlinespace"
            for line in _lines(heading, HEADING):
                yield rf"{span}{{\itshape {escaped(line)}}} \\*"
        yield " & ".join(_cell(each, row) for each in columns) + end
    yield r"\end{longtable}"


def _cell(sized: Sized, row: int) -> str:
    column, width = sized
    if not column.numeric:
        return _stacked(column.cells[row], width, "l", "t")
    text = escaped(column.cells[row])
    # Unlike \textbf, this series has digits of the usual width.
    return rf"{{\fontseries{{b}}\selectfont {text}}}" if row in column.bold else text


def _lines(text: str, width: float) -> list[str]:
    """A very long text loses its middle, since the labels of a sweep differ at the end."""
    lines = wrapped(text, width)
    return lines if len(lines) <= MOST_LINES else [*lines[: MOST_LINES - 3], "…", *lines[-2:]]


def _stacked(text: str, width: float, alignment: str, anchor: str) -> str:
    lines = [escaped(line) for line in _lines(text, width)]
    if len(lines) == 1:
        return lines[0]
    body = r"\\ ".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{body}\end{{tabular}}"
