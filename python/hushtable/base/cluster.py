"""Runs pure functions on a Dask cluster."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from hushtable.base.extras import require
from hushtable.errors import OptionError


class Parcel:
    """A value that is copied whole when it travels. Dask would leave its arrays as views into a
    message, at addresses that the Rust core cannot read them from."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (pickle.dumps(self.value, protocol=4),)

    def __sizeof__(self) -> int:
        """What a worker goes by to manage its memory."""
        items = self.value if isinstance(self.value, list) else [self.value]
        return sum(getattr(item, "nbytes", 0) for item in items) + 100

    def __call__(self, *arguments: Any) -> "Parcel":
        return Parcel(self.value(*map(_opened, arguments)))


def _unpack(packed: bytes) -> Parcel:
    return Parcel(pickle.loads(packed))


def _opened(argument: Any) -> Any:
    if isinstance(argument, list):
        return list(map(_opened, argument))
    return argument.value if isinstance(argument, Parcel) else argument


def is_delayed(item: Any) -> bool:
    return hasattr(type(item), "compute")


class Cluster:
    def __init__(self, client: Any) -> None:
        self._distributed = require("distributed", "dask", "client=")
        if not isinstance(client, self._distributed.Client):
            raise OptionError("client must be a dask.distributed.Client")
        self._client = client

    def submit(self, job: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
        """Futures for `map(job, *arguments)`, which may hold futures and delayed values."""

        def sent(items: Sequence[Any]) -> list[Any]:
            # Together, so that a step which they share runs once.
            is_lazy = any(is_delayed(item) for item in items)
            return list(self._client.compute(list(items)) if is_lazy else items)

        lists = list(map(sent, arguments))
        return list(self._client.map(Parcel(job), *lists, pure=False)) if lists[0] else []

    def map(self, job: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """The results in order, each dropped from its worker once it has been fetched."""
        futures = self.submit(job, list(items))[::-1]
        while futures:
            yield futures.pop().result().value
