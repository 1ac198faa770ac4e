"""Settings for a process that does one thing and exits."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def short_lived() -> Iterator[None]:
    """Spare the collector's passes over imports and at exit: a fifth of a small job's time."""
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.freeze()
