"""Writing a long table piece by piece."""

from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from driftlab.support.arrays import Array
from driftlab.support.atomic import replacing
from driftlab.support.errors import InputError

WRITERS = {".csv": pyarrow.csv.CSVWriter, ".parquet": pyarrow.parquet.ParquetWriter}


def write_chunks(path: Path, chunks: Iterator[Mapping[str, Array]]) -> None:
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"{path}: the name must end in {' or '.join(WRITERS)}")
    tables = map(pa.table, chunks)
    first = next(tables)
    with replacing(path) as partial, WRITERS[path.suffix.lower()](partial, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
