"""Parquet files, split by row groups."""

import re
from collections.abc import Generator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hushtable.reading.columns import field_storage, normalize
from hushtable.reading.table import (
    BATCH_BYTES,
    Partition,
    Table,
    batch_rows,
    check_names,
    explain_file,
    privately,
)
from hushtable.storage import Storage

PARTITION_ROWS = 2_000_000
_READ_BUFFER_BYTES = 1 << 18  # per column; without it a whole column chunk is loaded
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
        with pq.ParquetFile(
            self.path,
            read_dictionary=[stored[name] for name in columns if storage[name].kind == "text"],
            buffer_size=_READ_BUFFER_BYTES,
            pre_buffer=False,
        ) as file:
            groups = [file.metadata.row_group(index) for index in self.row_groups]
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
    check_names(names, path)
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
