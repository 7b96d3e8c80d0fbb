"""Read Parquet files."""

from collections.abc import Sequence
from pathlib import Path

from pyarrow.parquet import ParquetFile

from prespec.engine.data.files.column import Column
from prespec.engine.data.files.conversion import arrow_column
from prespec.engine.data.files.header import Request
from prespec.engine.data.files.table import Table
from prespec.engine.data.files.typed import typed_table
from prespec.spec_schema.data_source import FileSettings


def read_parquet(path: Path, settings: FileSettings, request: Request) -> Table:
    with ParquetFile(path) as file:
        names = file.schema_arrow.names

        def load(positions: Sequence[int]) -> list[Column]:
            return [arrow_column(file.read([names[at]], use_threads=False).column(0)) for at in positions]

        return typed_table(names, load, settings, request)
