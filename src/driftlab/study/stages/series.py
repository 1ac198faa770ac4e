"""Series in Parquet: a column per replicate and coordinate, and a row group per stretch of time.

Arrays cross to and from Arrow as buffers, because its converters would import pandas in every job.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from driftlab.study.folder.layout import FORMAT_VERSION
from driftlab.support.arrays import Array
from driftlab.support.atomic import replacing


def write_series(path: Path, replicates: range, dimension: int, chunks: Iterable[Array]) -> None:
    """Stream chunks of shape (replicates, rows, d) to a file."""
    names = [f"r{replicate}_x{j + 1}" for replicate in replicates for j in range(dimension)]
    schema = pa.schema(
        [pa.field(name, pa.float64(), nullable=False) for name in names],
        metadata={"driftlab_format": str(FORMAT_VERSION)},
    )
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
