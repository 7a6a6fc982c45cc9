"""A possibly compressed text file, in pieces that end between records."""

import codecs
import lzma
import zipfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import webencodings

from hushtable import _core
from hushtable.errors import InputError

PIECE_BYTES = 16 << 20
_ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


@dataclass(frozen=True)
class Dialect:
    delimiter: str | None  # None if the header is one cell
    is_spaced: bool  # whether a space follows each delimiter
    line_end: str


def read_text(path: Path, encoding: str | None, chunk_bytes: int) -> Generator[str]:
    """The file's text, some at a time. A byte that does not decode becomes U+FFFD."""
    suffix, codec = path.suffix.lower(), codecs.lookup(encoding or "utf-8")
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
        chunks = iter(partial(stack.enter_context(stream).read, chunk_bytes), b"")
        if codec.name.startswith("utf-32"):  # its mark begins with that of UTF-16
            yield from codecs.iterdecode(chunks, codec.name, "replace")
        else:
            yield from webencodings.iter_decode(chunks, webencodings.Encoding(codec.name, codec))[0]


def pieces(chunks: Iterable[str], start: int, dialect: Dialect, width: int) -> Iterator[str]:
    """The text from character `start` on. Each piece is whole records, with their line ends."""
    pending, is_overlong = "", False
    for chunk in chunks:
        chunk, start = chunk[start:], max(0, start - len(chunk))
        if is_overlong:
            _, found, chunk = chunk.partition(dialect.line_end)
            is_overlong = not found
        pending += chunk
        length = _core.whole_records(pending, dialect, width)
        yield pending[:length]
        pending = pending[length:]
        # The core would drop this line too, had it seen all of it.
        if len(pending) > _core.MAX_RECORD_BYTES:
            pending, is_overlong = "", True
    yield pending + dialect.line_end
