"""A fit's options. They are all validated here, before anything is read or charged."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from hushtable.accounting import Accountant, fit_cost
from hushtable.base.options import check_whole
from hushtable.errors import LimitError, OptionError
from hushtable.features.quantities import MAX_CHILDREN
from hushtable.io.reading import ReadOptions
from hushtable.methods import Method
from hushtable.schema import Schema

EPSILON_RANGE = (1e-6, 1e6)
# Past this the noise is wider than the samplers can draw.
_MOST_ROWS_PER_EPSILON = 1e6

# Whether a comma marks decimals, and whether the day comes first; None if nobody said.
Conventions = tuple[bool | None, bool | None]


@dataclass(frozen=True)
class FitOptions:
    """Those that apply to all tables."""

    epsilon: float
    delta: float
    method: Method
    accountant: Accountant | None = None
    client: Any = None
    insecure_seed: int | None = None
    conventions: Conventions = (None, None)

    def __post_init__(self) -> None:
        fit_cost(self.epsilon, self.delta)
        if not EPSILON_RANGE[0] <= self.epsilon <= EPSILON_RANGE[1]:
            raise OptionError("epsilon must be from {:g} to {:g} for a fit".format(*EPSILON_RANGE))
        if 0 < self.delta < 1e-30:
            raise OptionError("delta must be 0, or at least 1e-30")

    @property
    def method_name(self) -> str:
        return type(self.method).__name__.lower()

    def check_caps(self, caps: Iterable[int | None]) -> None:
        """The caps down to a table multiply, and so does the noise on its counts."""
        rows, most = math.prod(cap or 1 for cap in caps), _MOST_ROWS_PER_EPSILON
        if rows > min(MAX_CHILDREN, max(1, most * self.epsilon)):
            raise LimitError(
                f"max_rows lets one person have {rows:,} rows of a table, which is over "
                f"{MAX_CHILDREN:,} or over {most:,.0f} times epsilon: lower it"
            )


@dataclass(frozen=True)
class TableOptions:
    """One table, as it was given."""

    table: Any
    reading: ReadOptions
    schema: Schema
    is_public: bool = False
    person: Any = False  # as in `fit`; only the one table of a fit can have a person's key
    max_rows: int | None = None

    def __post_init__(self) -> None:
        check_whole("max_rows", self.max_rows, 1, MAX_CHILDREN)


def conventions(decimal: str | None, day_first: bool | None) -> Conventions:
    if decimal not in (None, ".", ",") or day_first not in (None, True, False):
        raise OptionError("decimal must be '.' or ',', and day_first must be True or False")
    return None if decimal is None else decimal == ",", day_first


def linked_tables(
    tables: Any, root: str, public: Iterable[str], schemas: Any, read_options: Any
) -> dict[str, TableOptions]:
    """`fit_tables`'s options that are by table."""
    public = [public] if isinstance(public, str) else list(public)
    schemas, read_options = schemas or {}, read_options or {}
    if not (isinstance(tables, Mapping) and all(isinstance(n, str) and n for n in tables)):
        raise OptionError("tables must map names to frames or paths")
    if not all(isinstance(options, Mapping) for options in (schemas, read_options)):
        raise OptionError("schemas and read_options must be dicts with a key for each table")
    for name in (root, *public, *schemas, *read_options):
        if name not in list(tables):
            raise OptionError(f"there is no table {name!r}; the tables are {', '.join(tables)}")
    if root in public:
        raise OptionError(f"the person table {root!r} cannot be public")
    try:
        reading = {name: ReadOptions(**read_options.get(name, {})) for name in tables}
    except TypeError:
        raise OptionError(
            "a table's read options are encoding, delimiter, header_row and sheet"
        ) from None
    return {
        name: TableOptions(table, reading[name], Schema.of(schemas.get(name)), name in public)
        for name, table in tables.items()
    }
