"""Writing tables."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from driftlab.support.atomic import replacing


def write_parquet(table: pd.DataFrame, path: Path, format_version: int) -> None:
    arrow = pa.Table.from_pandas(table, preserve_index=False)
    stamped = arrow.schema.metadata | {b"driftlab_format": str(format_version).encode()}
    with replacing(path) as partial:
        pq.write_table(arrow.replace_schema_metadata(stamped), partial)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value[:1] in set("=+-@\t\r") else value

    text = table.select_dtypes(exclude="number").columns
    safe = table.assign(**{name: table[name].map(inert) for name in text}).rename(columns=inert)
    with replacing(path) as partial:
        safe.to_csv(partial, index=False)
