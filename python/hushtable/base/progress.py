"""How a long job tells a listener where it is. Messages never depend on the rows."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def announce(message: str) -> None:
    if (listen := listener.get()) is not None:
        listen(message)
