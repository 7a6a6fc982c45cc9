"""Records from frames and files. What a cell means is decided elsewhere."""

from hushtable.io.reading.header import Hints, Verdict
from hushtable.io.reading.opening import open_exactly, open_table
from hushtable.io.reading.options import ReadOptions
from hushtable.io.reading.table import Partition, Table
from hushtable.io.sources import sources_of

__all__ = [
    "Hints",
    "Partition",
    "ReadOptions",
    "Table",
    "Verdict",
    "open_exactly",
    "open_table",
    "sources_of",
]
