"""Files and folders that take their final name only when they are complete."""

import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hushtable.accounting.ledger import is_ledger
from hushtable.base.paths import PathLike, resolve
from hushtable.errors import OutputError


def cannot_write(path: object, error: OSError) -> OutputError:
    reason = os.strerror(error.errno) if error.errno else str(error)
    return OutputError(f"cannot write {path}: {reason}")


def temporary_sibling(path: Path) -> Path:
    # Hidden and without a table's suffix, so that a leftover is never read as a part.
    return path.parent / f".{path.name[:40]}.{secrets.token_hex(6)}.partial"


def protect_ledger(path: PathLike) -> None:
    if is_ledger(resolve(path)):
        raise OutputError(f"{path} is a ledger, whose record would be lost: choose another name")


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A hidden place to write. The file or folder made there replaces `path` on success."""
    final = resolve(path)
    if os.path.exists(final) and not (final.is_file() or final.is_dir()):
        raise OutputError(f"{path} is a device or a pipe: name an ordinary file")
    temporary = hidden = temporary_sibling(final)
    try:
        # Closed to others from the start, since whoever has opened a file keeps their access.
        if final.is_file():
            hidden.touch(0o600, exist_ok=False)
        elif final.is_dir():
            # On Windows this mode sets an access list, which the output would take with it.
            hidden.mkdir(0o700 if os.name == "posix" else 0o777)
            temporary = hidden / "new"
        yield temporary
        for file in temporary.iterdir() if temporary.is_dir() else [temporary]:
            with file.open("r+b") as written:
                os.fsync(written.fileno())
        protect_ledger(path)
        if final.exists():
            _copy_access(final, temporary)
        if final.is_dir() and temporary.is_dir():
            final.rmdir()  # Windows renames nothing onto a folder, even an empty one
        temporary.replace(final)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        shutil.rmtree(hidden, ignore_errors=True)
        with suppress(OSError):
            hidden.unlink()


def _copy_access(old: Path, new: Path) -> None:
    status = old.stat()
    mode = stat.S_IMODE(status.st_mode)
    if sys.platform != "win32" and new.stat().st_gid != status.st_gid:
        try:
            os.chown(new, -1, status.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # these rights were given to another group
    new.chmod(mode)
