"""Parquet files, split by row groups."""

import re
from collections.abc import Generator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hushtable.io.reading.columns import field_storage, normalize
from hushtable.io.reading.table import (
    BATCH_BYTES,
    Partition,
    Table,
    batch_rows,
    check_names,
    explain_file,
    privately,
)
from hushtable.io.sources import shown
from hushtable.io.storage import Storage

PARTITION_ROWS = 2_000_000
_READ_BUFFER_BYTES = 1 << 18  # per column; without it a whole column chunk is loaded
_DELTA_TEXT = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}
_explain = partial(explain_file, expected="Parquet")


@dataclass(frozen=True, eq=False)
class ParquetPartition(Partition):
    path: Path
    stored_names: tuple[str, ...]
    storages: tuple[Storage, ...]
    row_groups: range

    def read(self, columns: list[str]) -> Generator[pa.Table]:
        stored = dict(zip(self.names, self.stored_names, strict=True))
        storage = dict(zip(self.names, self.storages, strict=True))
        metadata = pq.read_metadata(self.path)
        groups = [metadata.row_group(index) for index in self.row_groups]
        chunks = (group.column(index) for group in groups for index in range(group.num_columns))
        # Arrow cannot read these encodings as a dictionary.
        delta = {c.path_in_schema for c in chunks if _DELTA_TEXT.intersection(c.encodings)}
        with pq.ParquetFile(
            self.path,
            metadata=metadata,
            read_dictionary=list({stored[n] for n in columns if storage[n].kind == "text"} - delta),
            buffer_size=_READ_BUFFER_BYTES,
            pre_buffer=False,
        ) as file:
            widest = max(group.total_byte_size / max(group.num_rows, 1) for group in groups)
            step = batch_rows(max(widest, 8 * len(columns)))
            pending: list[pa.RecordBatch] = []
            rows = size = 0
            for batch in file.iter_batches(step, self.row_groups, [stored[n] for n in columns]):
                arrays = {name: normalize(batch[stored[name]], storage[name]) for name in columns}
                pending.append(pa.record_batch(arrays))
                rows, size = rows + len(batch), size + batch.get_total_buffer_size()
                # A dictionary ends with its row group, so small groups give small batches.
                if 2 * rows >= step or 2 * size >= BATCH_BYTES:
                    yield pa.Table.from_batches(pending)
                    pending, rows, size = [], 0, 0
            if pending:
                yield pa.Table.from_batches(pending)

    def explain(self, error: Exception) -> str:
        return _explain(self.path, error)


def open_parquet(path: Path) -> Table:
    def footer() -> tuple[pa.Schema, pq.FileMetaData]:
        with pq.ParquetFile(path) as file:
            return file.schema_arrow, file.metadata

    schema, metadata = privately(footer, partial(_explain, path))
    # pandas saves an unnamed index as a column; a frame's index is not part of the table.
    fields = [field for field in schema if not re.fullmatch(r"__index_level_\d+__", field.name)]
    stored_names = tuple(field.name for field in fields)
    names = tuple(name.strip() for name in stored_names)
    check_names(names, shown(path))
    storages = tuple(map(field_storage, fields))
    partitions = []
    start = rows = 0
    for stop in range(1, metadata.num_row_groups + 1):
        rows += metadata.row_group(stop - 1).num_rows
        if rows >= PARTITION_ROWS or stop == metadata.num_row_groups:
            groups = range(start, stop)
            partitions.append(ParquetPartition(names, path, stored_names, storages, groups))
            start, rows = stop, 0
    return Table(names, storages, partitions)
