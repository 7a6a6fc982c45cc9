"""The TOML file that describes linked tables to the command line."""

from pathlib import Path
from typing import Any

import msgspec

from hushtable.base.paths import expanded
from hushtable.fitting.links import Link
from hushtable.io.reading import ReadOptions
from hushtable.schema.schema import read_toml


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    path: str
    public: bool = False
    schema: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = None
    sheet: str | int | None = None


class _Description(msgspec.Struct, forbid_unknown_fields=True):
    person_table: str
    tables: dict[str, _Table]
    links: tuple[Link, ...] = ()


def read_description(path: Path) -> dict[str, Any]:
    """The arguments of `fit_tables`. Paths in the file are relative to its folder."""
    description = read_toml(path, _Description)
    tables = description.tables.items()
    return {
        "tables": {name: path.parent / expanded(table.path) for name, table in tables},
        "read_options": {
            name: {option: getattr(table, option) for option in vars(ReadOptions())}
            for name, table in tables
        },
        "person_table": description.person_table,
        "links": description.links,
        "public": [name for name, table in tables if table.public],
        "schemas": {
            name: path.parent / expanded(table.schema) for name, table in tables if table.schema
        },
    }
