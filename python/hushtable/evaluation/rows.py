"""Reads a bounded random sample of a table, in one pass."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from hushtable.errors import InputError
from hushtable.io.reading import Table

MOST_ROWS = 1_000_000
MOST_CELLS = 25_000_000


def row_limit(columns: int) -> int:
    return min(MOST_ROWS, MOST_CELLS // columns)


def read_sample(
    table: Table, names: Sequence[str], role: str, rng: np.random.Generator
) -> tuple[pa.Table, int]:
    """Rows in random order, so that any first few are a fair sample, and the table's length."""
    most, total, bar = row_limit(len(names)), 0, 1.0
    # Each row draws a ticket, and the lowest tickets win.
    pieces, tickets = [], np.zeros(0)
    for batch in table.batches(names):
        total += len(batch)
        drawn = rng.random(len(batch))
        pieces.append(_plain(batch if bar == 1 else batch.filter(drawn < bar)))
        tickets = np.append(tickets, drawn[drawn < bar])
        if len(tickets) > 1.5 * most:
            bar = np.partition(tickets, most)[most]
            pieces = [pa.concat_tables(pieces).filter(tickets < bar)]
            tickets = tickets[tickets < bar]
    if not total:
        raise InputError(f"the {role} table has no rows: there is nothing to compare")
    return pa.concat_tables(pieces).take(np.argsort(tickets)[:most]), total


def _plain(batch: pa.Table) -> pa.Table:
    """Text in one type, which batches of one table need not share."""
    kinds = [
        pa.large_string() if pa.types.is_dictionary(kind) or pa.types.is_string(kind) else kind
        for kind in batch.schema.types
    ]
    return batch.cast(pa.schema(zip(batch.column_names, kinds, strict=True)))
