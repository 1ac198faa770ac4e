"""Where a study keeps its files, below results/<study>/."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from driftlab.support.atomic import write_text

FORMAT_VERSION = 1
OUTPUTS = {
    "simulate": "work/paths/{name}.parquet",
    "observe": "work/observations/{name}.parquet",
    "fit": "work/fits/{name}.json",
}
TEST_PATHS = "work/test_paths/{name}.parquet"
SPEC = "work/specs/{name}.json"
LOG = "logs/{name}.log"
PUBLISHED = "work/published.json"  # the key of the manifest that the summary shows
FAILED_JOBS = "work/failed_jobs.json"
REPORT_FILES = "work/report_files.json"  # in folders from before WRITTEN
WRITTEN = "work/written.json"  # the tables, figures and report that are the study's own
OWNER = "work/owner.json"  # the config file that the folder belongs to
CHECKSUMS = "work/checksums.json"
STAMPS = "work/stamps.json"
LIBRARY = "work/library"
REPORT = "report.html"
TABLES = ("replicates", "curves", "comparisons", "rates", "printed", "summary")
PER_REPLICATE = ("replicates", "curves")  # always written, and too long for CSV
FOLDERS = ("tables", "figures", "logs", "work")
# The files of work/ and logs/ whose names have no key, and so might also be a user's.
BOOKKEEPING = (
    *(PUBLISHED, FAILED_JOBS, WRITTEN, OWNER, CHECKSUMS, STAMPS),
    *(f"{LIBRARY}/driftlab", LOG.format(name="summarise"), LOG.format(name="report")),
)
AXES = ("model", "noise", "scheme", "estimator")


def output(stage: str, name: str) -> str:
    return OUTPUTS[stage].format(name=name)


def test_paths(name: str) -> str:
    return TEST_PATHS.format(name=name)


def spec_path(root: Path, name: str) -> Path:
    return root / SPEC.format(name=name)


def job_files(specs: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """What these jobs write."""
    for name, spec in specs.items():
        yield output(spec["stage"], name)
        if spec["stage"] == "simulate":
            yield test_paths(name)


def read_note(root: Path, name: str, default: Any) -> Any:
    """A damaged file counts as a missing one, since each can be made again."""
    try:
        content = json.loads((root / name).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return default
    return content if isinstance(content, type(default)) else default


def write_note(root: Path, name: str, content: Any) -> None:
    write_text(root / name, json.dumps(content))


def published_manifest(root: Path) -> dict[str, Any]:
    """What the summary on disk was made from, or nothing."""
    key = read_note(root, PUBLISHED, {}).get("key")
    return read_note(root, SPEC.format(name=f"summary-{key}"), {})


def read_fits(root: Path, name: str) -> dict[str, Any]:
    """What a fit job wrote, or nothing if it has not finished or is damaged."""
    return read_note(root, output("fit", name), {})


def read_spec(path: Path | str) -> tuple[Path, dict[str, Any]]:
    """The study's folder, and the spec at `path` with its job's name added."""
    path = Path(path)
    return path.parents[2], json.loads(path.read_bytes()) | {"name": path.stem}
