"""The one way to fit: open, plan, screen, fit each table, and assemble the release."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from hushtable.accounting import fit_cost
from hushtable.accounting.receipt import Receipt
from hushtable.errors import OptionError, QualityWarning, SchemaError
from hushtable.fitting.assembly import layouts_of, unit_of
from hushtable.fitting.links import Link, arrange, linked_columns, locate
from hushtable.fitting.options import FitOptions, TableOptions
from hushtable.fitting.people import has_several_rows, split_by_person
from hushtable.fitting.person_key import find_person
from hushtable.fitting.plan import Plan, lineage, plan_table
from hushtable.fitting.public import as_categorical, public_keys, read_public
from hushtable.fitting.screening import check_released_names, may_refuse, screen
from hushtable.fitting.tables import TableFitter
from hushtable.io.reading import Hints, Table, open_exactly, open_table
from hushtable.privacy import Gate, PrivateTable
from hushtable.release.release import Release
from hushtable.schema import Schema


def run_fit(
    given: Mapping[str, TableOptions],
    root: str,
    links: Sequence[Link],
    target: Any,
    options: FitOptions,
) -> tuple[Release, list[Path]]:
    """The release, and the paths that were read. A table on its own has the empty name."""
    label = f"fit tables ({options.method_name})" if root else f"fit ({options.method_name})"
    cost = fit_cost(options.epsilon, options.delta)
    gate = Gate(cost, label, options.accountant, options.client, options.insecure_seed)
    sources = {name: _open(name, given, links, target, gate) for name in given}
    public = {name: read_public(sources[name]) for name in given if given[name].is_public}
    first, place = given[root], find_person(given[root].person, sources[root].names)
    key = None if place is None else sources[root].names[place]
    guessed_key = key if first.person is None else None
    plans, tables = _plan(given, sources, public, root, links, target, key, options)
    if key is not None:
        is_guessed = guessed_key is not None
        tables = PrivateTable.by_person(sources[root], key, keeps_keyless=is_guessed)
        if is_guessed and key not in first.schema:
            # Its own type says whether the fresh keys are numbers.
            draft = plans[0].drafts[sources[root].names.index(key)]
            draft.column, draft.is_key = None, True

    with gate.open(tables, any(map(may_refuse, plans))) as curator:
        notes = screen(curator, plans, may_drop_rows=bool(links) or key != guessed_key)
        curator.charge_in_full()
        fitted = plans
        is_asked = guessed_key is None or first.max_rows or first.schema.constant
        if key is not None and (is_asked or has_several_rows(curator, plans[0], key, notes)):
            constant = [key, *first.schema.constant]
            fitted = split_by_person(curator, plans[0], constant, first.max_rows)
        rng = np.random.default_rng(options.insecure_seed)
        models, caps = TableFitter(curator, rng, notes).fit_all(fitted)
    for plan in plans:
        check_released_names(plan)

    layouts = layouts_of(fitted, models, tables)
    receipt = Receipt(
        float(options.epsilon),
        float(options.delta),
        options.insecure_seed is None,
        options.method_name,
        unit_of(layouts, caps, guessed_key),
        curator.steps,
    )
    for note in notes:
        warnings.warn(note, QualityWarning, stacklevel=3)
    copied = {name: (sources[name].storages, table) for name, table in public.items()}
    paths = [path for source in sources.values() for path in source.sources]
    return Release(tuple(models), tuple(layouts), receipt, tuple(notes), copied), paths


def _open(
    name: str, given: Mapping[str, TableOptions], links: Sequence[Link], target: Any, gate: Gate
) -> Table:
    own = given[name]
    if own.is_public:
        return open_exactly(own.table, own.reading)
    named = [*own.schema, *linked_columns(links, name, given)]
    named += [str(c) for c in (own.person, target) if not (name or c is None or c is False)]
    declared = (getattr(column, "labels", None) or () for column in own.schema.values())
    labels = [str(label) for column in declared for label in column]
    return open_table(
        own.table, own.reading, Hints(gate.judge, named, labels, partial(find_person, own.person))
    )


def _plan(
    given: Mapping[str, TableOptions],
    sources: Mapping[str, Table],
    public: Mapping[str, pa.Table],
    root: str,
    links: Sequence[Link],
    target: Any,
    key: str | None,
    options: FitOptions,
) -> tuple[list[Plan], list[PrivateTable]]:
    """For each private table, parents first."""
    tree, lookups = arrange(sources, links, root, public)
    targets = dict(
        [locate(target, sources, "target")] if root and target is not None else [(root, target)]
    )
    if in_public := targets.keys() & public.keys():
        raise OptionError(f"target must be in a private table, and {min(in_public)!r} is public")
    plans: list[Plan] = []
    tables = []
    for name, edge in tree.items():
        own, columns, valid = given[name], dict(given[name].schema), {}
        if key is None and (own.max_rows or own.schema.constant):
            raise (SchemaError if root else OptionError)(
                "max_rows and a schema's constant= columns need person=, the column that "
                "identifies one"
            )
        for lookup in (lookup for lookup in lookups if lookup.child == name):
            valid[lookup.foreign_key] = public_keys(lookup, public[lookup.parent])
            columns[lookup.foreign_key] = as_categorical(valid[lookup.foreign_key], lookup, sources)
        keys = [child.parent_key for child in tree.values() if child and child.parent == name]
        keys += [edge.foreign_key] if edge else [] if key is None else [key]
        schema = Schema(columns, own.schema.rules, own.schema.constant)
        plans.append(plan_table(name, sources[name], schema, targets.get(name), keys, options))
        tables.append(PrivateTable(sources[name], name, lookups=valid))
        if edge:
            plans[-1].parent, plans[-1].cap = list(tree).index(edge.parent), edge.link.max_rows
            tables[-1] = PrivateTable(
                sources[name], name, plans[-1].parent, edge.foreign_key, edge.parent_key, valid
            )
        options.check_caps([own.max_rows, *(plan.cap for plan in lineage(plans, -1))])
    return plans, tables
