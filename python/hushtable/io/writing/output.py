"""Where a result goes, in which format, and whether it safely can."""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from hushtable.base.paths import PathLike, resolve
from hushtable.errors import OutputError
from hushtable.io.sources import is_among, sources_of, would_read
from hushtable.io.writing import parquet, workbook
from hushtable.io.writing.atomic import atomic_path, cannot_write, protect_ledger
from hushtable.io.writing.delimited import COMPRESSORS, for_terminal, write_delimited
from hushtable.io.writing.pipeline import MakeBatch, Map, in_order

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_STANDARD_OUTPUT = "-"
_FOLDER = "/"


def check_output(path: PathLike, inputs: Sequence[PathLike] = (), table: bool = True) -> None:
    """Refuse, before any charge, an output that would fail or destroy an input or a ledger."""
    if os.fspath(path) == _STANDARD_OUTPUT:
        if table:
            return
        raise OutputError("only a table can go to standard output: name a file")
    final = resolve(path)
    try:
        sources = sources_of(list(inputs))
        if any(is_among(source, final) for source in sources):
            raise OutputError(f"{path} is also an input, which would be lost: choose another name")
        if table and any(would_read(source, final) for source in sources):
            raise OutputError(
                f"{path} lies among the input files, so the next fit would take its rows for real "
                "ones: write it elsewhere"
            )
        protect_ledger(path)
        if not _names_folder(path):
            if table and _format(path)[0] == ".xlsx":
                workbook.require_writer()
            if final.exists() and not (final.is_file() and os.access(final, os.W_OK)):
                raise OutputError(f"{path} is read-only or not a file: choose another name")
        elif not table:
            raise OutputError(f"{path} is a folder: name a file")
        elif final.exists() and (not final.is_dir() or any(final.iterdir())):
            raise OutputError(f"{path} exists and is not an empty folder: choose another name")
        elif final == Path.cwd() or os.path.ismount(final):
            raise OutputError(f"the folder {path} cannot be replaced: name a new one inside it")
        if not final.parent.is_dir():
            raise OutputError(f"the folder {final.parent} does not exist: create it first")
        tempfile.TemporaryFile(dir=final.parent).close()
    except OSError as error:
        raise cannot_write(path, error) from error


def write_table(
    path: PathLike, make_batch: MakeBatch, batch_count: int, rows: int, run: Map | None = None
) -> None:
    """Write batches 0 to `batch_count` - 1, of `rows` rows in all, in the format `path` names.

    `make_batch` is called from several threads, and may be called again for the same batch.
    For a folder, `run(function, items)` maps the part writers and gives their results in order.
    """
    check_output(path)
    if os.fspath(path) == _STANDARD_OUTPUT:
        _write_standard_output(make_batch, batch_count)
        return
    suffix, compression = (_FOLDER, "") if _names_folder(path) else _format(path)
    if suffix == ".xlsx":
        workbook.check_rows(rows)
    with atomic_path(path) as temporary:
        if suffix == _FOLDER:
            parquet.write_folder(temporary, make_batch, batch_count, run)
        elif suffix == ".parquet":
            parquet.write_file(temporary, make_batch, batch_count)
        elif suffix == ".xlsx":
            workbook.write_workbook(temporary, in_order(make_batch, range(batch_count), 1))
        else:
            with temporary.open("wb") as sink:
                write_delimited(sink, make_batch, batch_count, _DELIMITERS[suffix], compression)


def _write_standard_output(make_batch: MakeBatch, batch_count: int) -> None:
    if not hasattr(sys.stdout, "buffer"):
        raise OutputError("standard output does not take bytes here: name a file")
    try:
        sys.stdout.flush()
        shown = (
            (lambda index: for_terminal(make_batch(index))) if sys.stdout.isatty() else make_batch
        )
        write_delimited(sys.stdout.buffer, shown, batch_count, ",")
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise  # the reader has had enough, as `head` does; a command should end quietly
    except OSError as error:
        raise cannot_write("standard output", error) from error


def _names_folder(path: PathLike) -> bool:
    return os.fspath(path).endswith(("/", os.sep)) or resolve(path).is_dir()


def _format(path: PathLike) -> tuple[str, str]:
    """The suffixes of the format and of the compression, which may be empty."""
    name = Path(Path(path).name.lower())
    compression = name.suffix if name.suffix in COMPRESSORS else ""
    suffix = Path(name.stem).suffix if compression else name.suffix
    if suffix in _DELIMITERS or (suffix in (".parquet", ".xlsx") and not compression):
        return suffix, compression
    raise OutputError(
        f"{path} names no known format: end it in .csv or .tsv (then {', '.join(COMPRESSORS)} if "
        "you like), .parquet or .xlsx, or in / for a folder of Parquet parts"
    )
