import io
import sys
import threading

import numba

from driftlab.support import compiled, progress


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.drawn = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if "2 of 5: Inner" in text:
            self.drawn.set()
        return super().write(text)


def test_slow_work_is_shown_and_then_wiped(monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with progress.working("Outer", 5):
        progress.advance(2)
        with progress.working("Inner"):
            assert terminal.drawn.wait(30)
    assert terminal.getvalue().endswith(" \r")


def test_quick_work_is_silent(monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 1000)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with progress.working("Quick"):
        progress.advance()
    assert terminal.getvalue() == ""


def test_compiling_is_announced_once_for_each_new_kernel(monkeypatch):
    announced = []
    compiled._announce_compiling()
    monkeypatch.setattr(compiled, "working", lambda t: announced.append(t) or progress.working(t))
    kernel = numba.njit(lambda x: x + 1)
    assert (kernel(1), kernel(2)) == (2, 3)
    assert announced == [compiled.COMPILING]
