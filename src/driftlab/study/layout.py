"""Where a study keeps its files, below results/<study>/."""

import json
from pathlib import Path
from typing import Any

from driftlab.errors import InputError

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
REPORT_FILES = "work/report_files.json"  # the tables and figures that belong to the report
LIBRARY = "work/library"
REPORT = "report.html"
TABLES = ("replicates", "curves", "comparisons", "rates", "printed", "summary")
AXES = ("model", "noise", "scheme", "estimator")


def output(stage: str, name: str) -> str:
    return OUTPUTS[stage].format(name=name)


def test_paths(name: str) -> str:
    return TEST_PATHS.format(name=name)


def spec_path(root: Path, name: str) -> Path:
    return root / SPEC.format(name=name)


def read_note(root: Path, name: str, default: Any) -> Any:
    try:
        return json.loads((root / name).read_bytes())
    except FileNotFoundError:
        return default
    except ValueError:
        raise InputError(f"{root / name} is damaged: delete it, and run the study again") from None


def read_fits(root: Path, name: str) -> dict[str, Any]:
    """What a fit job wrote, or nothing if it has not finished."""
    return read_note(root, output("fit", name), {})


def read_spec(path: Path | str) -> tuple[Path, dict[str, Any]]:
    """The study's folder, and the spec at `path` with its job's name added."""
    path = Path(path)
    return path.parents[2], json.loads(path.read_bytes()) | {"name": path.stem}
