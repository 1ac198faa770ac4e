"""Timing an estimator's own work, apart from what a process does once: imports and compilation."""

import math
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_double
from importlib.machinery import ExtensionFileLoader, SourceFileLoader
from multiprocessing.sharedctypes import RawValue

# A time limit waits this long for one import or compilation, which may itself hang.
SETUP_ALLOWANCE = 300.0


class Stopwatch:
    """Runs in a worker. Its supervisor shares `setup_seconds` and `is_overdue`."""

    def __init__(self) -> None:
        self._deadline = RawValue(c_double, math.inf)
        self._setup = RawValue(c_double, 0.0)
        self._pauses = 0  # imports and compilations nest
        self._paused_at = 0.0
        self._watches_numba = False

    @property
    def setup_seconds(self) -> float:
        return self._setup.value

    def now(self) -> float:
        """Seconds on a clock that stands still during imports and compilation."""
        return time.monotonic() - self.setup_seconds

    @contextmanager
    def limit(self, seconds: float) -> Iterator[None]:
        self._deadline.value = time.monotonic() + seconds
        try:
            yield
        finally:
            self.clear_limit()

    def clear_limit(self) -> None:
        self._deadline.value = math.inf

    def is_overdue(self) -> bool:
        return time.monotonic() > self._deadline.value

    def start(self) -> None:
        """Watch the imports and the compilations of this process, for the rest of its life."""
        os.register_at_fork(after_in_child=self._detach)
        # Python has no hook around an import, so the steps that take the time are wrapped.
        self._pause_during(SourceFileLoader, "exec_module")
        self._pause_during(ExtensionFileLoader, "create_module")
        self._pause_during(ExtensionFileLoader, "exec_module")
        self._watch_numba()

    def _pause_during(self, loader: type, name: str) -> None:
        step = getattr(loader, name)

        def paused_step(*arguments: object) -> object:
            self.pause()
            try:
                result = step(*arguments)
                if self._pauses == 1:  # the outermost import, which may have brought numba
                    self._watch_numba()
                return result
            finally:
                self.resume()

        setattr(loader, name, paused_step)

    def pause(self) -> None:
        self._pauses += 1
        if self._pauses == 1:
            self._paused_at = time.monotonic()
            self._deadline.value += SETUP_ALLOWANCE

    def resume(self) -> None:
        self._pauses -= 1
        if self._pauses == 0:
            paused = time.monotonic() - self._paused_at
            self._setup.value += paused
            self._deadline.value += paused - SETUP_ALLOWANCE

    def _detach(self) -> None:
        """The processes that an estimator starts must not move its clock."""
        self._deadline, self._setup = c_double(math.inf), c_double(0.0)

    def _watch_numba(self) -> None:
        if self._watches_numba or "numba" not in sys.modules:
            return
        from numba.core import entrypoints, event

        self._watches_numba = True

        stopwatch = self

        class Pausing(event.Listener):
            def on_start(self, _: object) -> None:
                stopwatch.pause()

            def on_end(self, _: object) -> None:
                stopwatch.resume()

        # numba holds this lock both to compile and to load from its cache.
        event.register("numba:compiler_lock", Pausing())
        entrypoints.init_all()  # or the first call of a kernel would, without the lock
