"""Foreign keys, and the tree of private tables that they must form."""

import graphlib
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import msgspec

from hushtable.base.options import check_whole, position
from hushtable.errors import SchemaError
from hushtable.features.quantities import MAX_CHILDREN
from hushtable.io.reading import Table


class Link(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A foreign key between two of the tables given to `fit_tables`.

    Args:
        child: The column that refers to another table, as "table.column".
        parent: The key that it refers to, as "table.column".
        max_rows: How many children of each parent row are used. Chosen privately if left out.

    Example:
        >>> print(ht.Link("orders.buyer", "people.id", max_rows=10))
        the link orders.buyer -> people.id
    """

    child: str
    parent: str
    max_rows: int | None = None

    def __post_init__(self) -> None:
        check_whole("max_rows", self.max_rows, 1, MAX_CHILDREN)

    def __str__(self) -> str:
        return f"the link {self.child} -> {self.parent}"


class Edge(NamedTuple):
    link: Link
    child: str
    foreign_key: str
    parent: str
    parent_key: str


def _table_of(reference: object, tables: Collection[str]) -> str | None:
    names = sorted(tables, key=len, reverse=True)
    return next((name for name in names if str(reference).startswith(f"{name}.")), None)


def locate(reference: object, tables: Mapping[str, Table], user: str) -> tuple[str, str]:
    """The table and column that "table.column" names."""
    if (name := _table_of(reference, tables)) is None:
        raise SchemaError(
            f"{user} must name a table and a column, as 'table.column'; "
            f"the tables are {', '.join(tables)}"
        )
    column = str(reference)[len(name) + 1 :]
    position(column, tables[name].names, user, SchemaError)
    return name, column


def linked_columns(links: Sequence[Link], table: str, tables: Collection[str]) -> list[str]:
    """The columns of one table that the links name."""
    if not (isinstance(links, list | tuple) and all(isinstance(link, Link) for link in links)):
        raise SchemaError("links must be a list such as [ht.Link('orders.user_id', 'users.id')]")
    ends = (str(end) for link in links for end in (link.child, link.parent))
    return [end[len(table) + 1 :] for end in ends if _table_of(end, tables) == table]


def arrange(
    tables: Mapping[str, Table], links: Sequence[Link], root: str, public: Collection[str]
) -> tuple[dict[str, Edge | None], list[Edge]]:
    """Each private table with its link toward the person, parents first; and the links from
    private tables to public ones."""
    edges = [
        Edge(link, *locate(link.child, tables, str(link)), *locate(link.parent, tables, str(link)))
        for link in dict.fromkeys(links)
    ]
    upward = _owners([edge for edge in edges if edge.parent not in public], root, public)
    try:
        graph = {name: [edge.parent] for name, edge in upward.items()}
        order = list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        raise SchemaError(f"{upward[error.args[1][0]].link} is part of a cycle: drop it") from None
    for name in tables:
        if name not in (root, *upward, *public):
            raise SchemaError(
                f"table {name!r} has no link toward {root!r}: link it, or declare it public"
            )
    lookups = [edge for edge in edges if edge.parent in public and edge.child not in public]
    _check_keys(list(upward.values()), lookups)
    return {root: None} | {name: upward[name] for name in order if name != root}, lookups


def _owners(edges: list[Edge], root: str, public: Collection[str]) -> dict[str, Edge]:
    """Each table's one link to a private table. A cap can bound only a row that has one owner."""
    upward: dict[str, Edge] = {}
    for edge in edges:
        if edge.child in public:
            raise SchemaError(f"{edge.link} would publish the keys of a private table")
        if edge.child == root:
            raise SchemaError(
                f"{edge.link} makes a person depend on a private row, which is a cycle or a row "
                "shared between people: drop it, or link to a public table"
            )
        if upward.setdefault(edge.child, edge) != edge:
            raise SchemaError(
                f"{edge.link} gives rows a second owner beside {upward[edge.child].link}: "
                "drop one, or declare a parent public"
            )
    return upward


def _check_keys(private: list[Edge], lookups: list[Edge]) -> None:
    firsts: dict[str, Edge] = {}
    for edge in private:
        first = firsts.setdefault(edge.parent, edge)
        if first.parent_key != edge.parent_key:
            raise SchemaError(f"{edge.link} and {first.link} must refer to the same key")
    users = {(edge.parent, edge.parent_key): edge for edge in private}
    users |= {(edge.child, edge.foreign_key): edge for edge in private}
    for edge in lookups:
        if (other := users.setdefault((edge.child, edge.foreign_key), edge)) != edge:
            raise SchemaError(f"{edge.link} uses the same column as {other.link}: drop one")
        if edge.link.max_rows is not None:
            raise SchemaError(f"{edge.link} refers to a public table, so it takes no max_rows")
