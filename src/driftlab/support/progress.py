"""One line on a terminal that says what slow work is going on.

Work announces itself with `working`, and may count its steps with `advance`. Tasks nest, and the
line shows them all. It appears only once the outermost has lasted a while, and only if stderr is a
terminal. A thread draws it, so it keeps time while a compiler or a kernel is busy.
"""

import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TextIO

QUIET_SECONDS = 2.0  # nobody wonders about a shorter wait
REDRAW_SECONDS = 0.25


@dataclass(eq=False)
class Task:
    text: str
    total: float | None
    done: int = 0

    def __str__(self) -> str:
        if self.total:
            return f"{self.text} {self.done:,} of {self.total:,.0f}"
        return f"{self.text} {self.done:,}" if self.done else self.text


_tasks: list[Task] = []  # the outermost first


@contextmanager
def working(text: str, total: float | None = None) -> Iterator[None]:
    """Announce the work in a block, or as a decorator in a function. It has `total` steps."""
    task, finished, drawer = Task(text, total), threading.Event(), None
    if not _tasks and sys.stderr is not None and sys.stderr.isatty():
        drawer = threading.Thread(target=_draw, args=(sys.stderr, finished), daemon=True)
        drawer.start()
    _tasks.append(task)
    try:
        yield
    finally:
        _tasks.remove(task)
        if drawer is not None:
            finished.set()
            drawer.join()


def advance(steps: int = 1) -> None:
    """Count steps of the innermost task."""
    for task in _tasks[-1:]:
        task.done += steps


def _draw(terminal: TextIO, finished: threading.Event) -> None:
    began = time.monotonic()
    if finished.wait(QUIET_SECONDS):
        return
    line = ""
    while not finished.is_set():
        # The innermost task says most, so a narrow terminal loses the start of the line.
        room = shutil.get_terminal_size().columns - 1
        text = f"{': '.join(map(str, _tasks))} ({time.monotonic() - began:.0f} s)"
        line = text[-room:].ljust(len(line))
        print(f"\r{line}", end="", file=terminal, flush=True)
        finished.wait(REDRAW_SECONDS)
    print(f"\r{' ' * len(line)}\r", end="", file=terminal, flush=True)
