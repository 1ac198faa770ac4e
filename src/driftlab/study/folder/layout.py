"""Where a study keeps its files, below results/<study>/."""

from collections.abc import Iterable, Iterator

from driftlab.study.records.specs import Spec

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
HEADLINE = "tables/headline.txt"  # what a run prints as it ends
PROVENANCE = "provenance"
TABLES = ("replicates", "curves", "pointwise", "comparisons", "rates", "printed", "summary")
PER_REPLICATE = ("replicates", "curves")  # always written, and too long for CSV
FOLDERS = ("tables", "figures", PROVENANCE, "logs", "work")
# The files of work/ and logs/ whose names have no key, and so might also be a user's.
BOOKKEEPING = (
    *(PUBLISHED, FAILED_JOBS, WRITTEN, OWNER, CHECKSUMS, STAMPS),
    *(f"{LIBRARY}/driftlab", LOG.format(name="summarise"), LOG.format(name="report")),
)
AXES = ("model", "noise", "scheme", "estimator")
JOB_NAME = r"[\w.]+-[0-9a-f]{16}"  # a label and a key


def output(stage: str, name: str) -> str:
    return OUTPUTS[stage].format(name=name)


def test_paths(name: str) -> str:
    return TEST_PATHS.format(name=name)


def spec(name: str) -> str:
    return SPEC.format(name=name)


def manifest_name(key: str) -> str:
    return f"summary-{key}"


def label_of(job: str) -> str:
    return job.rpartition("-")[0]


def key_of(job: str) -> str:
    return job.rpartition("-")[2]


def job_files(jobs: Iterable[Spec]) -> Iterator[str]:
    """What these jobs write."""
    for job in jobs:
        yield output(job.stage, job.name)
        if job.stage == "simulate":
            yield test_paths(job.name)
