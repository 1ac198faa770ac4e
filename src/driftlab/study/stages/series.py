"""Series in Parquet: a column per replicate and coordinate, and a row group per stretch of time.

Arrays cross to and from Arrow as buffers, because its converters would import pandas in every job.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from driftlab.study.folder.layout import FORMAT_VERSION
from driftlab.study.records.codec import from_json, to_json
from driftlab.study.stages.failures import Failure
from driftlab.support.arrays import Array
from driftlab.support.atomic import replacing

FAILURES = b"driftlab_failures"  # in the metadata: why some replicates are NaN


def write_whole(path: Path, made: Mapping[int, Array | Failure], rows: int, dimension: int) -> None:
    """Write each replicate's array of shape (rows, d), or NaN and why it has none."""
    failures = {index: result for index, result in made.items() if isinstance(result, Failure)}
    blank = np.broadcast_to(np.nan, (rows, dimension))
    values = np.array([blank if index in failures else made[index] for index in made])
    write_series(path, list(made), dimension, [values], failures)


def write_series(
    path: Path,
    replicates: Sequence[int],
    dimension: int,
    chunks: Iterable[Array],
    failures: Mapping[int, Failure] | None = None,
) -> None:
    """Stream chunks of shape (replicates, rows, d) to a file."""
    names = [f"r{replicate}_x{j + 1}" for replicate in replicates for j in range(dimension)]
    schema = pa.schema(
        [pa.field(name, pa.float64(), nullable=False) for name in names],
        metadata={"driftlab_format": str(FORMAT_VERSION)},
    )
    if failures:
        schema = schema.with_metadata(schema.metadata | {FAILURES: to_json(failures)})
    # Random doubles do not compress.
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with replacing(path) as partial, pq.ParquetWriter(partial, schema, **plain) as writer:
        for chunk in chunks:
            columns = np.ascontiguousarray(chunk.transpose(0, 2, 1)).reshape(len(names), -1)
            arrays = [
                pa.Array.from_buffers(pa.float64(), len(column), [None, pa.py_buffer(column)])
                for column in columns
            ]
            writer.write_batch(pa.RecordBatch.from_arrays(arrays, schema=schema))


def read_failures(path: Path) -> dict[int, Failure]:
    written = from_json(dict[str, Failure], pq.read_metadata(path).metadata.get(FAILURES, "{}"))
    return {int(replicate): failure for replicate, failure in written.items()}


def read_chunks(path: Path, dimension: int) -> Iterator[Array]:
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            table = file.read_row_group(group, use_threads=False)
            columns = np.array([np.from_dlpack(column.chunk(0)) for column in table.columns])
            yield columns.reshape(-1, dimension, len(table)).transpose(0, 2, 1)


def read_series(path: Path, dimension: int) -> Array:
    """The whole file, with shape (replicates, rows, d)."""
    shape = pq.read_metadata(path)
    values = np.empty((shape.num_columns // dimension, shape.num_rows, dimension))
    done = 0
    for chunk in read_chunks(path, dimension):
        values[:, done : done + chunk.shape[1]] = chunk
        done += chunk.shape[1]
    return values
