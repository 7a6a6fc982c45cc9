"""`fit` and `synthesize`: one table, with one or several rows for each person."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from hushtable.accounting import Accountant
from hushtable.accounting.cost import DEFAULT_DELTA
from hushtable.base.options import check_whole
from hushtable.discovery.people import count_people, find_constants
from hushtable.errors import OptionError, SchemaError
from hushtable.fitting.parts import Fitter
from hushtable.fitting.person import find_person
from hushtable.fitting.plan import (
    Plan,
    check_caps,
    checked_cost,
    conventions,
    declared_labels,
    plan_table,
)
from hushtable.fitting.screening import Screened, check_released_names, may_refuse
from hushtable.io.reading import Hints, ReadOptions, open_table
from hushtable.methods import Method, resolve
from hushtable.model.model import MAX_SAMPLE_ROWS, Model
from hushtable.privacy import Branch, Curator, Gate, Reference, View
from hushtable.release.checks import MAX_CHILDREN
from hushtable.release.release import Layout
from hushtable.schema import FixedBy, Identifier, Schema, SchemaLike

# In deviations of the noise that the whole budget would put on one count.
_FEW_PEOPLE = 40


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
    rows, of which `max_rows` are used. By default it is a column with a name such as `patient_id`,
    and `False` protects each row alone. The last six options settle how a file is read.
    """
    cost = checked_cost(epsilon, delta, accountant)
    method, schema, spelling = resolve(method), Schema.of(schema), conventions(decimal, day_first)
    check_whole("max_rows", max_rows, 1, MAX_CHILDREN)
    check_caps(max_rows or 1, epsilon)
    options = ReadOptions(encoding, delimiter, header_row, sheet)
    name = type(method).__name__.lower()
    gate = Gate(cost, f"fit ({name})", accountant, client, insecure_seed)
    named = [str(own) for own in (*schema, person, target) if own is not None and own is not False]
    hints = Hints(gate.judge, named, declared_labels(schema), partial(find_person, person))
    source = open_table(table, options, hints)

    key = find_person(person, source.names)
    if key is None and (max_rows is not None or schema.constant):
        raise OptionError(
            "max_rows and a schema's constant columns need person=, the column that identifies one"
        )
    keys = [] if key is None else [key]
    guessed = source.names[key] if key is not None and person is None else None
    try:
        plan = plan_table(source, schema, method, target, keys, spelling, not delta)
    except (OptionError, SchemaError) as error:
        if guessed is None or f"names the column {guessed!r}" not in str(error):
            raise
        raise type(error)(
            f"{guessed!r} is taken for a person's key, so no option can use it: if it is not one, "
            "pass person=False (--no-person)"
        ) from None
    if key is not None and guessed and guessed not in schema:
        # Its own type says whether the fresh keys are numbers.
        plan.drafts[key].column, plan.drafts[key].is_key = None, True

    people = [Branch(None), *(Branch(source, 0, k, k, keeps_keyless=bool(guessed)) for k in keys)]
    with gate.open(people if keys else source, may_refuse(source, plan.drafts)) as curator:
        fitter = Fitter(curator, epsilon, delta, insecure_seed)
        columns = tuple(Reference(0, draft.index) for draft in plan.drafts)
        screened = Screened(
            source, "", plan.drafts, curator.view(View(0, columns)) if keys else curator
        )
        fitter.screen([screened], may_drop_rows=bool(keys) and not guessed)
        plan.total, has_several = screened.total, bool(keys)
        if guessed and max_rows is None and not schema.constant:
            plan.total, has_several = count_people(curator)
            fitter.notes += _few_people(guessed, plan.total.rows, curator)
        if has_several:
            homes = _fit_people(fitter, replace(plan, cap=max_rows), keys[0], schema)
        else:
            homes = [0] * len(plan.drafts)
            fitter.fit_table(plan, screened.one_each)
    check_released_names(screened)
    slots = tuple(fitter.slots(source, plan.drafts, homes).values())
    return Model(
        fitter.release([Layout("", len(fitter.parts) - 1, slots)], name, guessed), source.sources
    )


def _few_people(key: str, people: float, curator: Curator) -> list[str]:
    note = (
        f"Column {key!r} is taken for a person's key, and has few different values: if it is not "
        "one, pass person=False."
    )
    return [note] if people < _FEW_PEOPLE * curator.noise_scale(curator.budget).sigma else []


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
    people = Plan(own, plan.method.unnamed(), rules, plan.target, total=plan.total)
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
