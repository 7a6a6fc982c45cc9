"""Paths, folders and globs: which files they mean, with each person in them once."""

import glob
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from hushtable.base.paths import expanded
from hushtable.errors import InputError

TEXT = (".csv", ".tsv", ".tab", ".psv", ".txt", ".gz", ".bz2", ".zst", ".xz", ".zip")
PARQUET = (".parquet", ".pq", ".parq")
WORKBOOK = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_NOT_PARTS = (".", "_", "~$")  # hidden files, Spark's _SUCCESS and _temporary, and Excel's locks
# These formats keep the files that an update has replaced, and a log of which are current.
_LOGS = {"Delta": "_delta_log", "Iceberg": "metadata/*.metadata.json*", "Hudi": ".hoodie"}

FolderValues = dict[str, str | None]


def shown(path: Path) -> str:
    """A path for a message, without the private values in its `column=value` folders."""
    return re.sub(r"=[^/\\]*(?=[/\\])", "=…", str(path))


def sources_of(table: Any) -> tuple[Path, ...]:
    """The files, folders and globs that a table was given as. A frame has none.

    They are absolute, since a worker may run in another folder.
    """
    sources = table if isinstance(table, list | tuple) else [table]
    if not all(isinstance(source, str | os.PathLike) for source in sources):
        return ()
    if "" in sources:
        raise InputError("the path is empty: name a file, a folder or a glob")
    return tuple(expanded(source).absolute() for source in sources)


def find_files(sources: Sequence[Path]) -> list[tuple[Path, FolderValues]]:
    """Each file, with the values that its `column=value` folders give it."""
    files = [file for source in sources for file in _expand(source)]
    paths = [path for path, _ in files]
    _refuse_repeats(paths)
    if len(paths) > 1:
        _refuse_logged(*sorted({folder for path in paths for folder in path.parents}))
    return files


def is_among(source: Path, path: Path) -> bool:
    """Whether `path` is one of the files of a file, folder or glob, under any name."""
    with suppress(InputError, OSError):
        return path.exists() and any(path.samefile(file) for file, _ in _expand(source))
    return False


def would_read(source: Path, path: Path) -> bool:
    """Whether a table at this resolved path would be among the files of a folder or a glob."""
    if source.exists():
        return source.is_dir() and path.is_relative_to(source.resolve())
    root = _glob_root(source)
    pattern = root.resolve() / source.relative_to(root)
    if "**" in pattern.parts:
        return fnmatch(str(path), str(pattern).replace(f"**{os.sep}", "*"))
    return any(
        len(own.parts) == len(pattern.parts) and own.match(str(pattern))
        for own in (path, path.parent)
    )


def _glob_root(pattern: Path) -> Path:
    """The folder above a glob's first wildcard."""
    return Path(*takewhile(lambda part: part == glob.escape(part), pattern.parts))


def _expand(source: Path) -> list[tuple[Path, FolderValues]]:
    matches = [source]
    if not source.exists():
        fixed = len(_glob_root(source).parts)
        matches = [Path(match) for match in sorted(glob.glob(str(source), recursive=True))]
        matches = [m for m in matches if not any(p.startswith(_NOT_PARTS) for p in m.parts[fixed:])]
        if not matches:
            raise InputError(f"{source} does not exist and matches no file: check the path")
    files = []
    for match in matches:
        if match.is_dir():
            _refuse_logged(match)
            files += _folder_files(match)
        elif match.is_file():
            files.append((match, {}))
        else:
            raise InputError(
                f"{shown(match)} is not a file that can be read twice: save it to disk"
            )
    if not files:
        raise InputError(f"{source} holds no CSV, Parquet or xlsx file: check the path")
    return files


def _folder_files(folder: Path) -> list[tuple[Path, FolderValues]]:
    """A folder's tables, and those in subfolders named `column=value`."""
    import pyarrow.dataset as ds  # slow to import, and only folders need it

    # An empty schema keeps the files shut: each has its own reader.
    found = ds.dataset(folder, pa.schema([]), "csv", ignore_prefixes=list(_NOT_PARTS))
    files = []
    for path in sorted(map(Path, found.files)):
        inner = path.relative_to(folder)
        if path.suffix.lower() in TEXT + PARQUET + WORKBOOK and all(
            "=" in p for p in inner.parts[:-1]
        ):
            names = [unquote(part.partition("=")[0]) for part in inner.parts[:-1]]
            hive = ds.HivePartitioning(pa.schema(dict.fromkeys(names, pa.string())))
            files.append((path, ds.get_partition_keys(hive.parse(inner.as_posix()))))
    return files


def _refuse_logged(*folders: Path) -> None:
    for folder in folders:
        for kind, log in _LOGS.items():
            if any(folder.glob(log)):
                raise InputError(
                    f"{shown(folder)} is a {kind} table, whose old files would count people "
                    f"twice: read it with a {kind} library, and pass the Arrow table or stream"
                )


def _refuse_repeats(paths: list[Path]) -> None:
    """A file read twice would give its people half the stated protection."""
    seen = set()
    for path in paths:
        status = path.stat()
        identity = (status.st_dev, status.st_ino or path.resolve())
        if identity in seen:
            raise InputError(f"{shown(path)} is given twice, perhaps through a link: pass it once")
        seen.add(identity)
