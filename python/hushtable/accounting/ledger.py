"""Where an accountant keeps its entries: in memory, or in a SQLite file that processes share."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple
from datetime import datetime
from pathlib import Path

from hushtable.accounting.cap import Cap, Entry
from hushtable.accounting.cost import Cost
from hushtable.errors import LedgerError

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"HUSH")
_LOCK_WAIT_SECONDS = 60
_TABLES = (
    """CREATE TABLE cap (
        epsilon REAL NOT NULL, delta REAL NOT NULL,
        threshold_delta REAL NOT NULL, renyi_order REAL NOT NULL)""",
    """CREATE TABLE entries (
        id INTEGER PRIMARY KEY, time TEXT NOT NULL, label TEXT NOT NULL,
        epsilon REAL, rho REAL NOT NULL, threshold_delta REAL NOT NULL,
        request_epsilon REAL, request_delta REAL, partition_name TEXT, group_name TEXT)""",
)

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

    def __init__(self, path: str | os.PathLike[str], cap: Cap | None = None) -> None:
        """Open a ledger. Given a cap, create it if need be, and insist on that cap."""
        self.path = Path(path).expanduser().resolve()
        with self._transaction("rw" if cap is None else "rwc", lock=cap is not None) as database:
            if cap is not None and _is_blank(database):
                _create(database, cap)
            self.cap = self._read_cap(database)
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
            database.execute(
                "REPLACE INTO entries VALUES (?,?,?,?,?,?,?,?,?,?)", (place, *_row(entry))
            )
        return place

    @contextmanager
    def _transaction(self, mode: str, lock: bool) -> Iterator[sqlite3.Connection]:
        if mode == "rw" and not self.path.exists():
            raise LedgerError(
                f"there is no ledger at {self.path}; "
                "create one with `hushtable budget PATH --epsilon E --delta D`"
            )
        uri = f"{self.path.as_uri()}?mode={mode}"
        try:
            with closing(sqlite3.connect(uri, _LOCK_WAIT_SECONDS, uri=True)) as database, database:
                # EXTRA also syncs the folder, so a commit outlives a power cut.
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute("BEGIN IMMEDIATE" if lock else "BEGIN")
                yield database
        except sqlite3.OperationalError as error:
            raise LedgerError(
                f"cannot use the ledger {self.path} ({error}); "
                "check that it is intact, and that it and its folder are writable"
            ) from error
        except (sqlite3.Error, ValueError, TypeError) as error:
            raise self._unreadable() from error

    def _read_cap(self, database: sqlite3.Connection) -> Cap:
        if _pragma(database, "application_id") != APPLICATION_ID:
            raise self._unreadable()
        if (version := _pragma(database, "user_version")) > FORMAT:
            raise LedgerError(f"{self.path} is a ledger of format {version}; upgrade hushtable")
        (row,) = database.execute("SELECT * FROM cap")
        return Cap(*row)

    def _read_entries(self, database: sqlite3.Connection) -> dict[int, Entry]:
        if self._read_cap(database) != self.cap:
            raise LedgerError(f"{self.path} was replaced by another ledger; open it again")
        rows = database.execute("SELECT * FROM entries ORDER BY id")
        return {row[0]: _entry(row) for row in rows}

    def _unreadable(self) -> LedgerError:
        return LedgerError(
            f"{self.path} is damaged or is not a ledger; check the path, or restore the file"
        )


def _not_shareable() -> LedgerError:
    return LedgerError("a copy of an accountant would spend the budget twice; share it with path=")


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return int(database.execute(f"PRAGMA {name}").fetchone()[0])


def _is_blank(database: sqlite3.Connection) -> bool:
    return _pragma(database, "schema_version") == 0 and _pragma(database, "application_id") == 0


def _create(database: sqlite3.Connection, cap: Cap) -> None:
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT}")
    for table in _TABLES:
        database.execute(table)
    database.execute("INSERT INTO cap VALUES (?,?,?,?)", astuple(cap))


def _row(entry: Entry) -> tuple[str | float | None, ...]:
    cost, absent = entry.cost, (None, None)
    return (
        *(entry.time.isoformat(), entry.label, cost.epsilon, cost.rho, cost.threshold_delta),
        *(cost.request or absent),
        *(entry.group or absent),
    )


def _entry(row: sqlite3.Row) -> Entry:
    _, time, label, epsilon, rho, threshold_delta, *request, partition, name = row
    cost = Cost(
        epsilon=epsilon,
        rho=rho,
        threshold_delta=threshold_delta,
        request=None if request[0] is None else (request[0], request[1]),
    )
    group = None if partition is None else (partition, name)
    return Entry(label, cost, datetime.fromisoformat(time), group)
