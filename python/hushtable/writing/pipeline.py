"""Batches made on all cores and consumed in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import pyarrow as pa

T = TypeVar("T")
MakeBatch = Callable[[int], pa.Table]
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


def in_order(
    function: Callable[[int], T], items: Iterable[int], threads: int | None = None
) -> Iterator[T]:
    """`map` on threads, with at most one result per thread waiting for the consumer."""
    threads = threads or pa.cpu_count()
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[T]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
