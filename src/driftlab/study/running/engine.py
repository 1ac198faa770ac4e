"""Where a study needs Snakemake to behave otherwise than it does by default.

These are set here and not in a profile, which a user's own `profiles/default` would replace.
"""

import shutil
import signal
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from snakemake.jobs import Job
from snakemake.settings.types import RerunTrigger
from snakemake.shell import shell

from driftlab.study.running.warm import kill_with_children

FORCED = "forced"  # the config key that tells a cluster's jobs to do finished work again
LAST_RULES = {"fit", "summarise", "write_report"}  # no job with a spec reads their outputs
POLL_SECONDS = 0.1

interrupted = threading.Event()


def keep_outputs_until_replaced() -> None:
    """Snakemake deletes a job's outputs as it starts. Ours are renamed over the old ones.

    So a job that fails, or that a killed run left in the queue, cannot lose a finished result.
    """

    async def keep(job: Job) -> None:
        pass

    Job.remove_existing_output = keep


def repeats_finished_jobs(workflow: Any) -> bool:
    """A cluster's job is always told to force its target, whatever the user asked."""
    return workflow.is_main_process or FORCED in workflow.config_settings.config


def forces_inputs(workflow: Any) -> bool:
    """Whether the user forces more than the last stages, so that a job's inputs may be remade."""
    forced = {str(target) for target in workflow.dag_settings.forcerun}
    return workflow.dag_settings.forceall or not forced <= LAST_RULES


def take_charge(
    workflow: Any, watched: Callable[[], AbstractContextManager], on_success: Callable[[], None]
) -> None:
    """Unlike Snakemake's `onsuccess`, `on_success` is also called when nothing was left to do."""
    execute = workflow.execute

    def execute_study(*arguments: Any, **options: Any) -> None:
        # Keys in the file names decide what is stale, so Snakemake's own records must not.
        workflow.dag_settings.rerun_triggers = frozenset([RerunTrigger.MTIME])
        settings = workflow.execution_settings
        # Outputs are renamed into place, so a file that exists is complete.
        settings.ignore_incomplete = True
        settings.keep_incomplete = True
        # The study holds a lock that dies with its process; Snakemake's would outlive a crash.
        settings.lock = False
        settings.keep_going = True
        if workflow.dag_settings.forceall or workflow.dag_settings.forcerun:
            passed_on = workflow.config_settings.config_args or []
            workflow.config_settings.config_args = [*passed_on, f"{FORCED}=1"]
        with nullcontext() if workflow.output_settings.dryrun else watched():
            execute(*arguments, **options)
        if not workflow.dryrun:  # which is set only as it executes
            on_success()

    workflow.execute = execute_study


def spare_slurm_the_account(workflow: Any) -> None:
    """Slurm's plug-in (2.8) ignores --slurm-no-account, and hangs guessing one without `sacct`."""
    executor = workflow.scheduler._executor
    if hasattr(executor, "_fallback_account_arg") and (
        workflow.executor_settings.no_account or not shutil.which("sacct")
    ):
        executor._fallback_account_arg = ""


def wake_once_at_a_time(workflow: Any) -> None:
    """Each round of Snakemake's scheduler (9) sets a timer for another, and so does that round.

    So every finished job would add a round a second, until the scheduler took a whole core.
    """
    scheduler, due = workflow.scheduler, 0.0
    if not (wake_after := getattr(scheduler, "_schedule_reevalutation", None)):
        return

    def wake_unless_due(delay: float) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + delay
            wake_after(delay)

    scheduler._schedule_reevalutation = wake_unless_due


def stop_on_signals(workflow: Any) -> None:
    """Snakemake would wait for the running jobs, and one that hangs never ends."""

    def stop(number: int, frame: object) -> None:
        if not interrupted.is_set():
            interrupted.set()
            threading.Thread(target=_kill_local_jobs, daemon=True).start()
        # The thread that watches a cluster's queue sleeps for minutes, and has nothing left to do.
        if watcher := getattr(workflow.scheduler._executor, "wait_thread", None):
            watcher.join = lambda: None
        raise KeyboardInterrupt  # on which Snakemake cancels a cluster's jobs

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)


def _kill_local_jobs() -> None:
    """A job has nothing to save. This goes on until the run ends, since one may be starting."""
    while True:
        for started in list(shell._processes.values()):
            kill_with_children(started.pid)
        time.sleep(POLL_SECONDS)
