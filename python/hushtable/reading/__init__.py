"""Records from frames and files. What a cell means is decided elsewhere."""

from hushtable.reading.header import Hints, Verdict
from hushtable.reading.opening import open_exactly, open_table
from hushtable.reading.options import ReadOptions
from hushtable.reading.table import Partition, Table
from hushtable.sources import sources_of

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
