"""Foreign keys, and the tree of private tables that they must form."""

import graphlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hushtable.errors import SchemaError
from hushtable.model.checks import MAX_CHILDREN
from hushtable.options import check_whole, position
from hushtable.reading import Table


@dataclass(frozen=True)
class Link:
    """`child` refers to `parent`, both as "table.column". At most `max_rows` children of each
    parent row are used; the number is chosen privately if left out."""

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
    foreign_key: int
    parent: str
    parent_key: int


def locate(reference: object, tables: Mapping[str, Table], user: str) -> tuple[str, int]:
    """The table and column that "table.column" names."""
    for name in sorted(tables, key=len, reverse=True):
        if str(reference).startswith(f"{name}."):
            return name, position(
                str(reference)[len(name) + 1 :], tables[name].names, user, SchemaError
            )
    raise SchemaError(
        f"{user} must name a table and a column, as 'table.column'; the tables are {', '.join(tables)}"
    )


def arrange(
    tables: Mapping[str, Table], links: Sequence[Link], root: str, public: Collection[str]
) -> tuple[dict[str, Edge | None], list[Edge]]:
    """Each private table with its link toward the person, parents first, and the links to public tables."""
    if not all(isinstance(link, Link) for link in links):
        raise SchemaError("links must be a list such as [ht.Link('orders.user_id', 'users.id')]")
    edges = [
        Edge(link, *locate(link.child, tables, str(link)), *locate(link.parent, tables, str(link)))
        for link in links
    ]
    lookups = [edge for edge in edges if edge.parent in public and edge.child not in public]
    upward: dict[str, Edge] = {}
    for edge in edges:
        if edge.parent in public:
            continue
        if edge.child in public:
            raise SchemaError(f"{edge.link} would publish the keys of a private table")
        if edge.child == root:
            raise SchemaError(
                f"{edge.link} makes a person depend on a private row, a cycle or a row shared between people: drop it, or declare {edge.parent} public"
            )
        if upward.setdefault(edge.child, edge) != edge:
            raise SchemaError(
                f"{edge.link} gives rows a second owner beside {upward[edge.child].link}: drop one, or declare a parent public"
            )
    try:
        order = list(
            graphlib.TopologicalSorter(
                {name: [e.parent] for name, e in upward.items()}
            ).static_order()
        )
    except graphlib.CycleError as error:
        raise SchemaError(f"{upward[error.args[1][0]].link} is part of a cycle: drop it") from None
    for name in tables:
        if name not in (root, *upward, *public):
            raise SchemaError(
                f"table {name!r} has no link toward {root!r}: link it, or declare it public"
            )
    first_keys: dict[str, Edge] = {}
    for edge in upward.values():
        if first_keys.setdefault(edge.parent, edge).parent_key != edge.parent_key:
            raise SchemaError(
                f"{edge.link} and {first_keys[edge.parent].link} must refer to the same key"
            )
    if clash := [
        edge
        for edge in lookups
        if any(
            (edge.child, edge.foreign_key) in ((e.child, e.foreign_key), (e.parent, e.parent_key))
            for e in upward.values()
        )
    ]:
        raise SchemaError(f"{clash[0].link} uses a column that is also a private key")
    return {root: None} | {name: upward[name] for name in order if name != root}, lookups
