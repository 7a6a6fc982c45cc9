"""`fit` and `synthesize`: one table, with one or several rows for each person."""

from dataclasses import replace
from typing import Any

import pandas as pd

from hushtable.accounting import Accountant
from hushtable.accounting.cost import DEFAULT_DELTA
from hushtable.curator import Branch, open_curator
from hushtable.discovery.people import find_constants
from hushtable.errors import OptionError
from hushtable.fitting.parts import Fitter
from hushtable.fitting.plan import Plan, checked_cost, conventions, plan_table
from hushtable.methods import Method, resolve
from hushtable.model.checks import MAX_CHILDREN
from hushtable.model.model import MAX_SAMPLE_ROWS, Model
from hushtable.model.release import Layout
from hushtable.options import check_whole, position
from hushtable.reading import ReadOptions, open_table
from hushtable.schema import FixedBy, Identifier, Schema, SchemaLike


def fit(
    table: Any,
    epsilon: float,
    delta: float = DEFAULT_DELTA,
    *,
    schema: SchemaLike = None,
    method: str | Method = "auto",
    target: Any = None,
    person: Any = None,
    max_rows: int | None = None,
    accountant: Accountant | None = None,
    client: Any = None,
    insecure_seed: int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header_row: int | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
) -> Model:
    """Fit an (ε, δ)-differentially private model of a frame, file, folder or glob.

    Whatever `schema` leaves out is discovered privately, inside the same budget. `target` is a
    column that someone will predict. `person` is the column that identifies someone with several
    rows, of which `max_rows` are used. The last six options settle how a file is read.
    """
    cost = checked_cost(epsilon, delta, accountant)
    method, schema = resolve(method), Schema.of(schema)
    check_whole("max_rows", max_rows, 1, MAX_CHILDREN)
    if person is None and (max_rows is not None or schema.constant):
        raise OptionError(
            "max_rows and a schema's constant columns need person=, the column that identifies one"
        )
    source = open_table(
        table,
        ReadOptions(encoding=encoding, delimiter=delimiter, header_row=header_row, sheet=sheet),
    )
    keys = [] if person is None else [position(person, source.names, "person")]
    plan = plan_table(
        source, schema, method, target, keys, conventions(decimal, day_first), not delta
    )
    rows = [Branch(None), Branch(source, 0, keys[0], keys[0])] if keys else source
    name = type(method).__name__.lower()
    with open_curator(
        rows,
        cost,
        label=f"fit ({name})",
        accountant=accountant,
        client=client,
        insecure_seed=insecure_seed,
    ) as curator:
        fitter = Fitter(curator, epsilon, delta, insecure_seed)
        if keys:
            homes = _fit_people(fitter, replace(plan, cap=max_rows), keys[0], schema)
        else:
            homes = [0] * len(plan.drafts)
            fitter.fit_table(plan)
    layout = Layout("", len(fitter.parts) - 1, fitter.slots(source, plan.drafts, homes))
    return Model(fitter.release([layout], name), source.paths)


def _fit_people(fitter: Fitter, plan: Plan, key: int, schema: Schema) -> list[int]:
    """Fit a table of people, holding what is constant, and a child table of their rows. Returns
    which of the two holds each column."""
    # A column that another fixes stays with the rows, since the other may vary.
    fixed = {rule.columns[1] for rule in plan.rules if isinstance(rule, FixedBy)}
    constant = {key, *(draft.index for draft in plan.drafts if draft.name in schema.constant)}
    undecided = [
        d.index
        for d in plan.drafts
        if d.index not in constant and not isinstance(d.column, Identifier) and d.name not in fixed
    ]
    constant.update(find_constants(fitter.curator, undecided, fitter.curator.remaining))
    homes = [int(draft.index not in constant) for draft in plan.drafts]
    own = [draft for draft in plan.drafts if draft.index in constant]
    rules = tuple(rule for rule in plan.rules if set(rule.columns) <= {draft.name for draft in own})
    people = Plan(own, plan.method.unnamed(), rules, plan.target)
    varying = [draft for draft in plan.drafts if draft.index not in constant]
    rest = tuple(rule for rule in plan.rules if rule not in rules)
    fitter.fit_tree([people, replace(plan, drafts=varying, rules=rest, parent=0, least_rows=1)])
    return homes


def synthesize(
    table: Any,
    epsilon: float,
    delta: float = DEFAULT_DELTA,
    *,
    n: int | None = None,
    seed: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """`fit` with these options, then `sample` n rows: by default about as many as went in."""
    check_whole("n", n, 0, MAX_SAMPLE_ROWS)
    check_whole("seed", seed, 0, 2**64)
    model = fit(table, epsilon, delta, **options)
    return model.sample(n, options.get("insecure_seed") if seed is None else seed)
