"""Several files as the parts of one table."""

import dataclasses
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from msgspec.structs import replace

from hushtable.errors import InputError
from hushtable.io.reading.columns import normalize
from hushtable.io.reading.delimited import open_delimited
from hushtable.io.reading.header import Hints, Verdict
from hushtable.io.reading.options import ReadOptions
from hushtable.io.reading.parquet import open_parquet
from hushtable.io.reading.table import Partition, Table
from hushtable.io.reading.workbook import open_workbook
from hushtable.io.sources import PARQUET, TEXT, WORKBOOK, FolderValues, find_files, shown
from hushtable.io.storage import Storage


@dataclass(frozen=True, eq=False)
class ConstantColumns(Partition):
    """A file's partition, with columns that have one value throughout the file."""

    inner: Partition
    constants: dict[str, pa.Scalar]

    def read(self, columns: list[str]) -> Generator[pa.Table]:
        own = [name for name in columns if name not in self.constants]
        for table in self.inner.read(own or [self.inner.names[0]]):
            for name, value in self.constants.items():
                table = table.drop_columns([name] * (name in table.column_names))
                table = table.append_column(name, pa.repeat(value, len(table)))
            yield table

    def explain(self, error: Exception) -> str:
        return self.inner.explain(error)


def open_files(sources: Sequence[Path], options: ReadOptions, hints: Hints) -> Table:
    files = find_files(sources)
    if any(keys for _, keys in files):
        # Which of these files come first depends on the rows, and programs write no titles.
        hints = Hints(lambda _: Verdict.HEADER, labels=hints.labels)
    parts: list[tuple[Table, FolderValues]] = []
    storages: dict[str, Storage] = {}
    for path, keys in files:
        if (part := _open_file(path, options, hints)) is None:
            continue
        keys = {name: value for name, value in keys.items() if name not in part.names}
        own = dict(zip(part.names, part.storages, strict=True)) | dict.fromkeys(keys, Storage())
        if not parts:
            storages, first = own, shown(path)
            hints = dataclasses.replace(hints, names=part.names)
        elif (part.header is None) != (parts[0][0].header is None):
            raise InputError(f"{shown(path)} and {first} differ in format: pass parts of one kind")
        elif own.keys() != storages.keys():
            # The odd names are not quoted: they may be a record of a part that has no header.
            raise InputError(
                f"{shown(path)} has other columns than {first}: fix it or leave it out"
            )
        else:
            storages = {name: _merge(name, old, own[name], path) for name, old in storages.items()}
        parts.append((part, keys))
    if not parts:
        raise InputError(f"{sources[0]} is empty: it needs at least a header row")
    partitions = [
        partition for part, keys in parts for partition in _complete(part, keys, storages)
    ]
    header = parts[0][0].header
    return Table(
        tuple(storages), tuple(storages.values()), partitions, header, options, tuple(sources)
    )


def _open_file(path: Path, options: ReadOptions, hints: Hints) -> Table | None:
    suffix = path.suffix.lower()
    if suffix in PARQUET:
        return open_parquet(path)
    if suffix in WORKBOOK:
        return open_workbook(path, options, hints)
    if suffix in TEXT or options.delimiter:
        return open_delimited(path, options, hints)
    raise InputError(
        f"{shown(path)} is not named .csv, .tsv, .txt, .parquet or .xlsx: rename it, or pass "
        "delimiter= (--delimiter) to read it as text"
    )


def _merge(name: str, old: Storage, new: Storage, path: Path) -> Storage:
    """The storage that covers a column in two parts."""
    if "untyped" in (old.kind, new.kind):  # in Parquet, a column of nothing but nulls
        return replace(new if old.kind == "untyped" else old, nullable=True)
    both = (old.form, new.form)
    is_clock = "duration" in both or "time" in both
    if (old.kind, old.zone) != (new.kind, new.zone) or (is_clock and old.form != new.form):
        raise InputError(
            f"column {name!r} is {new.arrow_type} in {shown(path)} but {old.arrow_type} in earlier "
            "parts: store it alike in all"
        )
    alike = old if old.arrow_type == new.arrow_type else Storage(old.kind, zone=old.zone)
    return replace(
        alike, nullable=old.nullable or new.nullable, category=old.category and new.category
    )


def _complete(part: Table, keys: FolderValues, storages: dict[str, Storage]) -> Sequence[Partition]:
    """A part's partitions, with the columns of the whole table in their order and kinds."""
    constants = {name: pa.scalar(value, pa.string()) for name, value in keys.items()}
    for name, own in zip(part.names, part.storages, strict=True):
        if own.kind != storages[name].kind:
            constants[name] = normalize(pa.nulls(1), storages[name])[0]
    names = tuple(storages)
    if not constants and part.names == names:
        return part.partitions
    return [ConstantColumns(names, partition, constants) for partition in part.partitions]
