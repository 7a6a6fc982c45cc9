"""Options and terminal behaviour that several commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import click

from hushtable.base.extras import require
from hushtable.base.progress import listener
from hushtable.base.terminal import printable
from hushtable.errors import OptionError

F = TypeVar("F", bound=Callable[..., Any])


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _sheet(_context: click.Context, _option: click.Parameter, name: str | None) -> str | int | None:
    return int(name) if name and name.isdecimal() and len(name) < 3 else name


read_options = together(
    click.option("--encoding", help="Of a text file, such as cp1252 or gb18030.  [default: utf-8]"),
    click.option("--delimiter", help="Between cells: one character, or 'tab'."),
    click.option("--header-row", type=int, help="The line that names the columns, from 1."),
    click.option("--sheet", callback=_sheet, help="A workbook's sheet, by name or position."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option(
        "--day-first/--month-first", " /--year-first", default=None, help="How to read 01/02/24."
    ),
)

model_options = together(
    click.option(
        "--delta", type=float, default=1e-9, show_default=True, help="0 asks for pure DP."
    ),
    click.option(
        "--schema", metavar="FILE", help="TOML. What it leaves out is discovered privately."
    ),
    click.option("--method", help="auto (default), privbayes, mwem, mst, aim or independent."),
    click.option("--target", metavar="COLUMN", help="A column that someone will predict."),
    click.option(
        "--person",
        metavar="COLUMN",
        help="Identifies a person.  [default: a column named like patient_id]",
    ),
    click.option("--no-person", is_flag=True, default=None, help="Protect each row alone."),
    click.option("--max-rows", type=int, help="Rows kept per person.  [default: chosen privately]"),
    click.option("--insecure-seed", type=int, help="Repeatable noise, for tests. NOT private."),
)

scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were set, so that the library's defaults apply to the rest."""
    options = {name: value for name, value in options.items() if value is not None}
    if options.pop("no_person", False) and options.setdefault("person", False) is not False:
        raise click.UsageError("Give --person or --no-person, not both.")
    return options


def say(message: str) -> None:
    """One line on standard error."""
    click.echo(printable(message), err=True)


def show(text: object) -> None:
    """Lines on standard output. A name in them must be `printable` already, to stay on its line."""
    click.echo("\n".join(map(printable, str(text).split("\n"))))


@contextmanager
def showing_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    with Console(stderr=True).status("Starting") as status:
        token = listener.set(status.update)
        try:
            yield
        finally:
            listener.reset(token)


@contextmanager
def connected(scheduler: str | None) -> Iterator[Any]:
    """A client of the Dask scheduler at this address, if there is one."""
    if scheduler is None:
        yield None
        return
    distributed = require("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(scheduler, timeout=10)
    except (OSError, ValueError):
        raise OptionError(f"no Dask scheduler answers at {scheduler}: check the address") from None
    with client:
        yield client
