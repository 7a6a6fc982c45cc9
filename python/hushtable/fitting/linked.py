"""`fit_tables`: a person table, its descendants and public lookup tables, under one budget."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.accounting import Accountant
from hushtable.accounting.cost import DEFAULT_DELTA
from hushtable.columns.types import MAX_LABELS
from hushtable.errors import OptionError, SchemaError
from hushtable.features.cells import Cells, keys_of
from hushtable.fitting.links import Edge, Link, arrange, linked_columns, locate
from hushtable.fitting.parts import Fitter
from hushtable.fitting.plan import (
    Plan,
    check_caps,
    checked_cost,
    conventions,
    declared_labels,
    plan_table,
)
from hushtable.fitting.screening import Screened, check_released_names, may_refuse
from hushtable.io.reading import Hints, ReadOptions, Table, open_exactly, open_table
from hushtable.io.storage import STORED_NUMBER
from hushtable.methods import Method, resolve
from hushtable.model.database import Database
from hushtable.privacy import Branch, Gate, Reference, View
from hushtable.release.file import plain_type
from hushtable.release.release import Layout, OutputColumn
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
    """Fit linked tables, protecting each row of `person_table` with all that descends from it.

    `public` tables are copied as they are. `schemas` and `read_options` (encoding, delimiter,
    header_row, sheet) are by table, and `target` is "table.column".
    """
    cost = checked_cost(epsilon, delta, accountant)
    method, spelling = resolve(method), conventions(decimal, day_first)
    public = [public] if isinstance(public, str) else list(public)
    schemas, read_options = schemas or {}, read_options or {}
    _check_names(tables, person_table, public, schemas, read_options)
    if list(method.mentions()):
        raise OptionError("with linked tables, the method's settings cannot name columns")
    label = type(method).__name__.lower()
    gate = Gate(cost, f"fit tables ({label})", accountant, client, insecure_seed)
    declared = {name: Schema.of(schemas.get(name)) for name in tables}
    sources = {}
    for name, table in tables.items():
        options, schema = _read_options(read_options.get(name, {})), declared[name]
        named = [*schema, *linked_columns(links, name, tables)]
        hints = Hints(gate.judge, named, declared_labels(schema))
        sources[name] = (
            open_exactly(table, options) if name in public else open_table(table, options, hints)
        )
    tree, lookup_edges = arrange(sources, links, person_table, public)
    lookups = {name: (sources[name].storages, _read_public(sources[name])) for name in public}
    target_table, target_column = ("", 0) if target is None else locate(target, sources, "target")
    if target_table in public:
        raise OptionError(f"target must be in a private table, and {target_table!r} is public")

    branches, plans = [], []
    for name, edge in tree.items():
        source, schema = sources[name], declared[name]
        if schema.constant:
            raise SchemaError(f"the schema of {name!r} cannot have constant=: that is for person=")
        columns, valid = dict(schema), {}
        for lookup in (lookup for lookup in lookup_edges if lookup.child == name):
            valid[lookup.foreign_key] = _public_keys(lookup, lookups[lookup.parent][1])
            columns[source.names[lookup.foreign_key]] = _as_labels(
                valid[lookup.foreign_key], lookup, sources
            )
        keys = [child.parent_key for child in tree.values() if child and child.parent == name]
        keys += [edge.foreign_key] if edge else []
        own_target = source.names[target_column] if name == target_table else None
        schema = Schema(columns, schema.rules)
        plan = plan_table(source, schema, method, own_target, keys, spelling, not delta)
        parent = list(tree).index(edge.parent) if edge else None
        cap = edge.link.max_rows if edge else None
        joint = (edge.foreign_key, edge.parent_key) if edge else (0, 0)
        plans.append(replace(plan, name=name, parent=parent, cap=cap, needs=set()))
        branches.append(Branch(source, parent, *joint, name, valid))
        check_caps(math.prod(own.cap or 1 for own in _lineage(plans, len(plans) - 1)), epsilon)

    is_refusable = any(may_refuse(sources[plan.name], plan.drafts) for plan in plans)
    with gate.open(branches, is_refusable) as curator:
        fitter = Fitter(curator, epsilon, delta, insecure_seed)
        screened = []
        for index, plan in enumerate(plans):
            references = tuple(Reference(index, draft.index) for draft in plan.drafts)
            view = View(index, references, (1,) * (len(_lineage(plans, index)) - 1))
            screened.append(
                Screened(sources[plan.name], plan.name, plan.drafts, curator.view(view))
            )
        fitter.screen(screened, may_drop_rows=bool(links))
        for plan, own in zip(plans, screened, strict=True):
            plan.total = own.total
        fitter.fit_tree(plans)
    for own in screened:
        check_released_names(own)
    release = fitter.release(_layouts(fitter, plans, branches), label)
    inputs = [path for source in sources.values() for path in source.sources]
    return Database(replace(release, lookups=lookups), inputs)


def _lineage(plans: Sequence[Plan], index: int) -> list[Plan]:
    """A table's plan, and those of its ancestors."""
    parent = plans[index].parent
    return [plans[index], *([] if parent is None else _lineage(plans, parent))]


def _check_names(tables: Any, root: str, public: list[str], *by_table: Any) -> None:
    if not (isinstance(tables, Mapping) and all(isinstance(n, str) and n for n in tables)):
        raise OptionError("tables must map names to frames or paths")
    if not all(isinstance(options, Mapping) for options in by_table):
        raise OptionError("schemas and read_options must be dicts with a key for each table")
    for name in (root, *public, *(name for options in by_table for name in options)):
        if name not in list(tables):
            raise OptionError(f"there is no table {name!r}; the tables are {', '.join(tables)}")
    if root in public:
        raise OptionError(f"the person table {root!r} cannot be public")


def _layouts(fitter: Fitter, plans: list[Plan], branches: list[Branch]) -> list[Layout]:
    """Each table's columns, with a foreign key drawn from the same source as the key it names."""
    tables: list[dict[str, OutputColumn]] = []
    for index, (plan, branch) in enumerate(zip(plans, branches, strict=True)):
        assert branch.table is not None
        slots = fitter.slots(branch.table, plan.drafts, [index] * len(plan.drafts))
        if branch.parent is not None:
            key = tables[branch.parent][plans[branch.parent].drafts[branch.parent_key].name]
            name = plan.drafts[branch.foreign_key].name
            slots[name] = msgspec.structs.replace(slots[name], part=key.part, source=key.source)
        tables.append(slots)
    return [Layout(plans[i].name, i, tuple(slots.values())) for i, slots in enumerate(tables)]


def _read_options(options: Mapping[str, Any]) -> ReadOptions:
    try:
        return ReadOptions(**options)
    except TypeError:
        raise OptionError(
            "a table's read options are encoding, delimiter, header_row and sheet"
        ) from None


def _read_public(table: Table) -> pa.Table:
    shape = pa.schema(zip(table.names, map(plain_type, table.storages), strict=True))
    batches = [batch.cast(shape) for batch in table.batches()]
    stored = pa.concat_tables(batches or [shape.empty_table()]).combine_chunks()
    columns = [
        pc.utf8_ltrim(column, STORED_NUMBER) if storage.kind == "untyped" else column
        for column, storage in zip(stored.columns, table.storages, strict=True)
    ]
    return pa.table(columns, stored.column_names)


def _public_keys(edge: Edge, table: pa.Table) -> pa.Array:
    cells = Cells(table.column(edge.parent_key).combine_chunks())
    # A public table can have a real key that looks like a missing one, such as the country NA.
    keys = pc.unique(pc.coalesce(keys_of(cells), cells.text)).sort()
    keys = keys.filter(pc.not_equal(keys, ""))
    if not 0 < len(keys) <= MAX_LABELS:
        raise SchemaError(f"{edge.link} must refer to a table with 1 to {MAX_LABELS:,} keys")
    return keys


def _as_labels(keys: pa.Array, edge: Edge, sources: Mapping[str, Table]) -> Categorical:
    """A public table's keys as the labels of the column that refers to them."""
    texts, kind = keys.to_pylist(), sources[edge.child].storages[edge.foreign_key].kind
    if kind == "untyped":
        kind = sources[edge.parent].storages[edge.parent_key].kind
    is_whole = kind in ("integer", "real") and all(
        re.fullmatch(r"-?[0-9]{1,19}", key) and abs(int(key)) < 2**63 for key in texts
    )
    return Categorical(sorted(set(map(int, texts))) if is_whole else texts, other=False)
