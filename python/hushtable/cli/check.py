"""`hushtable check`: how a file is read. For the custodian's eyes only."""

from typing import Any

import click

from hushtable.cli.shared import read_options, show


@click.command()
@click.argument("table")
@read_options
def check(table: str, **options: Any) -> None:
    """Show how a file is read. NOT private: do not share the output."""
    from hushtable.evaluation.checking import describe

    show(describe(table, **options))
