"""Paths, folders and globs: which files they mean, and whether those form one table."""

import glob
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
from msgspec.structs import replace

from hushtable.errors import InputError
from hushtable.reading.columns import normalize
from hushtable.reading.delimited import open_delimited
from hushtable.reading.options import ReadOptions
from hushtable.reading.parquet import open_parquet
from hushtable.reading.table import Partition, Table
from hushtable.reading.text_stream import COMPRESSIONS
from hushtable.reading.workbook import open_workbook
from hushtable.storage import Storage

_TEXT = (".csv", ".tsv", ".tab", ".psv", ".txt", *COMPRESSIONS)
_PARQUET = (".parquet", ".pq", ".parq")
_WORKBOOK = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_NOT_PARTS = (".", "_", "~$")  # hidden files, markers such as _SUCCESS, and Excel's locks

Keys = dict[str, str | None]


@dataclass(frozen=True, eq=False)
class ConstantColumns(Partition):
    """A file's partition, with columns that have one value throughout the file."""

    inner: Partition
    constants: dict[str, pa.Scalar]

    def read(self, columns: list[str]) -> Generator[pa.Table]:
        for table in self.inner.batches([name for name in columns if name not in self.constants]):
            for name, value in self.constants.items():
                table = table.append_column(name, pa.repeat(value, len(table)))
            yield table

    def explain(self, error: Exception) -> str:
        return self.inner.explain(error)


def open_files(sources: Sequence[Path], options: ReadOptions) -> Table:
    files = [file for source in sources for file in _expand(source)]
    _refuse_repeats([path for path, _ in files])
    parts: list[tuple[Table, Keys]] = []
    storages: dict[str, Storage] = {}
    untyped_text = False
    for path, keys in files:
        part = _open_file(path, options, parts[0][0].names if parts else ())
        keys = {name: value for name, value in keys.items() if name not in part.names}
        own = dict(zip(part.names, part.storages, strict=True)) | dict.fromkeys(keys, Storage())
        is_text = path.suffix.lower() not in _PARQUET
        if not parts:
            storages, untyped_text = own, is_text
        elif is_text != untyped_text:
            raise InputError(f"{path} and {files[0][0]} differ in format: pass parts of one kind")
        elif own.keys() != storages.keys():
            # The odd names are not quoted: they may be a record of a part that has no header.
            raise InputError(f"{path} has other columns than {files[0][0]}: fix it or leave it out")
        else:
            storages = {name: _merge(name, old, own[name], path) for name, old in storages.items()}
        parts.append((part, keys))
    partitions = [
        partition for part, keys in parts for partition in _complete(part, keys, storages)
    ]
    paths = tuple(path for path, _ in files)
    return Table(tuple(storages), tuple(storages.values()), partitions, paths)


def _expand(source: Path) -> list[tuple[Path, Keys]]:
    """Absolute paths, since a worker may run in another folder, each with its folders' keys."""
    source = source.expanduser()
    matches = [source]
    if not source.exists():
        matches = [Path(match) for match in sorted(glob.glob(str(source), recursive=True))]
        matches = [match for match in matches if not match.name.startswith(_NOT_PARTS)]
        if not matches:
            raise InputError(f"{source} does not exist and matches no file: check the path")
    files = []
    for match in map(Path.absolute, matches):
        if not (match.is_dir() or match.is_file()):
            raise InputError(f"{match} is not a file that can be read twice: save it to disk")
        files += _folder_files(match, {}) if match.is_dir() else [(match, {})]
    if not files:
        raise InputError(f"{source} holds no CSV, Parquet or xlsx file: check the path")
    return files


def _folder_files(folder: Path, keys: Keys) -> list[tuple[Path, Keys]]:
    """A folder's tables, and those in subfolders named `column=value`."""
    files = []
    for entry in sorted(folder.iterdir()):
        name, is_key, value = entry.name.partition("=")
        if entry.name.startswith(_NOT_PARTS):
            continue
        if entry.is_dir() and is_key:
            label = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            files += _folder_files(entry, keys | {unquote(name): label})
        elif entry.is_file() and entry.suffix.lower() in _TEXT + _PARQUET + _WORKBOOK:
            files.append((entry, keys))
    return files


def _refuse_repeats(paths: list[Path]) -> None:
    """A file read twice would give its people half the stated protection."""
    seen = set()
    for path in paths:
        status = path.stat()
        identity = (status.st_dev, status.st_ino or path.resolve())
        if identity in seen:
            raise InputError(f"{path} is given twice, perhaps through a link: pass it once")
        seen.add(identity)


def _open_file(path: Path, options: ReadOptions, expected: Sequence[str]) -> Table:
    suffix = path.suffix.lower()
    if suffix in _PARQUET:
        return open_parquet(path)
    if suffix in _WORKBOOK:
        return open_workbook(path, options, expected)
    if suffix in _TEXT or options.delimiter:
        return open_delimited(path, options, expected)
    raise InputError(
        f"{path} is not named .csv, .tsv, .txt, .parquet or .xlsx: rename it, or pass "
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
            f"column {name!r} is {new.arrow_type} in {path} but {old.arrow_type} in earlier "
            "parts: store it alike in all"
        )
    alike = old if old.arrow_type == new.arrow_type else Storage(old.kind, zone=old.zone)
    return replace(
        alike, nullable=old.nullable or new.nullable, category=old.category and new.category
    )


def _complete(part: Table, keys: Keys, storages: dict[str, Storage]) -> Sequence[Partition]:
    """A part's partitions, with the columns of the whole table in their order and kinds."""
    constants = {name: pa.scalar(value, pa.string()) for name, value in keys.items()}
    for name, own in zip(part.names, part.storages, strict=True):
        if own.kind != storages[name].kind:
            constants[name] = normalize(pa.nulls(1), storages[name])[0]
    names = tuple(storages)
    if not constants and part.names == names:
        return part.partitions
    return [ConstantColumns(names, partition, constants) for partition in part.partitions]
