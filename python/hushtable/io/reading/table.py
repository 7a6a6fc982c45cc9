"""What every source becomes: column names, storage types and re-readable partitions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from hushtable.base.cluster import is_delayed
from hushtable.errors import Error, InputError, LimitError, OptionError
from hushtable.io.reading.faults import FAULTS, are_kept
from hushtable.io.reading.options import ReadOptions
from hushtable.io.sources import shown
from hushtable.io.storage import Storage

if TYPE_CHECKING:
    from hushtable.io.reading.header import Header

MAX_COLUMNS = 16_384
BATCH_ROWS = 1 << 20
BATCH_BYTES = 128 << 20

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Partition(ABC):
    """Some of a table's rows. It can be pickled, and read any number of times by any thread."""

    names: tuple[str, ...]

    def batches(
        self, columns: Sequence[str] | None = None, with_faults: bool = False
    ) -> Iterator[pa.Table]:
        """The rows, a bounded number at a time, with `columns` in the order given.

        `with_faults` keeps the lines of a text file or a sheet that are no records, and adds a
        last column that says which they are.
        """
        wanted = list(self.names if columns is None else columns)
        if unknown := set(wanted).difference(self.names):
            raise OptionError(f"the table has no column {min(unknown)!r}")
        # Rows can only be counted if at least one column is read.
        tables = self.read(list(dict.fromkeys(wanted)) or [self.names[0]])
        try:
            while (table := privately(lambda: next(tables, None), self.explain)) is not None:
                kept = wanted
                if FAULTS in table.column_names and with_faults:
                    kept = [*wanted, FAULTS]
                elif FAULTS in table.column_names:
                    table = table.filter(are_kept(table[FAULTS]))
                step = min(BATCH_ROWS, BATCH_BYTES * len(table) // max(table.nbytes, 1) + 1)
                for start in range(0, len(table), step):
                    yield table.slice(start, step).select(kept)
        finally:
            tables.close()

    def positions(self, columns: list[str]) -> dict[str, int]:
        position_of = {name: position for position, name in enumerate(self.names)}
        return {name: position_of[name] for name in columns}

    @abstractmethod
    def read(self, columns: list[str]) -> Generator[pa.Table]:
        """Tables that hold at least `columns`."""

    @abstractmethod
    def explain(self, error: Exception) -> str:
        """A message that stands in for a library's error, and quotes nothing from it."""


@dataclass(frozen=True, eq=False)
class Table:
    labels: tuple[str | int, ...]
    storages: tuple[Storage, ...]
    partitions: Sequence[Partition]  # for a Dask frame, Delayed objects that give one each
    header: "Header | None" = None  # of a text file or a sheet
    options: ReadOptions = field(default_factory=ReadOptions)
    sources: tuple[Path, ...] = ()  # the files, folders and globs, as they were given

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, self.labels))

    def batches(
        self, columns: Sequence[str] | None = None, with_faults: bool = False
    ) -> Iterator[pa.Table]:
        """All partitions in turn, for rows that need no protection."""
        partition: Any
        for partition in self.partitions:
            own = partition.compute() if is_delayed(partition) else partition
            yield from own.batches(self.names if columns is None else columns, with_faults)


def privately(action: Callable[[], T], explain: Callable[[Exception], str]) -> T:
    """Run `action`, replacing a library's error, which may quote a cell, by `explain`'s."""
    try:
        return action()
    except (Error, MemoryError):
        raise
    except Exception as error:
        message = explain(error)
    # Raised out here so that the original is not even kept as `__context__`.
    raise InputError(message)


def explain_file(path: Path, error: Exception, expected: str) -> str:
    if isinstance(error, PermissionError):
        return f"{shown(path)} cannot be read: permission denied"
    if isinstance(error, FileNotFoundError):
        return f"{shown(path)} does not exist on the machine that reads it: check the path"
    return f"{shown(path)} is damaged, cut short or not {expected}: copy or export it again"


def check_names(names: Sequence[str], source: object) -> None:
    if not names:
        raise InputError(f"{source} has no columns")
    if len(names) > MAX_COLUMNS:
        raise LimitError(f"{source} has more than {MAX_COLUMNS:,} columns: keep those you need")
    positions: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        if (first := positions.setdefault(name, position)) != position:
            raise InputError(
                f"columns {first} and {position} of {source} have the same name: rename one"
            )


def batch_rows(bytes_per_row: float) -> int:
    return max(1, min(BATCH_ROWS, int(BATCH_BYTES / max(bytes_per_row, 1))))
