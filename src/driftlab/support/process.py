"""Settings for a process that does one thing and exits."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

PROGRESS_BAR = "DRIFTLAB_PROGRESS_BAR"  # the variable by which `driftlab run` asks for one
ALLOCATIONS_PER_COLLECTION = 200_000  # so many that importing the libraries sets off few


@contextmanager
def short_lived() -> Iterator[None]:
    """Spare the collector's passes over imports and at exit: a fifth of a small job's time."""
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.freeze()
