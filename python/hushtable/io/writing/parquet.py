"""Parquet, as one file or a folder of parts."""

import base64
from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hushtable.io.storage import is_text
from hushtable.io.writing.atomic import temporary_sibling
from hushtable.io.writing.pipeline import MakeBatch, Map, in_order

# One file has one writer, which is slower than a few makers; more would only fill memory.
_MAKERS_PER_WRITER = 3


def write_file(path: Path, make_batch: MakeBatch, batch_count: int) -> None:
    threads = min(pa.cpu_count(), _MAKERS_PER_WRITER)
    schema = None
    while True:
        written, needed = _write(path, in_order(make_batch, range(batch_count), threads), schema)
        if needed == written:
            return
        schema = needed


def write_folder(folder: Path, make_batch: MakeBatch, batch_count: int, run: Map | None) -> None:
    folder.mkdir()
    run = run or in_order
    write = partial(_write_part, folder, make_batch, max(5, len(str(batch_count))))
    schemas = list(run(partial(write, None), range(batch_count)))
    widest = _widest(schemas)
    if narrower := [index for index, schema in enumerate(schemas) if schema != widest]:
        list(run(partial(write, widest), narrower))
    for unfinished in folder.glob(".*"):  # left by a worker that was killed
        unfinished.unlink(missing_ok=True)


def _write_part(
    folder: Path, make_batch: MakeBatch, digits: int, schema: pa.Schema | None, index: int
) -> pa.Schema:
    # Renamed into place, since a task that is run again may overlap its first run.
    part = folder / f"part-{index:0{digits}}.parquet"
    temporary = temporary_sibling(part)
    written, _ = _write(temporary, [make_batch(index)], schema)
    temporary.replace(part)
    return written


def _write(
    path: Path, batches: Iterable[pa.Table], schema: pa.Schema | None
) -> tuple[pa.Schema, pa.Schema]:
    """The schema written, and the one needed: it stops early at a batch that needs a wider one.

    That happens when declared bounds exceed a narrow stored type and few rows go so far.
    """
    batches = iter(batches)
    first = next(batches)
    schema = schema or _stored_schema(first)
    batches = chain([first], batches)
    del first
    with pq.ParquetWriter(path, schema, store_schema=False) as writer:
        # Labels are handed over as dictionaries, which is fastest, but must read back as strings.
        visible = pa.schema(map(_visible_field, schema)).serialize()
        writer.add_key_value_metadata({"ARROW:schema": base64.b64encode(visible)})
        for batch in batches:
            if batch.schema != schema:
                if (needed := _widest([schema, _stored_schema(batch)])) != schema:
                    return schema, needed
                batch = batch.cast(schema)
            writer.write_table(batch)
    return schema, schema


def _stored_schema(batch: pa.Table) -> pa.Schema:
    """Parquet keeps dictionaries of text only, and their index type must fit every batch."""

    def stored(field: pa.Field) -> pa.Field:
        kind = field.type
        if not pa.types.is_dictionary(kind):
            return field
        if not is_text(kind.value_type):
            return field.with_type(kind.value_type)
        return field.with_type(pa.dictionary(pa.int32(), pa.string(), kind.ordered))

    return pa.schema(map(stored, batch.schema))


def _visible_field(field: pa.Field) -> pa.Field:
    if not pa.types.is_dictionary(field.type):
        return field
    is_category = field.type.ordered  # the mark that `restore` leaves
    return field.with_type(pa.dictionary(pa.int32(), pa.string()) if is_category else pa.string())


def _widest(schemas: list[pa.Schema]) -> pa.Schema:
    """A column's type is the stored one or, where that is too narrow, the sampled one."""
    sampled = (pa.int64(), pa.float64())

    def wider(fields: tuple[pa.Field, ...]) -> pa.Field:
        return max(fields, key=lambda f: f.type in sampled or getattr(f.type, "unit", "") == "us")

    return pa.schema(map(wider, zip(*schemas, strict=True)))
