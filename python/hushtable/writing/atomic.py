"""Files and folders that take their final name only when they are complete."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hushtable.errors import OutputError

PathLike = str | os.PathLike[str]


def cannot_write(path: object, error: OSError) -> OutputError:
    reason = os.strerror(error.errno) if error.errno else str(error)
    return OutputError(f"cannot write {path}: {reason}")


def resolve(path: PathLike) -> Path:
    """Where `path` leads, so that writing through a symbolic link keeps the link."""
    return Path(os.path.realpath(os.path.expanduser(path)))


def temporary_sibling(path: Path) -> Path:
    # Hidden and without a table's suffix, so that a leftover is never read as a part.
    return path.parent / f".{path.name[:40]}.{secrets.token_hex(6)}.partial"


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """An unused name beside `path`. The file or folder made there replaces `path` on success."""
    final = resolve(path)
    if os.path.exists(final) and not (final.is_file() or final.is_dir()):
        raise OutputError(f"{path} is a device or a pipe: name an ordinary file")
    temporary = temporary_sibling(final)
    try:
        yield temporary
        for file in temporary.iterdir() if temporary.is_dir() else [temporary]:
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        if final.exists():
            shutil.copymode(final, temporary)
        temporary.replace(final)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
        with suppress(OSError):
            temporary.unlink()
