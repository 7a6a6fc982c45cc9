"""Public descriptions of how tables hang together, and of which rows a curator counts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import pyarrow as pa

from hushtable.io.reading import Table


@dataclass(frozen=True, eq=False)
class Branch:
    """One table in a tree whose root has one row for each person. Parents come first."""

    table: Table | None  # None: the people who own the rows of the next table
    parent: int | None = None
    foreign_key: int = 0  # its column that names its parent row
    parent_key: int = 0  # the parent's column that it refers to
    name: str = ""
    lookups: Mapping[int, pa.Array] = field(default_factory=dict)  # a column's only valid keys
    keeps_keyless: bool = False  # a row with no key is a person, where otherwise it is dropped


class Reference(NamedTuple):
    """A column of a branch, or something worked out for each of its rows."""

    branch: int
    column: int  # for "children", the child branch
    # "children" counts a row's children. "varies" says whether the person's rows differ in the
    # column, and is missing for a person with one row.
    kind: Literal["column", "children", "varies"] = "column"


@dataclass(frozen=True)
class View:
    """The rows of one branch, with columns from it and from its ancestors."""

    branch: int
    columns: tuple[Reference, ...]
    caps: tuple[int, ...] = ()  # rows kept for each parent, from the root's child down to `branch`

    @property
    def rows_per_person(self) -> int:
        return math.prod(self.caps)
