"""The commands that start, run and look after a study."""

import json
import os
import re
import shutil
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from driftlab.cli.terminal import check_outputs, number
from driftlab.support.errors import InputError
from driftlab.support.process import PROGRESS_BAR

if TYPE_CHECKING:
    from driftlab.study.design.plan import Plan
    from driftlab.study.running.upkeep import CellStatus

PASSES_ON = {"allow_extra_args": True, "ignore_unknown_options": True}
SETS_CORES = re.compile(r"-[cj].*|--(cores|jobs|profile)(=.*)?")
ConfigFile = Annotated[Path, Argument(help="The study's YAML file.", metavar="CONFIG")]
Labels = Annotated[list[str] | None, Option(metavar="LABEL", help="Only this one. Repeatable.")]
Length = Annotated[
    float | None, Option("--n", metavar="N", parser=number, help="Only the rung with this N.")
]
Overrides = Annotated[
    list[str] | None,
    Option("--config", metavar="KEY=VALUE", help="Override a key, as in the run. Repeatable."),
]


def workflow_folder() -> Path:
    """Inside an installed package, or else the root of the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]


def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Start a folder of studies, with the example configs, a Snakefile and profiles."""
    source = workflow_folder()
    files = [
        *source.glob("config/*.yaml"),
        *source.glob("config/*.py"),
        *source.glob("profiles/*/*"),
    ]
    copies = {file: folder / file.relative_to(source) for file in sorted(files)}
    copies[source / "workflow/project.smk"] = folder / "Snakefile"
    if taken := [copy for copy in copies.values() if os.path.lexists(copy)]:
        raise InputError(
            f"{taken[0]} exists already, so nothing was written: choose another folder"
        )
    for file, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    print(f"In {folder}, `driftlab run` runs config/config.yaml. Edit it to make it your study.")


def run(context: Context) -> None:
    """Run a study: driftlab run [CONFIG] [snakemake arguments]

    CONFIG is a .yaml file, and config/config.yaml if omitted. With --verbose, Snakemake's own
    output takes the place of the progress bar.
    """
    arguments = context.args
    first = arguments[0] if arguments else ""
    if first.lower().endswith((".yaml", ".yml", ".json")) and not first.startswith("-"):
        _snakemake(Path(first), arguments[1:])
    else:
        _snakemake(None, arguments)


def rerun(
    context: Context,
    file: ConfigFile,
    model: Labels = None,
    noise: Labels = None,
    scheme: Labels = None,
    estimator: Labels = None,
    n: Length = None,
    config: Overrides = None,
) -> None:
    """Fit the chosen cells again, and renew the summary. Other arguments go to snakemake."""
    if not (choice := _choice(model, noise, scheme, estimator, n)):
        raise InputError("choose cells with --model, --noise, --scheme or --estimator")
    only = f"only={json.dumps(choice, ensure_ascii=False)}"
    _snakemake(file, [*context.args, "--forcerun", "fit", "--config", *(config or []), only])


def status(
    file: ConfigFile,
    model: Labels = None,
    noise: Labels = None,
    scheme: Labels = None,
    estimator: Labels = None,
    n: Length = None,
    config: Overrides = None,
) -> None:
    """List the cells as done, stale, failed or missing, with the cost still to come."""
    from driftlab.study.folder.layout import job_files
    from driftlab.study.folder.seals import Seals
    from driftlab.study.running.upkeep import cell_statuses
    from driftlab.support.wording import counted, duration

    plan = _plan(file, config)
    chosen = plan.choose(_choice(model, noise, scheme, estimator, n))
    damaged = set(Seals(plan.root).damaged(job_files(plan.specs.values())))
    statuses = cell_statuses(plan, chosen, damaged)
    _print_cells(statuses)

    counts = Counter(each.state for each in statuses)
    tally = ", ".join(f"{count} {state}" for state, count in counts.items())
    print(f"\n{counted(len(statuses), 'cell')}: {tally}.")
    seconds = sum(each.seconds for each in statuses)
    print(f"To come: roughly {duration(seconds)} of CPU time." if seconds else "No fit is to come.")
    if damaged:
        print(f"The next run makes {counted(len(damaged), 'damaged file')} in work/ again.")
    if not plan.is_published():
        print("The summary does not yet show all of this config.")


def _print_cells(statuses: "list[CellStatus]") -> None:
    from driftlab.support.wording import duration, printable

    axes = ["model", "noise", "scheme", "estimator", "N"]
    rows = [["state", *axes, "replicates", "to come"]]
    for each in statuses:
        labels = [printable(each.cell.label(axis)) for axis in axes]
        progress = f"{each.finished}/{each.cell.replicates}"
        if each.failed:
            progress += f", {each.failed} failed"
        rows.append([each.state, *labels, progress, duration(each.seconds) if each.seconds else ""])
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def replicate(
    file: ConfigFile,
    index: Annotated[int, Argument(help="As in replicates.parquet, from 0.", min=0)],
    output: Annotated[Path, Option("--output", "-o", help="A .csv or .parquet file.")],
    model: Labels = None,
    noise: Labels = None,
    scheme: Labels = None,
    n: Length = None,
    config: Overrides = None,
) -> None:
    """Regenerate every point of one replicate: its path x and its observations y."""
    check_outputs([output], source=file)
    from driftlab.study.replay import raw_columns
    from driftlab.support.streaming import write_chunks

    plan = _plan(file, config)
    chosen = plan.choose(_choice(model, noise, scheme, None, n))
    write_chunks(output, raw_columns(plan, chosen, index))


def clean(
    file: ConfigFile,
    dry_run: Annotated[bool, Option("--dry-run", "-n", help="List them only.")] = False,
    config: Overrides = None,
) -> None:
    """Remove the intermediate files that neither the config nor the last summary needs."""
    from driftlab.study.folder import locks
    from driftlab.study.running import owner
    from driftlab.study.running.upkeep import superseded_files
    from driftlab.support.wording import counted

    plan = _plan(file, config)
    if not plan.root.is_dir():
        print(f"There are no results in {plan.root}.")
        return
    owner.refuse_other_config(plan.root, [file])
    with locks.running(plan.root):
        files = superseded_files(plan)
        size = sum(path.stat().st_size for path in files)
        for path in files:
            if dry_run:
                print(path)
            else:
                path.unlink()
    verb = "Would remove" if dry_run else "Removed"
    print(f"{verb} {counted(len(files), 'file')}, {size / 1e6:.1f} MB.")


def _choice(*values: list[str] | float | None) -> dict[str, list[str] | float]:
    """The given ones among the labels of each axis, in this order."""
    names = ("model", "noise", "scheme", "estimator", "N")
    return {name: value for name, value in zip(names, values) if value is not None}


def _plan(file: Path, overrides: list[str] | None) -> "Plan":
    from driftlab.study.design.config import parse_overrides
    from driftlab.study.design.plan import load_plan

    return load_plan([file], parse_overrides(overrides or []))


def _snakemake(file: Path | None, arguments: list[str]) -> None:
    """Become Snakemake, so that signals reach it directly."""
    if "--verbose" in arguments:
        arguments.remove("--verbose")  # a second one reaches Snakemake, which then debugs
    else:
        os.environ[PROGRESS_BAR] = "1"
    command = [sys.executable, "-m", "snakemake"]
    if file is not None:
        if not file.is_file():
            raise InputError(f"there is no config file {file}")
        command += ["--configfile", str(file.absolute())]
    command += ["--snakefile", str(workflow_folder() / "Snakefile")]
    if not any(map(SETS_CORES.fullmatch, arguments)):
        command += ["--cores", "all"]
    from driftlab.study.design.config import check_snakemake_arguments

    # Snakemake reads the config before the workflow can, and sets no limit to it.
    check_snakemake_arguments((command + arguments)[3:])
    _provide_cache()
    os.execv(sys.executable, command + arguments)


def _provide_cache() -> None:
    """Snakemake cannot start without writing to the user's cache folder."""
    import platformdirs

    from driftlab.support.compiled import writable_cache

    if chosen := os.environ.get("DRIFTLAB_CACHE"):
        os.environ["XDG_CACHE_HOME"] = os.path.abspath(chosen)
    writable_cache(platformdirs.user_cache_path("snakemake"), "Snakemake's cache")
