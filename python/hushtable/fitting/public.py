"""Public tables, which are copied whole and whose keys are labels that cost nothing."""

import re
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from hushtable.columns.types import MAX_LABELS
from hushtable.errors import SchemaError
from hushtable.features.cells import Cells, keys_of
from hushtable.fitting.links import Edge
from hushtable.io.reading import Table
from hushtable.io.storage import STORED_NUMBER
from hushtable.release.file import plain_type
from hushtable.schema import Categorical


def read_public(table: Table) -> pa.Table:
    shape = pa.schema(zip(table.names, map(plain_type, table.storages), strict=True))
    batches = [batch.cast(shape) for batch in table.batches()]
    stored = pa.concat_tables(batches or [shape.empty_table()]).combine_chunks()
    columns = [
        pc.utf8_ltrim(column, STORED_NUMBER) if storage.kind == "untyped" else column
        for column, storage in zip(stored.columns, table.storages, strict=True)
    ]
    return pa.table(columns, stored.column_names)


def public_keys(edge: Edge, table: pa.Table) -> pa.Array:
    cells = Cells(table.column(edge.parent_key).combine_chunks())
    # A public table can have a real key that looks like a missing one, such as the country NA.
    keys = pc.unique(pc.coalesce(keys_of(cells), cells.text)).sort()
    keys = keys.filter(pc.not_equal(keys, ""))
    if not 0 < len(keys) <= MAX_LABELS:
        raise SchemaError(f"{edge.link} must refer to a table with 1 to {MAX_LABELS:,} keys")
    return keys


def as_categorical(keys: pa.Array, edge: Edge, sources: Mapping[str, Table]) -> Categorical:
    """A public table's keys as the labels of the column that refers to them."""
    texts, kind = keys.to_pylist(), _kind(sources[edge.child], edge.foreign_key)
    if kind == "untyped":
        kind = _kind(sources[edge.parent], edge.parent_key)
    is_whole = kind in ("integer", "real") and all(
        re.fullmatch(r"-?[0-9]{1,19}", key) and abs(int(key)) < 2**63 for key in texts
    )
    return Categorical(sorted(set(map(int, texts))) if is_whole else texts, other=False)


def _kind(table: Table, column: str) -> str:
    return table.storages[table.names.index(column)].kind
