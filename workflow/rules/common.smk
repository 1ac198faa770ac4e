import inspect
import os
import shlex
import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from driftlab.study.running import costs
from driftlab.study.running import engine
from driftlab.study.running import warm
from driftlab.study.folder import layout
from driftlab.study.folder import notes

BASE = Path(str(workflow.current_basedir)).parents[1]  # also when another Snakefile includes ours
ENVIRONMENT = f"NUMBA_NUM_THREADS={{threads}} MALLOC_TOP_PAD_={warm.PADDING}"
IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
CONDA = str(BASE / "envs/environment.yaml")
DEFAULT_RESOURCES = workflow.resource_settings._parsed_default_resources
ROOT = "{wildcards.root:q}"
JOB_SPEC = os.path.join(ROOT, layout.spec("{wildcards.name}"))
study = None
engine.keep_outputs_until_replaced()

# Only the main process reads the config. Jobs read their specs, which never change.
if workflow.is_main_process:
    from driftlab.study.running.driver import Driver
    from driftlab.study.running.progress import Progress

    settings = workflow.config_settings
    tour = next(p for p in (Path("config/config.yaml"), BASE / "config/config.yaml") if p.exists())
    # `workflow.dryrun` is not yet set, and nothing but the command line tells of linting.
    dry = workflow.output_settings.dryrun or "--lint" in sys.argv
    study = Driver(settings.configfiles or [tour], settings.config, dry)
    settings.configfiles = []
    progress = Progress(study.plan)
    engine.take_charge(workflow, progress.shown, on_success=study.conclude)

    onstart:
        engine.stop_on_signals(workflow)
        engine.wake_once_at_a_time(workflow)
        engine.spare_slurm_the_account(workflow)
        study.start(file for job in workflow.dag.needrun_jobs() for file in job.output)
        progress.start(workflow)
        if IN_CONDA:
            study.link_library()
        elif workflow.local_exec:
            names = [job.wildcards.get("name") for job in workflow.dag.needrun_jobs()]
            specs = [study.plan.specs[name] for name in names if name in study.plan.specs]
            if len(specs) >= warm.LEAST_JOBS:
                warm.start(BASE / "scripts/warm.py", study.methods)

    onerror:
        progress.stop()
        if not engine.interrupted.is_set():
            study.salvage()


wildcard_constraints:
    name=layout.JOB_NAME,


def in_study(file):
    return f"{{root}}/{file}"


def per_job(function):
    """Snakemake inspects such a function anew for each job, which would double a dry run."""
    function.__signature__ = inspect.signature(function)
    return function


def spec_of(wildcards):
    if study:
        return study.plan.specs[wildcards.name]
    return notes.spec(Path(wildcards.root), wildcards.name)


@per_job
def job_inputs(wildcards):
    """A finished job asks for nothing that is gone, and timestamps never make it stale."""
    spec = spec_of(wildcards)
    files = [f"{wildcards.root}/{file}" for file in spec.inputs]
    if engine.forces_inputs(workflow):
        return files  # forcing stops at an ancient input
    forced = spec.stage in workflow.dag_settings.forcerun
    output = f"{wildcards.root}/{layout.output(spec.stage, spec.name)}"
    finished = os.path.exists(output) and not forced
    return [ancient(file) for file in files if not finished or os.path.exists(file)]


@per_job
def memory(wildcards, attempt):
    return costs.megabytes(spec_of(wildcards), attempt)


@per_job
def minutes(wildcards, attempt):
    return costs.minutes(spec_of(wildcards), attempt)


@per_job
def gpus(wildcards):
    return costs.gpus(spec_of(wildcards)) or None


@per_job
def partition(wildcards, input, attempt, threads, rulename):
    """A rule's resource hides the profile's default, even where the rule's is None."""
    default = DEFAULT_RESOURCES.get("slurm_partition")
    job = {"input": input, "attempt": attempt, "threads": threads, "rulename": rulename}
    return (
        costs.partition(spec_of(wildcards))
        or default.evaluate(wildcards, **job, async_run=workflow.async_run).value
    )


@per_job
def group_of(wildcards):
    if study and workflow.group_settings.group_components:
        return study.group(wildcards.name)


def script(name, spec=JOB_SPEC):
    # With `exec`, a signal to the job reaches Python and not just its shell.
    python = f"exec {shlex.quote(sys.executable)}"
    if IN_CONDA:
        python = f"PYTHONPATH={ROOT}/{layout.LIBRARY} exec python"
    elif workflow.is_main_process:
        python += f" -I -S {shlex.quote(str(BASE/ 'scripts/launch.py'))}"
    file = shlex.quote(str(BASE / "scripts" / f"{name}.py"))
    command = " ".join([ENVIRONMENT, python, file, spec, ">{log:q} 2>&1"])
    if engine.repeats_finished_jobs(workflow):
        return command
    # A killed run may have left this job in the queue, and a later run have done its work.
    return f"ls {{output:q}} >/dev/null 2>&1 || {command}"
