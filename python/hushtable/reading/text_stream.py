"""A possibly compressed text file, in pieces that end between records."""

import csv
import io
import lzma
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.compute as pc

from hushtable.errors import InputError, LimitError

PIECE_CHARACTERS = 8 << 20
MAX_RECORD_CHARACTERS = 8 << 20
_ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
COMPRESSIONS = (*_ARROW_CODECS, ".xz", ".zip")


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    suffix = path.suffix.lower()
    with ExitStack() as stack:
        stream: Any
        if suffix == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            members = [n for n in archive.namelist() if not n.startswith("__MACOSX/")]
            members = [name for name in members if not name.endswith("/")]
            if len(members) != 1:
                raise InputError(f"{path} must hold exactly one file: unpack it")
            stream = archive.open(members[0])
        elif suffix in _ARROW_CODECS:
            stream = pa.input_stream(path, _ARROW_CODECS[suffix])
        else:
            stream = (lzma.open if suffix == ".xz" else open)(path, "rb")
        yield stack.enter_context(io.TextIOWrapper(stream, encoding or "utf-8", newline=""))


def read_line(text: TextIO, path: Path) -> str:
    line = text.readline(MAX_RECORD_CHARACTERS + 1)
    if len(line) > MAX_RECORD_CHARACTERS:
        raise _too_long(path)
    return line


def split_cells(lines: Iterator[str] | list[str], delimiter: str) -> Any:
    """The standard library's reader, which unlike Arrow's takes rows of any width."""
    longest = PIECE_CHARACTERS + 2 * MAX_RECORD_CHARACTERS
    if csv.field_size_limit() < longest:  # process-wide, so it is only ever raised
        csv.field_size_limit(longest)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def pieces(text: TextIO, delimiter: str, path: Path) -> Iterator[bytes]:
    """The rest of `text` as UTF-8, never cut inside a record."""
    while start := text.read(PIECE_CHARACTERS):
        parts = [(start + read_line(text, path)).encode()]
        in_quotes, overhang = _ends_in_quotes(parts[0], delimiter), 0
        while in_quotes:
            line = read_line(text, path)
            if not line:
                raise InputError(f"{path} has a quote that is never closed: close or remove it")
            if (overhang := overhang + len(line)) > MAX_RECORD_CHARACTERS:
                raise _too_long(path)
            parts.append(line.encode())
            in_quotes = '"' not in line or _ends_in_quotes(b'"' + parts[-1], delimiter)
        yield b"".join(parts)


def has_padded_quote(piece: bytes, delimiter: str) -> bool:
    """Whether a cell may open with spaces and a quote, which Arrow would take as its text."""
    return b'"' in piece and _matches(piece, rf'(?:\A|[{_cell_ends(delimiter)}]) +"')


def _ends_in_quotes(piece: bytes, delimiter: str) -> bool:
    # Counting quotes is not enough: one inside an unquoted cell, as in 5'11", opens nothing.
    ends = _cell_ends(delimiter)
    quoted = rf'"(?:[^"]|"")*"(?:[^"{ends}][^{ends}]*)?'
    cell = rf' *(?:{quoted}|[^" {ends}][^{ends}]*)?'
    return b'"' in piece and not _matches(piece, rf"\A(?:{cell}[{ends}])*{cell}\z")


def _cell_ends(delimiter: str) -> str:
    return rf"\x{ord(delimiter):02x}\r\n"


def _matches(piece: bytes, pattern: str) -> bool:
    # Arrow's regular expressions take linear time and release the GIL.
    return bool(pc.match_substring_regex(pa.scalar(piece, pa.binary()), pattern).as_py())


def _too_long(path: Path) -> LimitError:
    return LimitError(
        f"{path} has a record of more than {MAX_RECORD_CHARACTERS:,} characters: "
        "look for a quote that is never closed, or leave out columns of long text"
    )
