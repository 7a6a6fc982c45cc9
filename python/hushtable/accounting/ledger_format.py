"""The tables of a ledger file, and the checksum over them.

Damage raises `ValueError`, `TypeError` or one of SQLite's errors.
"""

import hashlib
import json
import sqlite3
from dataclasses import astuple
from datetime import datetime
from typing import Any, NamedTuple

from hushtable.accounting.cap import Cap, Entry
from hushtable.accounting.cost import Cost

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"HUSH")
_TABLES = (
    """CREATE TABLE cap (
        epsilon REAL NOT NULL, delta REAL NOT NULL,
        threshold_delta REAL NOT NULL, renyi_order REAL NOT NULL)""",
    """CREATE TABLE entries (
        id INTEGER PRIMARY KEY, time TEXT NOT NULL, label TEXT NOT NULL,
        epsilon REAL, rho REAL NOT NULL, threshold_delta REAL NOT NULL,
        request_epsilon REAL, request_delta REAL, partition_name TEXT, group_name TEXT)""",
)

Row = tuple[Any, ...]


class Contents(NamedTuple):
    cap: Cap
    entries: dict[int, Entry]


def pragma(database: sqlite3.Connection, name: str) -> Any:
    return database.execute(f"PRAGMA {name}").fetchone()[0]


def is_blank(database: sqlite3.Connection) -> bool:
    return not (pragma(database, "schema_version") or pragma(database, "application_id"))


def create(database: sqlite3.Connection, cap: Cap) -> None:
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    for table in _TABLES:
        database.execute(table)
    database.execute("INSERT INTO cap VALUES (?,?,?,?)", astuple(cap))
    _seal(database)


def read(database: sqlite3.Connection) -> Contents:
    """The contents of a ledger of any format up to this one."""
    rows = _rows(database)
    # The table is looked for, so that a damaged format number cannot turn the check off.
    has_checksum = database.execute("PRAGMA table_info(checksum)").fetchall()
    stored = database.execute("SELECT * FROM checksum").fetchall() if has_checksum else None
    version = pragma(database, "user_version")
    if (version, stored) not in ((1, None), (FORMAT, [(_checksum(rows),)])):
        raise ValueError("the checksum or the format number is wrong")
    # A page can read well and yet be laid out so that the next write destroys a row.
    if pragma(database, "integrity_check") != "ok":
        raise ValueError("a page is malformed")
    cap, *entries = rows
    return Contents(Cap(*cap), {row[0]: _entry(row) for row in entries})


def write(database: sqlite3.Connection, place: int, entry: Entry) -> None:
    """Store an entry in a ledger that this transaction has read, and bring it to this format."""
    database.execute("REPLACE INTO entries VALUES (?,?,?,?,?,?,?,?,?,?)", (place, *_row(entry)))
    _seal(database)


def _seal(database: sqlite3.Connection) -> None:
    database.execute(f"PRAGMA user_version = {FORMAT}")
    database.execute("CREATE TABLE IF NOT EXISTS checksum (sha256 TEXT NOT NULL)")
    database.execute("DELETE FROM checksum")
    database.execute("INSERT INTO checksum VALUES (?)", (_checksum(_rows(database)),))


def _rows(database: sqlite3.Connection) -> list[Row]:
    (cap,) = database.execute("SELECT * FROM cap")
    return [cap, *database.execute("SELECT * FROM entries ORDER BY id")]


def _checksum(rows: list[Row]) -> str:
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()


def _row(entry: Entry) -> tuple[str | float | None, ...]:
    cost, absent = entry.cost, (None, None)
    return (
        *(entry.time.isoformat(), entry.label, cost.epsilon, cost.rho, cost.threshold_delta),
        *(cost.request or absent),
        *(entry.group or absent),
    )


def _entry(row: Row) -> Entry:
    _, time, label, epsilon, rho, threshold_delta, *request, partition, name = row
    cost = Cost(
        epsilon=epsilon,
        rho=rho,
        threshold_delta=threshold_delta,
        request=None if request[0] is None else (request[0], request[1]),
    )
    group = None if partition is None else (partition, name)
    return Entry(label, cost, datetime.fromisoformat(time), group)
