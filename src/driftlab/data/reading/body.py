"""The part of a text below its header. A slice would copy what may be a gigabyte."""

import io
from typing import NamedTuple


class Body(NamedTuple):
    text: str
    start: int = 0

    def has(self, part: str) -> bool:
        return self.text.find(part, self.start) >= 0

    def occurrences(self, part: str) -> int:
        return self.text.count(part, self.start)

    def line_start(self, before: int) -> int:
        return max(self.text.rfind("\n", self.start, before) + 1, self.start)

    def lines(self) -> list[str]:
        return self.text[self.start :].split("\n")

    def open(self) -> io.TextIOBase:
        return _File(self.text, self.start)


class _File(io.TextIOBase):
    """`io.StringIO` too would copy the text, at four bytes a character."""

    def __init__(self, text: str, position: int) -> None:
        self.text, self.position = text, position

    def read(self, size: int | None = -1) -> str:
        start = self.position
        self.position = len(self.text) if size is None or size < 0 else start + size
        return self.text[start : self.position]
