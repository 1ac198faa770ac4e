"""The warm process of a local run, which imports the libraries once and forks for each job.

A job's command is `scripts/launch.py`. It sends its arguments, environment and streams over a
socket, and exits with the status of the fork. If the command is killed, so is the fork. The warm
process runs no job and no plug-in itself, so nothing passes from one job to the next.
"""

import atexit
import gc
import marshal
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path

import psutil

ADDRESS = "DRIFTLAB_WARM_PROCESS"  # the variable that tells `launch.py` where the socket is
LEAST_JOBS = 3  # fewer would not repay the imports that they do not need
STREAMS = 3  # input, output and errors
KILLED = 128  # a shell adds the signal's number to this
# As for a job of one thread: Snakemake sets these, and the rules set the last.
ONE_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "GOTO_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMEXPR_NUM_THREADS",
        "NUMBA_NUM_THREADS",
    ],
    "1",
)
# Without the padding, glibc hands large arrays back and faults them in again for each replicate.
PADDING = 64 * 2**20
# Each fork must fault in all the memory that it uses. The user's own values take precedence.
FEWER_PAGE_FAULTS = {
    "MALLOC_TOP_PAD_": str(PADDING),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


def start(script: Path, methods: Iterable[str]) -> None:
    """For the rest of this process's life. Where no socket can be made, jobs start afresh."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        folder = tempfile.mkdtemp(prefix="driftlab-")  # which only the user can enter
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        listener.bind(address := os.path.join(folder, "jobs"))
        listener.listen(socket.SOMAXCONN)  # the first jobs wait here for the imports
        process = subprocess.Popen(
            [sys.executable, script, str(listener.fileno()), *methods],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,  # if it fails, the jobs start afresh and log the cause
            pass_fds=[listener.fileno()],
            env=FEWER_PAGE_FAULTS | os.environ | ONE_THREAD,
        )
        # This closes its input and waits, so the jobs' CPU time counts as the run's.
        atexit.register(process.communicate)
        os.environ[ADDRESS] = address


def import_libraries(methods: Iterable[str]) -> None:
    """What the stages and these built-in estimators use. Nothing here may start a GPU."""
    gc.disable()
    import numba

    from driftlab.estimators import registry

    for module in ("driftlab.study.stages.fit", "numpy.ma", "numpy.polynomial", "platformdirs"):
        import_module(module)
    for method in methods:
        registry.built_in(method)
    numba.njit(lambda: None)()  # most of numba loads only with its first kernel
    gc.freeze()  # or each fork's collector would copy every page
    gc.enable()


@dataclass(frozen=True)
class Job:
    arguments: list[str]
    folder: str
    environment: dict[str, str]
    streams: list[int]

    def enter(self) -> None:
        """Make this fork what a new process of the job would be."""
        import numpy as np

        for standard, stream in enumerate(self.streams):
            os.dup2(stream, standard)
            os.close(stream)
        sys.argv = self.arguments
        os.chdir(self.folder)
        os.environ.clear()
        os.environ.update(self.environment)
        tempfile.tempdir = None  # to be read from that environment
        np.random.seed()


def serve(listener: socket.socket) -> Job | None:
    """Returns a job in each fork. Returns None here, once the input closes and the jobs end."""
    ended, ending = socket.socketpair()
    ending.setblocking(False)
    signal.set_wakeup_fd(ending.fileno(), warn_on_full_buffer=False)
    # A child's end wakes the loop. It outlasts an interrupt, to stop the jobs that ignore one.
    numbers = (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM)
    handlers = {number: signal.signal(number, lambda *_: None) for number in numbers}
    commands: dict[int, socket.socket] = {}  # by the process that does their job
    run: list[socket.socket | int] = [listener, sys.stdin.fileno()]
    while run or commands:
        ready = wait([ended, *run, *commands.values()])
        for process in [process for process, command in commands.items() if command in ready]:
            commands.pop(process).close()  # it has nothing more to say, so it has died
            kill_with_children(process)
            os.waitpid(process, 0)
        if ended in ready:
            ended.recv(4096)
            _report_ends(commands)
        if sys.stdin.fileno() in ready:
            listener.close()
            run = []
        elif listener in ready:
            command = listener.accept()[0]
            if (job := _receive(command)) is None:
                command.close()
            elif process := os.fork():
                commands[process] = command
                for stream in job.streams:
                    os.close(stream)
            else:
                signal.set_wakeup_fd(-1)
                for number, handler in handlers.items():
                    signal.signal(number, handler)
                for each in [listener, ended, ending, command, *commands.values()]:
                    each.close()
                return job
    return None


def _receive(command: socket.socket) -> Job | None:
    """None if the command was killed as it began."""
    streams: list[int] = []
    try:
        streams = socket.recv_fds(command, 1, STREAMS)[1]
        with command.makefile("rb") as message:
            arguments, folder, environment = marshal.load(message)
    except (EOFError, OSError):
        for stream in streams:
            os.close(stream)
        return None
    return Job(arguments, folder, environment, streams)


def _report_ends(commands: dict[int, socket.socket]) -> None:
    for process in list(commands):
        has_ended, status = os.waitpid(process, os.WNOHANG)
        if has_ended:
            code = os.waitstatus_to_exitcode(status)
            with commands.pop(process) as command, suppress(OSError):
                command.send(bytes([code if code >= 0 else KILLED - code]))


def kill_with_children(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        job = psutil.Process(pid)
        for process in [job, *job.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
