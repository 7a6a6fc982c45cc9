"""Runs jobs that release the GIL side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    function: Callable[[T], R], items: Iterable[T], threads: int = CORES, wait: bool = False
) -> Iterator[R]:
    """Like `map`, with at most one result per thread waiting. An error or Ctrl-C waits for the
    running jobs only if `wait`."""
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except GeneratorExit:
        # The garbage collector may be the caller, on any thread, where a join can deadlock.
        wait = False
        raise
    finally:
        pool.shutdown(wait, cancel_futures=True)
