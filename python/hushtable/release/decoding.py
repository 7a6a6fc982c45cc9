"""The way back from drawn features to an output table's columns."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.base.threads import in_threads
from hushtable.columns.types import Identifier
from hushtable.release.layout import Layout, OutputColumn
from hushtable.release.release import Release
from hushtable.release.sampling import Sample, ancestor_rows

_THREADED_ROWS = 100_000


def decode(
    release: Release, layout: Layout, samples: Sequence[Sample], starts: Sequence[int] = ()
) -> list[pa.Array]:
    """`starts` are how many rows of each table came in earlier batches, for the keys."""
    count = samples[layout.table].rows

    def column(own: OutputColumn) -> pa.Array:
        rows = ancestor_rows(release, samples, layout.table, own.table)
        if isinstance(own.source, Identifier):
            numbers = np.arange(count) if rows is None else rows
            keys = pa.array(numbers + (starts[own.table] if starts else 0) + 1)
            if own.source.integer:
                return keys
            return pc.binary_join_element_wise("syn", keys.cast(pa.string()), "-")
        feature = release.tables[own.table].features[own.source]
        if feature.codec.size == feature.codec.missing:
            return pa.nulls(count, own.storage.arrow_type)
        drawn = samples[own.table].columns[own.source]
        return feature.codec.to_arrow(drawn if rows is None else drawn.take(rows))

    return list((in_threads if count > _THREADED_ROWS else map)(column, layout.columns))
