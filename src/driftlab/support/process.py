"""Settings for a process that does one thing and exits."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

PROGRESS_BAR = "DRIFTLAB_PROGRESS_BAR"  # the variable by which `driftlab run` asks for one
ALLOCATIONS_PER_COLLECTION = 200_000  # so many that importing the libraries sets off few
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # as malloc.h numbers them


def reuse_memory() -> None:
    """glibc hands each large array back, and then faults in new pages for the next one."""
    if platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        library.mallopt(M_MMAP_MAX, 0)
        library.mallopt(M_TRIM_THRESHOLD, -1)


@contextmanager
def short_lived() -> Iterator[None]:
    """Spare the collector's passes over imports and at exit: a fifth of a small job's time."""
    reuse_memory()
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.freeze()
