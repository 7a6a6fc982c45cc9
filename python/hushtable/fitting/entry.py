"""`fit`, `synthesize` and `fit_tables`. A single table is the one-table case of the same fit."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from hushtable.accounting import Accountant
from hushtable.accounting.cost import DEFAULT_DELTA
from hushtable.base.options import check_whole
from hushtable.errors import OptionError
from hushtable.fitting.links import Link
from hushtable.fitting.options import FitOptions, TableOptions, conventions, linked_tables
from hushtable.fitting.run import run_fit
from hushtable.io.reading import ReadOptions
from hushtable.methods import Method, resolve
from hushtable.model.database import Database
from hushtable.model.model import MAX_SAMPLE_ROWS, Model
from hushtable.schema import Schema, SchemaLike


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
    spelling = conventions(decimal, day_first)
    options = FitOptions(
        epsilon, delta, resolve(method), accountant, client, insecure_seed, spelling
    )
    reading = ReadOptions(encoding, delimiter, header_row, sheet)
    only = TableOptions(table, reading, Schema.of(schema), person=person, max_rows=max_rows)
    return Model(*run_fit({"": only}, "", (), target, options))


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
    spelling = conventions(decimal, day_first)
    options = FitOptions(
        epsilon, delta, resolve(method), accountant, client, insecure_seed, spelling
    )
    if list(options.method.mentions()):
        raise OptionError("with linked tables, the method's settings cannot name columns")
    given = linked_tables(tables, person_table, public, schemas, read_options)
    return Database(*run_fit(given, person_table, links, target, options))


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
