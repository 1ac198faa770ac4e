"""Calling what may fail for one replicate, so that it fails that replicate alone."""

import base64
import errno
import pickle
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from driftlab.study.design.plug_ins import unedited
from driftlab.study.records.specs import PlugIn
from driftlab.study.stages.stopwatch import Stopwatch
from driftlab.study.stages.worker import OverdueError, supervised
from driftlab.support.errors import SetupError

MACHINE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EIO)

Made = TypeVar("Made")


@dataclass(frozen=True)
class Failure:
    error: str
    traceback: str | None = None


def attempt(make: Callable[[int], Made], replicate: int) -> Made | Failure:
    try:
        with chdir(Path.cwd()):  # come back, if a plug-in goes elsewhere
            return make(replicate)
    except (Exception, SystemExit) as error:
        raise_unless_the_replicates_fault(error)
        trace = traceback.format_exc()
        log(f"replicate {replicate} failed:\n{trace}")
        return Failure(f"{type(error).__name__}: {error}", trace)


def overdue(replicate: int, time_limit: float) -> Failure:
    error = f"TimeoutError: stopped at the time_limit of {time_limit:g} s"
    log(f"replicate {replicate} failed: {error}")
    return Failure(error)


def attempt_each(
    make: Callable[[int], Made], replicates: Sequence[int], plug_in: PlugIn | None
) -> dict[int, Made | Failure]:
    """`plug_in` is the user's function that `make` calls, if it calls one."""
    with unedited(plug_in.reference, plug_in.depends, plug_in.code) if plug_in else nullcontext():
        if plug_in and plug_in.time_limit:
            return dict(zip(replicates, _within(plug_in.time_limit, make, replicates), strict=True))
        return {replicate: attempt(make, replicate) for replicate in replicates}


def _within(
    time_limit: float, make: Callable[[int], Made], replicates: Sequence[int]
) -> list[Made | Failure]:
    """A worker that passes the limit is replaced by one that takes up the rest."""
    watch = Stopwatch()

    def work(remaining: Sequence[int]) -> Iterator[str]:
        for replicate in remaining:
            with watch.limit(time_limit):
                result = attempt(make, replicate)
            yield base64.b64encode(pickle.dumps(result)).decode()

    results: list[Made | Failure] = []
    while remaining := replicates[len(results) :]:
        try:
            for message in supervised(partial(work, remaining), watch):
                results.append(pickle.loads(base64.b64decode(message)))
        except OverdueError:
            results.append(overdue(replicates[len(results)], time_limit))
    return results


def log(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def raise_unless_the_replicates_fault(error: BaseException) -> None:
    """An interrupt or a fault of the machine ends the job, so that it can be tried again."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, KeyboardInterrupt):
            raise KeyboardInterrupt from error
        cause = cause.__context__
    for fault in (error, error.__cause__):  # a simulator's or a noise's own error is the cause
        if isinstance(fault, MemoryError | SetupError):
            raise fault
        if isinstance(fault, OSError) and fault.errno in MACHINE_ERRORS:
            raise fault
