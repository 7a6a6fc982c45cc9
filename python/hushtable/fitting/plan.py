"""The public description of how to fit one table, checked before anything is charged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from hushtable.base.options import position
from hushtable.discovery import ColumnDraft, check_declared
from hushtable.errors import LimitError, OptionError, SchemaError
from hushtable.estimation.measurement import Total
from hushtable.features.quantities import Cell
from hushtable.fitting.options import FitOptions
from hushtable.io.reading import Table
from hushtable.methods import Method
from hushtable.schema import Computed, Identifier, Near, Ordered, Rule, Schema

MAX_COLUMNS = 2_000


@dataclass(eq=False)
class Plan:
    name: str  # empty for the one table of `fit`
    source: Table
    drafts: list[ColumnDraft]
    method: Method
    rules: tuple[Rule, ...] = ()
    target: str | None = None
    parent: int | None = None
    cap: int | None = None  # rows kept for each parent row; chosen privately if None
    least_rows: int = 0  # that a parent row can have
    needs: set[str] = field(default_factory=set)  # columns that must be inherited if not its own
    total: Total | None = None  # of its rows at one for each person, if that is known


def lineage(plans: Sequence[Plan], index: int) -> list[Plan]:
    """A table's plan, and those of its ancestors."""
    parent = plans[index].parent
    return [plans[index], *([] if parent is None else lineage(plans, parent))]


def plan_table(
    name: str, table: Table, schema: Schema, target: Any, keys: Iterable[str], options: FitOptions
) -> Plan:
    """A draft for each column. `keys` identify rows, whatever the schema says."""
    if len(table.names) > MAX_COLUMNS:
        raise LimitError(f"a table may have at most {MAX_COLUMNS:,} columns: keep those you need")
    for column in (*schema, *schema.constant):
        position(column, table.names, "the schema", SchemaError)
    drafts = {
        own: ColumnDraft(own, Cell(own), storage, schema.get(own), conventions=options.conventions)
        for own, storage in zip(table.names, table.storages, strict=True)
    }
    for key in keys:
        if drafts[key].is_modelled:
            drafts[key].column = Identifier()
    modelled, method = [own for own in drafts if drafts[own].is_modelled], options.method
    wanted = [(column, "a rule") for rule in schema.rules for column in rule.columns]
    wanted += [(column, "the method") for column in method.mentions()]
    wanted += [] if target is None else [(target, "target")]
    for column, user in wanted:
        error = SchemaError if user == "a rule" else OptionError
        if not name and str(column) in keys:
            raise error(
                f"{user} names {column!r}, which is taken for a person's key: if it is not one, "
                "pass person=False (--no-person)"
            )
        drafts[modelled[position(column, modelled, user, error)]].is_needed = True
    for conditions in (*method.conditions(), *(rule.conditions for rule in schema.rules)):
        for column, condition in conditions.items():
            drafts[str(column)].conditions.append(condition)
    for rule in schema.rules:
        rule.check_types(drafts[column].public_column for column in rule.columns)
        for column in rule.columns if isinstance(rule, Ordered) else ():
            drafts[column].peers += [drafts[peer] for peer in rule.columns]
        for column in rule.columns if isinstance(rule, Computed | Near) else ():
            drafts[column].is_in_formula = True
    for column in set(table.header.unnamed if table.header else ()).intersection(drafts):
        drafts[column].is_unnamed = drafts[column].column is None and not drafts[column].is_needed
    check_declared(list(drafts.values()), is_pure=not options.delta)
    target = None if target is None else str(target)
    return Plan(name, table, list(drafts.values()), method, schema.rules, target)
