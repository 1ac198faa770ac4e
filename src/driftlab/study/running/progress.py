"""One progress bar with the time to come, in place of Snakemake's account of every job."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import rich.progress
from rich.console import Console
from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from driftlab.study.design.plan import Plan
from driftlab.study.running import engine
from driftlab.study.running.forecast import Forecast
from driftlab.support.process import PROGRESS_BAR
from driftlab.support.wording import counted, duration

PUBLISHING_SECONDS = 4  # of the summary, and of the report
PIPED_LINES = 8  # a log file gets a line at each such part of the work
TRUST = 0.1  # the forecast's pace weighs as much as this share of the work, once measured


class TimeToCome:
    """The forecast of the unfinished jobs, at the pace that the finished ones have shown."""

    def __init__(self, forecasts: dict[int, float], at_once: int) -> None:
        self.pending = dict(forecasts)  # seconds, by job
        self.jobs = len(forecasts)
        self.total = sum(forecasts.values())
        self.done = 0.0
        self.at_once = at_once

    def finish(self, job: int) -> None:
        self.done += self.pending.pop(job, 0)

    def seconds(self, elapsed: float) -> float:
        assumed = TRUST * self.total
        pace = (elapsed + assumed / self.at_once) / (self.done + assumed)
        return pace * max(0, self.total - self.done)

    def text(self, elapsed: float) -> str:
        finished = f"{self.jobs - len(self.pending):,} of {counted(self.jobs, 'job')}"
        if not self.pending:
            return finished
        return f"{finished}, about {duration(max(1, round(self.seconds(elapsed))))} to come"


class Progress:
    """Does nothing unless `driftlab run` asked for it. Snakemake's log file stays whole."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.wanted = bool(os.environ.pop(PROGRESS_BAR, ""))
        self.screens = [each for each in logger.handlers if each.name == "DefaultStreamHandler"]
        self.to_come: TimeToCome | None = None
        self.bar: rich.progress.Progress | None = None
        self.drawing = ExitStack()
        self.lines = 0

    @contextmanager
    def shown(self) -> Iterator[None]:
        if self.wanted:
            for screen in self.screens:
                screen.filters.insert(0, self._heed)
        try:
            yield
        finally:
            self.stop()
            if self.wanted and engine.interrupted.is_set():
                print("driftlab: stopped. The same command resumes the run.", file=sys.stderr)

    def start(self, workflow: Any) -> None:
        if not self.wanted or "all" in map(
            str.lower, map(str, workflow.output_settings.quiet or ())
        ):
            return
        forecast, specs = Forecast(self.plan), self.plan.specs
        forecasts = {}
        for job in workflow.dag.needrun_jobs():
            if spec := specs.get(job.wildcards.get("name")):
                forecasts[job.jobid] = forecast.seconds(spec)
            elif job.output:
                forecasts[job.jobid] = PUBLISHING_SECONDS
        if not forecasts:
            return
        limits = workflow.resource_settings
        at_once = limits.cores if workflow.local_exec else limits.nodes
        self.to_come = TimeToCome(forecasts, min(at_once or 1, len(forecasts)))
        self.began = time.monotonic()
        if sys.stderr.isatty():
            self._open_bar(self.to_come.total)
        self._show(self.to_come)

    def stop(self) -> None:
        self.drawing.close()

    def _open_bar(self, total: float) -> None:
        columns = (
            rich.progress.BarColumn(bar_width=24),
            rich.progress.TimeElapsedColumn(),
            rich.progress.TextColumn("{task.description}", markup=False),
        )
        console = Console(stderr=True, soft_wrap=True)  # a path in an error stays on one line
        bar = rich.progress.Progress(*columns, console=console, refresh_per_second=2)
        bar.add_task("", total=total)
        self.bar = self.drawing.enter_context(bar)
        for screen in self.screens:  # so that errors appear above the bar
            self.drawing.callback(screen.setStream, screen.stream)
            screen.setStream(sys.stderr)

    def _heed(self, record: Any) -> bool:
        """Counts the jobs that finish, and says whether a message is to be seen."""
        event = getattr(record, "event", None)
        if event == LogEvent.JOB_FINISHED and self.to_come:
            self.to_come.finish(record.job_id)
            self._show(self.to_come)
        if engine.interrupted.is_set() and event in (None, LogEvent.ERROR, LogEvent.JOB_ERROR):
            return False  # of the jobs that the user has just stopped
        return record.levelno >= logging.WARNING or event == LogEvent.SHELLCMD

    def _show(self, to_come: TimeToCome) -> None:
        text = to_come.text(time.monotonic() - self.began)
        if self.bar:
            self.bar.update(self.bar.task_ids[0], description=text, completed=to_come.done)
        elif (part := int(PIPED_LINES * to_come.done / to_come.total)) >= self.lines:
            self.lines = part + 1
            print(text, file=sys.stderr, flush=True)
