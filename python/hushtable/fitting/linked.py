"""`fit_tables`: a person table, its descendants and public lookup tables, under one budget."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.accounting import Accountant
from hushtable.accounting.cost import DEFAULT_DELTA
from hushtable.curator import Branch, open_curator
from hushtable.encoding.cells import Cells, keys_of
from hushtable.errors import OptionError, SchemaError
from hushtable.fitting.links import Edge, Link, arrange, locate
from hushtable.fitting.parts import Fitter
from hushtable.fitting.plan import checked_cost, conventions, plan_table
from hushtable.methods import Method, resolve
from hushtable.model.database import Database
from hushtable.model.file import plain_type
from hushtable.model.release import Layout, Slot
from hushtable.reading import ReadOptions, Table, open_table
from hushtable.schema import Categorical, Schema, SchemaLike


def fit_tables(
    tables: Mapping[str, Any],
    epsilon: float,
    delta: float = DEFAULT_DELTA,
    *,
    person_table: str,
    links: Sequence[Link] = (),
    public: Iterable[str] = (),
    schemas: Mapping[str, SchemaLike] | None = None,
    method: str | Method = "auto",
    target: str | None = None,
    accountant: Accountant | None = None,
    client: Any = None,
    insecure_seed: int | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    read_options: Mapping[str, Mapping[str, Any]] | None = None,
) -> Database:
    """Fit linked tables, protecting each row of `person_table` with all the rows that descend from it.

    `public` tables are copied as they are. `schemas` and `read_options` (encoding, delimiter,
    header_row, sheet) are by table, and `target` is "table.column".
    """
    cost, method, spelling = (
        checked_cost(epsilon, delta, accountant),
        resolve(method),
        conventions(decimal, day_first),
    )
    public, schemas, read_options = (
        [public] if isinstance(public, str) else list(public),
        schemas or {},
        read_options or {},
    )
    if not isinstance(tables, Mapping) or not all(
        isinstance(name, str) and name for name in tables
    ):
        raise OptionError("tables must map names to frames or paths")
    if unknown := [
        name for name in (person_table, *public, *schemas, *read_options) if name not in tables
    ]:
        raise OptionError(f"there is no table {unknown[0]!r}; the tables are {', '.join(tables)}")
    if person_table in public or list(method.mentions()):
        raise OptionError(
            "the person table cannot be public, and the method's settings cannot name columns"
        )
    sources = {
        name: open_table(table, _read_options(read_options.get(name, {})))
        for name, table in tables.items()
    }
    tree, lookup_edges = arrange(sources, links, person_table, public)
    lookups = {name: (sources[name].storages, _read_public(sources[name])) for name in public}
    target_table, target_column = ("", 0) if target is None else locate(target, sources, "target")

    order, branches, plans = list(tree), [], []
    for name, edge in tree.items():
        source, schema = sources[name], Schema.of(schemas.get(name))
        valid = {
            e.foreign_key: _public_keys(e, lookups[e.parent][1])
            for e in lookup_edges
            if e.child == name
        }
        labelled = {
            source.names[column]: _as_labels(keys, source, column) for column, keys in valid.items()
        }
        keys = [e.parent_key for e in tree.values() if e and e.parent == name] + (
            [edge.foreign_key] if edge else []
        )
        own_target = source.names[target_column] if name == target_table else None
        plan = plan_table(
            source,
            Schema({**schema, **labelled}, schema.rules),
            method,
            own_target,
            keys,
            spelling,
            not delta,
        )
        parent = order.index(edge.parent) if edge else None
        plans.append(
            replace(
                plan,
                name=name,
                parent=parent,
                cap=edge.link.max_rows if edge else None,
                needs=set(),
            )
        )
        branches.append(
            Branch(
                source,
                parent,
                edge.foreign_key if edge else None,
                edge.parent_key if edge else None,
                name,
                valid,
            )
        )

    label = type(method).__name__.lower()
    with open_curator(
        branches,
        cost,
        label=f"fit tables ({label})",
        accountant=accountant,
        client=client,
        insecure_seed=insecure_seed,
    ) as curator:
        fitter = Fitter(curator, epsilon, delta, insecure_seed)
        fitter.fit_tree(plans)
    layouts: list[Layout] = []
    for index, (name, edge) in enumerate(tree.items()):
        slots: list[Slot] = list(
            fitter.slots(sources[name], plans[index].drafts, [index] * len(sources[name].names))
        )
        if edge is not None:
            key = layouts[order.index(edge.parent)].slots[edge.parent_key]
            slots[edge.foreign_key] = msgspec.structs.replace(
                slots[edge.foreign_key], part=key.part, source=key.source
            )
        layouts.append(Layout(name, index, tuple(slots)))
    paths = [path for source in sources.values() for path in source.paths]
    return Database(replace(fitter.release(layouts, label), lookups=lookups), paths)


def _read_options(options: Mapping[str, Any]) -> ReadOptions:
    try:
        return ReadOptions(**options)
    except TypeError:
        raise OptionError(
            "a table's read options are encoding, delimiter, header_row and sheet"
        ) from None


def _read_public(table: Table) -> pa.Table:
    shape = pa.schema(zip(table.names, map(plain_type, table.storages), strict=True))
    batches = [batch.cast(shape) for partition in table.partitions for batch in partition.batches()]
    return pa.concat_tables(batches or [shape.empty_table()]).combine_chunks()


def _public_keys(edge: Edge, table: pa.Table) -> pa.Array:
    keys = (
        pc.unique(keys_of(Cells(table.column(edge.parent_key).combine_chunks()))).drop_null().sort()
    )
    if not len(keys):
        raise SchemaError(f"{edge.link} refers to a table with no keys")
    return keys


def _as_labels(keys: pa.Array, source: Table, column: int) -> Categorical:
    """A public table's keys as the labels of the column that refers to them."""
    texts = keys.to_pylist()
    is_whole = source.storages[column].kind in ("integer", "real") and all(
        key.removeprefix("-").isdecimal() for key in texts
    )
    return Categorical(sorted(map(int, texts)) if is_whole else texts, other=False)
