"""Running an estimator in a process of its own, which can be stopped whatever it is doing.

Code that hangs inside a compiled library, swallows exceptions or replaces signal handlers cannot
be stopped from within. So the job's process runs none of it: it only listens, and then stores.
"""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from driftlab.study.stages.stopwatch import Stopwatch
from driftlab.support.errors import SetupError

INTERRUPTS = {signal.SIGINT, signal.SIGTERM}
POLL_SECONDS = 0.05
EXIT_SECONDS = 2.0  # for a worker that has finished to tidy up
# This shell leads the worker's process group, and kills the group once its input closes. So
# neither the worker nor what it started outlives the job, even one that was itself killed.
GUARD = ["/bin/sh", "-c", "read line; kill -s KILL 0"]


class OverdueError(Exception):
    """The worker passed the limit on its stopwatch, and was killed."""


def supervised(work: Callable[[], Iterable[str]], stopwatch: Stopwatch) -> Iterator[str]:
    """What `work()` yields in a worker process.

    Raises KeyboardInterrupt if the worker is interrupted, and SetupError if it crashes.
    """
    context = multiprocessing.get_context("fork")
    with ExitStack() as stack:
        guard = stack.enter_context(subprocess.Popen(GUARD, stdin=subprocess.PIPE, process_group=0))
        inbox, outbox = map(stack.enter_context, context.Pipe(duplex=False))
        signals, signals_out = map(stack.enter_context, context.Pipe(duplex=False))

        def serve() -> None:
            assert guard.stdin is not None
            os.setpgid(0, guard.pid)
            guard.stdin.close()
            _report_interrupts(signals_out.fileno())
            stopwatch.start()
            _send_all(work, outbox)

        stopwatch.clear_limit()
        worker = context.Process(target=serve)
        worker.start()
        stack.callback(worker.join)
        stack.callback(worker.kill)
        yield from _listen(worker, inbox, signals, stopwatch)
        worker.join(EXIT_SECONDS)


def _report_interrupts(descriptor: int) -> None:
    """An interrupt kills the worker. If a library catches it, its number still gets written."""
    for number in INTERRUPTS:
        signal.signal(number, signal.SIG_DFL)
    os.set_blocking(descriptor, False)
    signal.set_wakeup_fd(descriptor, warn_on_full_buffer=False)
    # A pool ends its own processes with SIGTERM, which interrupts nothing.
    os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))


def _send_all(work: Callable[[], Iterable[str]], outbox: Connection) -> None:
    def send(kind: str, content: str = "") -> None:
        with suppress(OSError, ValueError):  # what was printed must reach the log before a kill
            sys.stdout.flush()
        outbox.send_bytes(json.dumps([kind, content]).encode())

    try:
        for item in work():
            send("item", item)
        send("done")
    except KeyboardInterrupt:
        send("interrupted")
    except BaseException as error:
        traceback.print_exc()
        send("error", f"{type(error).__name__}: {error}")


def _listen(
    worker: BaseProcess, inbox: Connection, signals: Connection, stopwatch: Stopwatch
) -> Iterator[str]:
    while True:
        wait([inbox, signals], POLL_SECONDS)
        # In this order: what was sent before the end is read, and no item follows an interrupt.
        overdue, exit_code = stopwatch.is_overdue(), worker.exitcode
        has_message = inbox.poll()
        while signals.poll():
            if INTERRUPTS.intersection(os.read(signals.fileno(), 1)):
                raise KeyboardInterrupt
        if has_message:
            kind, content = json.loads(inbox.recv_bytes())
            if kind == "done":
                return
            if kind == "interrupted":
                raise KeyboardInterrupt
            if kind == "error":
                raise SetupError(content)
            yield content
        elif exit_code is not None:
            if -exit_code in INTERRUPTS:
                raise KeyboardInterrupt
            how = signal.strsignal(-exit_code) if exit_code < 0 else f"exit status {exit_code}"
            raise SetupError(f"the estimator's process died: {how}")
        elif overdue:
            raise OverdueError
