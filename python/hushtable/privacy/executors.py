"""Where blocks of rows live and where work on them runs: this process, or a Dask cluster.

A shard is some blocks that are worked on together. Every job is a pure function of its shards, and
results are only ever added up, so the answer does not depend on how rows are split or on retries.
"""

import pickle
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import getitem
from typing import IO, Any, Protocol, TypeVar

from hushtable.base.cluster import Cluster, is_delayed
from hushtable.base.extras import require
from hushtable.base.threads import in_threads
from hushtable.errors import OutputError
from hushtable.io.reading.table import privately

R = TypeVar("R")
Shard = Any
Producer = Callable[..., Iterable[Any]]

MEMORY_BYTES = 512 << 20


class Executor(Protocol):
    def keep(self, produce: Producer, *arguments: Sequence[Any]) -> list[Shard]:
        """Call `produce` as `map` would, and hold on to the blocks that it yields."""

    def regroup(self, split: Producer, shards: Sequence[Shard], buckets: int) -> list[Shard]:
        """`split` yields one piece for each bucket in turn, over and over. Gather each bucket's."""

    def run(self, job: Callable[[Any], R], shards: Sequence[Shard]) -> Iterator[R]:
        """The job's result on each shard, in any order."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class _Spilled:
    file: IO[bytes]
    start: int
    lengths: list[int]


class LocalExecutor:
    """Blocks stay in memory up to a limit. The rest go to a file that only the user can read and
    that has no name, so the system removes it however the process ends."""

    def __init__(self) -> None:
        self._room = MEMORY_BYTES
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._is_closed = False

    def _store(self, block: Any) -> Any:
        with self._lock:
            if self._is_closed:
                raise InterruptedError
            if block.nbytes <= self._room:
                self._room -= block.nbytes
                return block
        buffers: list[pickle.PickleBuffer] = []
        head = pickle.dumps(block, 5, buffer_callback=buffers.append)
        parts = [memoryview(head), *(buffer.raw() for buffer in buffers)]
        try:
            with self._lock:
                self._file = self._file or tempfile.TemporaryFile(prefix="hushtable-")  # noqa: SIM115
                start = self._file.seek(0, 2)
                self._file.writelines(parts)
                self._file.flush()
        except OSError as error:
            raise OutputError(
                f"temporary space failed ({error.strerror}): point TMPDIR at a larger disk"
            ) from None
        return _Spilled(self._file, start, [len(part) for part in parts])

    def _load(self, stored: Any) -> Any:
        if not isinstance(stored, _Spilled):
            return stored
        with self._lock:
            stored.file.seek(stored.start)
            head, *buffers = [stored.file.read(length) for length in stored.lengths]
        return pickle.loads(head, buffers=buffers)

    def _open(self, argument: Any) -> Any:
        return map(self._load, argument) if isinstance(argument, list) else argument

    def _produce(self, produce: Producer, *arguments: Sequence[Any]) -> list[list[Any]]:
        def job(items: tuple[Any, ...]) -> list[Any]:
            return [self._store(block) for block in produce(*map(self._open, items))]

        calls = list(zip(*arguments, strict=True))
        if not any(is_delayed(item) for items in calls for item in items):
            return list(_map(job, calls))
        # One graph for all partitions: a random step that ran again for each of them could deal
        # one person into several.
        dask = require("dask", "dask", "reading a Dask frame")
        tasks = [dask.delayed(lambda *items: job(items))(*items) for items in calls]
        return list(privately(lambda: dask.compute(*tasks, scheduler="threads"), _explain))

    def keep(self, produce: Producer, *arguments: Sequence[Any]) -> list[Shard]:
        # One block to a shard, so that later work on a single large file uses every core.
        return [[block] for blocks in self._produce(produce, *arguments) for block in blocks]

    def regroup(self, split: Producer, shards: Sequence[Shard], buckets: int) -> list[Shard]:
        pieces = [piece for blocks in self._produce(split, shards) for piece in blocks]
        return [pieces[bucket::buckets] for bucket in range(buckets)]

    def run(self, job: Callable[[Any], R], shards: Sequence[Shard]) -> Iterator[R]:
        return _map(lambda shard: job(self._open(shard)), shards)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._file is not None:
                self._file.close()


def _map(job: Callable[[Any], R], items: Sequence[Any]) -> Iterator[R]:
    return map(job, items) if len(items) < 2 else in_threads(job, items)


class DaskExecutor:
    """Each shard is a future on a worker. A lost one is computed again from the files."""

    def __init__(self, client: Any) -> None:
        self._cluster = Cluster(client)

    def keep(self, produce: Producer, *arguments: Sequence[Any]) -> list[Shard]:
        return self._cluster.submit(partial(_listed, produce), *arguments)

    def regroup(self, split: Producer, shards: Sequence[Shard], buckets: int) -> list[Shard]:
        pieces = self.keep(split, shards)
        cuts = [slice(bucket, None, buckets) for bucket in range(buckets)]
        groups = [self._cluster.submit(getitem, pieces, [cut] * len(pieces)) for cut in cuts]
        return self._cluster.submit(_joined, groups)

    def run(self, job: Callable[[Any], R], shards: Sequence[Shard]) -> Iterator[R]:
        results = self._cluster.map(job, shards)
        return (privately(partial(next, results), _explain) for _ in shards)

    def close(self) -> None:
        """Workers drop a block once nothing refers to its future."""


def _explain(error: Exception) -> str:
    return (
        f"a Dask task failed with {type(error).__name__}, whose message may quote a cell: compute "
        "the frame yourself to see it, or pass the path of its files"
    )


def _listed(produce: Producer, *items: Any) -> list[Any]:
    return list(produce(*items))


def _joined(lists: Iterable[list[Any]]) -> list[Any]:
    return [item for items in lists for item in items]
