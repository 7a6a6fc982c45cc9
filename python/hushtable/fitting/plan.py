"""The public description of a fit, checked before anything is charged."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from hushtable.accounting import Accountant, Cost, fit_cost
from hushtable.base.options import position
from hushtable.discovery import ColumnDraft, check_declared
from hushtable.errors import LimitError, OptionError, SchemaError
from hushtable.estimation.measurement import Total
from hushtable.io.reading import Table
from hushtable.methods import Method
from hushtable.release.checks import MAX_CHILDREN
from hushtable.schema import Forbidden, Identifier, Ordered, Rule, Schema
from hushtable.schema.rules import check_ordered

MAX_COLUMNS = 2_000
EPSILON_RANGE = (1e-6, 1e6)
# Past this the noise is wider than the samplers can draw.
_MOST_ROWS_PER_EPSILON = 1e6


@dataclass(eq=False)
class Plan:
    """How to fit one part. A draft's index is its column in that part's branch."""

    drafts: list[ColumnDraft]
    method: Method
    rules: tuple[Rule, ...] = ()
    target: str | None = None
    parent: int | None = None
    cap: int | None = None  # rows kept for each parent row; chosen privately if None
    least_rows: int = 0  # that a parent row can have
    name: str = ""
    needs: set[str] = field(default_factory=set)  # columns that must be inherited if not its own
    total: Total | None = None  # of its rows at one for each person, if that is known


def checked_cost(epsilon: float, delta: float, accountant: Any) -> Cost:
    cost = fit_cost(epsilon, delta)
    if not EPSILON_RANGE[0] <= epsilon <= EPSILON_RANGE[1]:
        raise OptionError("epsilon must be from {:g} to {:g} for a fit".format(*EPSILON_RANGE))
    if 0 < delta < 1e-30:
        raise OptionError("delta must be 0, or at least 1e-30")
    if not (accountant is None or isinstance(accountant, Accountant)):
        raise OptionError(
            "accountant must be an ht.Accountant, as in ht.Accountant.open('ledger.db')"
        )
    return cost


def check_caps(rows: int, epsilon: float) -> None:
    """`rows` is the product of the caps down to a table. The noise on its counts grows with it."""
    if rows > min(MAX_CHILDREN, max(1, _MOST_ROWS_PER_EPSILON * epsilon)):
        raise LimitError(
            f"max_rows lets one person have {rows:,} rows of a table, which is over "
            f"{MAX_CHILDREN:,} or over {_MOST_ROWS_PER_EPSILON:,.0f} times epsilon: lower it"
        )


def conventions(decimal: str | None, day_first: bool | None) -> tuple[bool | None, bool | None]:
    if decimal not in (None, ".", ",") or day_first not in (None, True, False):
        raise OptionError("decimal must be '.' or ',', and day_first must be True or False")
    return None if decimal is None else decimal == ",", day_first


def declared_labels(schema: Schema) -> list[str]:
    return [
        str(label) for column in schema.values() for label in getattr(column, "labels", None) or ()
    ]


def plan_table(
    table: Table,
    schema: Schema,
    method: Method,
    target: Any,
    keys: Iterable[int],
    spelling: tuple[bool | None, bool | None],
    is_pure: bool,
) -> Plan:
    """A draft for each column. `keys` identify rows, whatever the schema says."""
    names = table.names
    if len(names) > MAX_COLUMNS:
        raise LimitError(f"a table may have at most {MAX_COLUMNS:,} columns: keep those you need")
    for name in (*schema, *schema.constant):
        position(name, names, "the schema", SchemaError)
    drafts = [
        ColumnDraft(index, name, storage, schema.get(name), conventions=spelling)
        for index, (name, storage) in enumerate(zip(names, table.storages, strict=True))
    ]
    for key in keys:
        if not isinstance(drafts[key].column, Identifier):
            drafts[key].column = Identifier()
    modelled = {draft.name: draft for draft in drafts if not isinstance(draft.column, Identifier)}
    wanted = [(name, "a rule") for rule in schema.rules for name in rule.columns]
    wanted += [(name, "the method") for name in method.mentions()]
    wanted += [] if target is None else [(target, "target")]
    for name, user in wanted:
        position(name, list(modelled), user, SchemaError if user == "a rule" else OptionError)
        modelled[str(name)].is_needed = True
    forbidden = [rule.when for rule in schema.rules if isinstance(rule, Forbidden)]
    for conditions in (*method.conditions(), *forbidden):
        for name, condition in conditions.items():
            modelled[str(name)].conditions.append(condition)
    for rule in schema.rules:
        if isinstance(rule, Ordered):
            check_ordered(rule, [modelled[name].public_column for name in rule.columns])
    unnamed = set(table.header.unnamed if table.header else ())
    for draft in drafts:
        draft.is_unnamed = draft.name in unnamed and draft.column is None and not draft.is_needed
    check_declared(drafts, is_pure)
    needs = {draft.name for draft in drafts if draft.is_needed}
    return Plan(drafts, method, schema.rules, None if target is None else str(target), needs=needs)
