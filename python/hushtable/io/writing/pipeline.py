"""Batches made on all cores and consumed in order."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import pyarrow as pa

from hushtable.base.threads import CORES, in_threads

T = TypeVar("T")
MakeBatch = Callable[[int], pa.Table]
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


def in_order(
    function: Callable[[int], T], items: Iterable[int], threads: int = CORES
) -> Iterator[T]:
    """Running jobs finish before an error goes on, so none writes into what is being removed."""
    return in_threads(function, items, threads, wait=True)
