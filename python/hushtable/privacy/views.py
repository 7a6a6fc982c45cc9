"""Public descriptions of how tables hang together, and of which rows a curator counts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import pyarrow as pa

from hushtable.features.bucketizers import Listed
from hushtable.features.quantities import Quantity
from hushtable.io.reading import Table
from hushtable.io.storage import Storage


@dataclass(frozen=True, eq=False)
class PrivateTable:
    """One table in a tree whose root has one row for each person. Parents come first."""

    table: Table | None  # None: the people who own the rows of the next table
    name: str = ""
    parent: int | None = None
    foreign_key: str = ""  # its column that names its parent row
    parent_key: str = ""  # the parent's column that it refers to
    lookups: Mapping[str, pa.Array] = field(default_factory=dict)  # a column's only valid keys
    keeps_keyless: bool = False  # a row with no key is a person, where otherwise it is dropped

    @classmethod
    def by_person(cls, table: Table, key: str, keeps_keyless: bool = False) -> list["PrivateTable"]:
        """One table with a person's key, as a tree: the people, and their rows."""
        return [cls(None), cls(table, "", 0, key, key, keeps_keyless=keeps_keyless)]

    @property
    def names(self) -> tuple[str, ...]:
        return self.table.names if self.table else ()

    @property
    def storages(self) -> tuple[Storage, ...]:
        return self.table.storages if self.table else ()

    def without_rows(self) -> "PrivateTable":
        """What workers need to know of it."""
        return replace(self, table=self.table and replace(self.table, partitions=(), header=None))


@dataclass(frozen=True)
class Sample:
    """About this share of the rows, chosen by a hash of each one's own values."""

    share: float
    by: tuple[int, ...]  # the places of the features that are hashed
    salt: int


@dataclass(frozen=True)
class View:
    """Some quantities of one table's rows, with a bounded number of rows for each person."""

    table: int
    quantities: tuple[Quantity, ...]
    caps: tuple[int, ...] = ()  # rows kept for each parent, from the root's child down to `table`
    # One of the quantities, and its values that make a group each. Other rows are left out.
    groups: tuple[Quantity, Listed] | None = None

    @property
    def group_count(self) -> int:
        return len(self.groups[1].texts) if self.groups else 1

    @property
    def rows_per_person(self) -> int:
        return math.prod(self.caps)
