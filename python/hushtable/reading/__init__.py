"""Records from frames and files. What a cell means is decided elsewhere."""

from hushtable.reading.opening import open_table
from hushtable.reading.options import ReadOptions
from hushtable.reading.table import Partition, Table

__all__ = ["Partition", "ReadOptions", "Table", "open_table"]
