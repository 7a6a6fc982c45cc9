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
    """Fit an (ε, δ)-differentially private model of a table.

    Whatever `schema` leaves out is discovered privately, inside the same budget.

    Args:
        table: A pandas, polars or Dask frame, an Arrow table, or the path of a CSV, Parquet or
            Excel file. A folder, a glob or a list of paths is read as one table.
        epsilon: The privacy budget. Smaller is more private and less accurate; 1 is a common
            choice.
        delta: The small chance that the ε bound fails. With 0, text labels must be declared in a
            schema.
        schema: What is publicly known about the columns: a `Schema`, a dict of column types, or the
            path of a TOML file.
        method: "auto", "aim", "mst", "privbayes", "mwem" or "independent", or an object such as
            `ht.AIM(rounds=20)`.
        target: A column that someone will predict. Its links to the others are favoured.
        person: The column that identifies someone who has several rows. By default it is a column
            with a name such as `patient_id`. `False` protects each row alone.
        max_rows: How many of each person's rows are used. Chosen privately if left out.
        accountant: An `Accountant` to charge. It refuses a fit that would pass its cap.
        client: A Dask client, to read and count on a cluster.
        insecure_seed: Repeatable noise, for tests only. The model is then NOT private.
        encoding: A text file's encoding, if it is not UTF-8 and has no byte-order mark.
        delimiter: A text file's separator. By default, the one that its header uses.
        header_row: The row that holds the column names, counted from 1.
        sheet: The sheet of a workbook, by name or by position from 1.
        decimal: The decimal mark of numbers written as text: "." or ",". Found privately if left
            out.
        day_first: Whether 01/02/2024 is the first of February. Found privately if left out.

    Example:
        >>> from hushtable.demo import residents
        >>> model = ht.fit(residents(), epsilon=1)
        >>> model.receipt.guarantee
        '(ε=1, δ=1e-09)-differentially private for each row.'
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
    """Fit a differentially private model of tables that are linked by foreign keys.

    Args:
        tables: Each table by name, in any form that `fit` takes.
        epsilon: The privacy budget for all the tables together.
        delta: The small chance that the ε bound fails. With 0, text labels must be declared in a
            schema.
        person_table: The table with one row for each person. That row is protected together with
            every row that descends from it.
        links: The foreign keys, as `Link`s.
        public: Names of tables that hold nothing private. They are copied as they are.
        schemas: A schema for any of the private tables, by table name.
        method: "auto", "aim", "mst", "privbayes", "mwem" or "independent", or an object such as
            `ht.AIM(rounds=20)`.
        target: A column that someone will predict, as "table.column".
        accountant: An `Accountant` to charge. It refuses a fit that would pass its cap.
        client: A Dask client, to read and count on a cluster.
        insecure_seed: Repeatable noise, for tests only. The model is then NOT private.
        decimal: The decimal mark of numbers written as text: "." or ",". Found privately if left
            out.
        day_first: Whether 01/02/2024 is the first of February. Found privately if left out.
        read_options: By table name, a dict of `fit`'s encoding, delimiter, header_row and sheet.

    Example:
        >>> people = pd.DataFrame({"id": range(5_000), "town": ["east", "west"] * 2_500})
        >>> orders = pd.DataFrame({"buyer": [*people["id"]] * 2, "size": ["S", "L"] * 5_000})
        >>> database = ht.fit_tables(
        ...     {"people": people, "orders": orders},
        ...     epsilon=1,
        ...     person_table="people",
        ...     links=[ht.Link("orders.buyer", "people.id")],
        ... )
        >>> list(database.schemas)
        ['people', 'orders']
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
    """Fit a model and sample from it in one call. Each call spends the budget again.

    Args:
        table: The private table, in any form that `fit` takes.
        epsilon: The privacy budget. Smaller is more private and less accurate; 1 is a common
            choice.
        delta: The small chance that the ε bound fails. With 0, text labels must be declared in a
            schema.
        n: How many rows to make. By default, about as many as went in.
        seed: Seeds the sampling only. The noise is fresh each time, so the rows still differ.
        options: Any other option of `fit`.

    Example:
        >>> from hushtable.demo import residents
        >>> ht.synthesize(residents(), epsilon=1, n=100).shape
        (100, 7)
    """
    check_whole("n", n, 0, MAX_SAMPLE_ROWS)
    check_whole("seed", seed, 0, 2**64)
    model = fit(table, epsilon, delta, **options)
    return model.sample(n, options.get("insecure_seed") if seed is None else seed)
