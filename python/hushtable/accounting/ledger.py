"""Where an accountant keeps its entries: in memory, or in a SQLite file that processes share."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from urllib.parse import quote

from hushtable.accounting import ledger_format
from hushtable.accounting.cap import Cap, Entry
from hushtable.accounting.ledger_format import APPLICATION_ID, FORMAT, Contents, pragma
from hushtable.base.paths import PathLike, resolve
from hushtable.errors import LedgerError

_LOCK_WAIT_SECONDS = 60

# Sees the other entries, while no one else can add any, and raises to refuse the new one.
Check = Callable[[list[Entry]], None]


class MemoryLedger:
    """Entries that last as long as the process."""

    def __init__(self, cap: Cap) -> None:
        self.cap = cap
        self._entries: list[Entry] = []
        self._lock = threading.Lock()
        self._process = os.getpid()

    def entries(self) -> list[Entry]:
        return list(self._entries)

    def record(self, entry: Entry, check: Check, replacing: int | None = None) -> int:
        """Add an entry, or put it in the place that an earlier call returned."""
        if os.getpid() != self._process:
            raise _not_shareable()
        with self._lock:
            place = len(self._entries) if replacing is None else replacing
            check(self._entries[:place] + self._entries[place + 1 :])
            self._entries[place : place + 1] = [entry]
        return place

    def __getstate__(self) -> None:
        raise _not_shareable()


class FileLedger:
    """Entries on disk. No connection is held open, so threads and forks need no care."""

    def __init__(self, path: PathLike, cap: Cap | None = None) -> None:
        """Open a ledger. Given a cap, create it if need be, and insist on that cap."""
        self.path = resolve(path)
        with self._transaction("rw" if cap is None else "rwc", lock=cap is not None) as database:
            if cap is not None and ledger_format.is_blank(database):
                ledger_format.create(database, cap)
            self.cap = self._read(database).cap
        if cap is not None and (cap.epsilon, cap.delta) != (self.cap.epsilon, self.cap.delta):
            raise LedgerError(
                f"{self.path} has the cap ε={self.cap.epsilon!r}, δ={self.cap.delta!r}, which "
                "cannot change; give that cap, or use another file"
            )

    def entries(self) -> list[Entry]:
        with self._transaction("rw", lock=False) as database:
            return list(self._read_entries(database).values())

    def record(self, entry: Entry, check: Check, replacing: int | None = None) -> int:
        """Add an entry, or put it in the place that an earlier call returned."""
        with self._transaction("rw", lock=True) as database:
            entries = self._read_entries(database)
            check([other for place, other in entries.items() if place != replacing])
            place = max(entries, default=0) + 1 if replacing is None else replacing
            ledger_format.write(database, place, entry)
        return place

    @contextmanager
    def _transaction(self, mode: str, lock: bool) -> Iterator[sqlite3.Connection]:
        try:
            if mode == "rw":
                self.path.stat()  # SQLite would not say why it cannot open the file
            with _connect(self.path, f"mode={mode}") as database, database:
                # EXTRA also syncs the folder, so a commit outlives a power cut.
                database.execute("PRAGMA synchronous = EXTRA")
                # On macOS a plain sync stops at the drive's cache.
                database.execute("PRAGMA fullfsync = ON")
                database.execute("BEGIN IMMEDIATE" if lock else "BEGIN")
                yield database
        except FileNotFoundError:
            raise LedgerError(
                f"there is no ledger at {self.path}; "
                "create one with `hushtable budget PATH --epsilon E --delta D`"
            ) from None
        except (OSError, sqlite3.OperationalError) as error:
            raise LedgerError(
                f"cannot use the ledger {self.path} ({getattr(error, 'strerror', error)}); "
                "check that it is intact, and that it and its folder are readable and writable"
            ) from error
        except (sqlite3.Error, ValueError, TypeError) as error:
            raise self._unreadable() from error

    def _read(self, database: sqlite3.Connection) -> Contents:
        if pragma(database, "application_id") != APPLICATION_ID:
            raise self._unreadable()
        if (version := pragma(database, "user_version")) > FORMAT:
            raise LedgerError(
                f"{self.path} is damaged or is a ledger of format {version}; "
                "upgrade hushtable, or restore the file"
            )
        return ledger_format.read(database)

    def _read_entries(self, database: sqlite3.Connection) -> dict[int, Entry]:
        cap, entries = self._read(database)
        if cap != self.cap:
            raise LedgerError(f"{self.path} was replaced by another ledger; open it again")
        return entries

    def _unreadable(self) -> LedgerError:
        return LedgerError(
            f"{self.path} is damaged or is not a ledger; check the path, or restore the file"
        )


def is_ledger(path: Path) -> bool:
    """Whether a file is a ledger of any format, or a database too damaged to tell."""
    if not path.is_file():
        return False
    try:
        # Through SQLite, since closing the file ourselves would drop other threads' locks on it.
        with _connect(path, "mode=ro&immutable=1") as database:
            return bool(pragma(database, "application_id") == APPLICATION_ID)
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT


def _connect(path: PurePath, options: str) -> closing[sqlite3.Connection]:
    # SQLite refuses a host in a URI, where `as_uri` puts a UNC path's server. It goes in the path.
    location = quote(os.fsencode(path.as_posix().removeprefix("/")), safe="/:")
    uri = f"file:///{location}?{options}"
    return closing(sqlite3.connect(uri, timeout=_LOCK_WAIT_SECONDS, uri=True))


def _not_shareable() -> LedgerError:
    return LedgerError("a copy of an accountant would spend the budget twice; share it with path=")
