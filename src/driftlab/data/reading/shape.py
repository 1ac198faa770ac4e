"""What a row of data looks like in a text file: its separator, its width, where numbers stand."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

from driftlab.data.reading import cells
from driftlab.data.reading.options import ReadOptions
from driftlab.data.reading.vocabulary import TRACK
from driftlab.support.arrays import thin
from driftlab.support.errors import InputError

# Excel's errors, such as #N/A and #DIV/0!, are cells. A lone & ends a data set of an .xvg file.
COMMENT = re.compile(r"[ \t]*(#(?![A-Z/0]+[!,;\t\n]|N/A)|@|%|//|&\s*$)")
COMMENT_MARKS = "#@%&"
SEPARATORS = "\t;|, "  # in order of preference, where two give as many values
SAMPLED_LINES = 150
SAMPLED_FIELDS = 50
TAIL_CHARACTERS = 5000
LEAST_TRACK = 5  # rows under one label; a row of totals comes once
VALUES = ("number", "date")
WORDLESS = re.compile(r"\s*[-+]?\d[-+\d\s.,;:|/eE]*")
LONE_NUMBER = re.compile(r"\s*[-+−]?\d+(,\d+)?([eE][-+]?\d+)?\s*")


def has_content(line: str) -> bool:
    """Whether it is neither blank nor a comment."""
    return bool(line.strip()) and not COMMENT.match(line)


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = re.sub(r"[ \t]+", " ", line).strip()
    try:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]
    return [field.strip() for field in fields]


@dataclass(frozen=True)
class Shape:
    separator: str
    width: int
    ragged: bool
    numeric: list[int]  # the fields that hold numbers or dates
    sample: list[list[str]]  # rows from all over the table
    options: ReadOptions

    @property
    def labelled(self) -> bool:
        """Whether a row starts with a label, which may be any text."""
        return 0 not in self.numeric

    def kinds(self, line: str) -> list[str]:
        """What the line holds where numbers should stand."""
        row = split(line, self.separator)
        return [cells.kind(row[j], self.options.missing) for j in self.numeric if j < len(row)]

    def is_full(self, line: str) -> bool:
        return self.ragged or len(split(line, self.separator)) >= self.width

    def is_data(self, line: str) -> bool:
        """Whether it has a value, and no text where numbers should stand. It may be short."""
        kinds = self.kinds(line)
        if "text" in kinds or not any(kind in VALUES for kind in kinds):
            return False
        if not COMMENT.match(line):
            return True
        # A label such as #2 looks like a comment.
        return self.labelled and len(split(line, self.separator)) == self.width

    def is_flawed(self, line: str) -> bool:
        """Whether it starts as data does, but has text where a later number should stand."""
        kinds = self.kinds(line)
        fits = len(split(line, self.separator)) <= self.width and not COMMENT.match(line)
        return fits and "text" in kinds and kinds[0] in VALUES

    def is_valueless(self, line: str) -> bool:
        """Whether it is a row with marks for missing values in place of all its numbers."""
        row = split(line, self.separator)
        ruled = "---" in line or COMMENT.match(line)
        missing = set(self.kinds(line)) == {"missing"}
        return missing and any(row) and len(row) == self.width and not ruled

    def is_comment(self, line: str) -> bool:
        return bool(COMMENT.match(line)) and not self.is_data(line)


def find_shape(text: str, head: list[str], options: ReadOptions) -> Shape:
    if not text or text.isspace():
        raise InputError("it is empty")
    lines = _voting_lines(text, head)
    separator = _separator(lines, options)
    later = lines[len(lines) // 2 :]
    if all(LONE_NUMBER.fullmatch(line) for line in later):
        separator = "," if _comma_separates(head, options) else "\t"

    rows = [row for line in lines if any(row := split(line, separator))]
    # In a log, the prose may outnumber the rows of its table.
    wordless = [row for row in rows if "text" not in _kinds(row, options)]
    voters = wordless if len(wordless) >= max(5, len(rows) / 10) else rows
    widths = Counter(map(len, reversed(voters)))
    width, votes = widths.most_common(1)[0]
    ragged = votes < len(voters) / 2 or (options.tracks_in is not None and len(widths) > 1)
    sample = voters if ragged else [row for row in rows if len(row) == width]
    numeric = [j for j in range(width) if _holds_values(sample, j, options)]
    shape = Shape(separator, width, ragged, numeric or list(range(width)), sample, options)
    labels = _label_fields(shape, head + _tail(text, head)) if len(numeric) > 1 else set()
    return replace(shape, numeric=[j for j in numeric if j not in labels] or shape.numeric)


def _tail(text: str, head: list[str]) -> list[str]:
    """The last lines, apart from those in the head."""
    head_end = sum(len(line) + 1 for line in head)
    return text[max(head_end, len(text) - TAIL_CHARACTERS) :].split("\n")[1:]


def _voting_lines(text: str, head: list[str]) -> list[str]:
    """Lines with digits, from all over the text."""
    stride = len(text) // SAMPLED_LINES + 1
    starts = sorted({text.rfind("\n", 0, at) + 1 for at in range(0, len(text), stride)})
    ends = [text.find("\n", start) for start in starts]
    spread = [text[start : end if end >= 0 else None] for start, end in zip(starts, ends)]
    for lines in (spread, head):
        lines = [line for line in lines if re.search(r"\d", line)]
        plain = [line for line in lines if not COMMENT.match(line)]
        if len(plain) > 5:
            return plain
    # Every row may start with a label such as #1.
    marked = [line for line in spread if re.match(r"[#@%]\w.*\d", line)]
    if len(marked) > max(len(plain), len(spread) / 2):
        return marked
    if not any(map(has_content, head)):
        raise InputError("it holds only comments")
    return plain


def _kinds(row: list[str], options: ReadOptions) -> list[str]:
    return [cells.kind(cell, options.missing) for cell in row[:SAMPLED_FIELDS]]


def _separator(lines: list[str], options: ReadOptions) -> str:
    """The one that makes most fields values. Cutting a date or a phrase to pieces leaves text."""
    voters = lines[len(lines) // 4 :]
    values, words = {}, {}
    for mark in SEPARATORS:
        kinds = Counter(kind for line in voters for kind in _kinds(split(line, mark), options))
        values[mark] = kinds["number"] + kinds["date"]
        words[mark] = kinds["text"]
    if not any(values.values()):
        raise InputError("it holds text, but no column of numbers")

    def merit(mark: str) -> tuple[float, bool]:
        share = values[mark] / max(values[mark] + words[mark], 1)
        return share, mark in voters[len(voters) // 2]

    best = max(SEPARATORS, key=merit)
    # Between tabs, the spaces in "cell 1" or in a date with its time divide nothing.
    tabbed = all("\t" in line.strip() for line in voters[: len(voters) // 2 + 1])
    return "\t" if best == " " and tabbed and values["\t"] and words["\t"] <= words[" "] else best


def _holds_values(sample: list[list[str]], j: int, options: ReadOptions) -> bool:
    rows = thin(sample, SAMPLED_FIELDS)
    kinds = Counter(cells.kind(row[j], options.missing) for row in rows if j < len(row))
    return kinds["number"] + kinds["date"] > kinds["text"]


def _label_fields(shape: Shape, lines: list[str]) -> set[int]:
    """Fields of mostly numbers that name tracks, so that "Max" or "#2" may be among them."""
    track = shape.options.track
    fields = shape.numeric[:SAMPLED_FIELDS]
    labels = {j for j in fields if track == str(j + 1)}
    words: Counter[tuple[int, str]] = Counter()
    for line, following in pairwise(lines):
        if WORDLESS.fullmatch(line) or len(row := split(line, shape.separator)) != shape.width:
            continue
        worded = [j for j in fields if cells.kind(row[j], shape.options.missing) == "text"]
        if len(worded) > 1:  # a header
            labels |= {j for j in worded if row[j] == track or re.fullmatch(TRACK, row[j].lower())}
        elif worded and shape.kinds(following).count("text") <= 1 and shape.is_full(following):
            words[worded[0], row[worded[0]]] += 1
    return labels | {j for (j, _), count in words.items() if count >= LEAST_TRACK}


def _comma_separates(head: list[str], options: ReadOptions) -> bool:
    """Lines such as 3,14 are one number or two."""
    live = [line.strip() for line in head if has_content(line)]
    numbers = [line for line in live if cells.kind(line) == "number"]
    if not any("," in line for line in numbers):
        return False
    if options.decimal:
        return options.decimal == "point"
    if any(re.search(r",0\d|^-0,|[eE]", line) or "," not in line for line in numbers):
        return False
    if names := [line for line in live[:20] if cells.kind(line) == "text"]:
        return "," in names[-1]
    raise InputError(
        f"{numbers[0]!r} may be one number or two columns: give --decimal comma or --decimal point"
    )
