"""`hushtable evaluate` and `sweep`."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from hushtable.cli.shared import (
    given,
    model_options,
    read_options,
    say,
    show,
    showing_progress,
    together,
)

if TYPE_CHECKING:
    from hushtable.evaluation.result import Result

_output_options = together(
    click.option("-o", "--output", metavar="FILE", help="Also write an HTML page. NOT private."),
    click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON."),
)


@click.command()
@click.argument("real")
@click.argument("synthetic")
@_output_options
@click.option("--target", metavar="COLUMN", help="Train on each table to predict this column.")
@click.option("--holdout", metavar="TABLE", help="Real rows that the synthesizer never saw.")
@click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave out; may be repeated.")
@click.option("--bins", type=int, help="For each column of numbers or dates.  [default: 20]")
@click.option("--seed", type=int, help="Of the yardsticks, queries and samples.  [default: 0]")
@read_options
@click.option("--read-alike", is_flag=True, help="Read SYNTHETIC with the options above too.")
def evaluate(real: str, synthetic: str, output: str | None, as_json: bool, **options: Any) -> None:
    """Score a SYNTHETIC table against the REAL one. NOT private."""
    from hushtable.evaluation import compare

    _check(output, [real, synthetic, options["holdout"]])
    with showing_progress():
        result = compare.evaluate(real, synthetic, **given(options))
    _show(result, output, as_json)


def _numbers(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    try:
        return None if text is None else [float(word) for word in text.split(",")]
    except ValueError:
        raise click.BadParameter("write numbers between commas, as in 0.3,1,3.") from None


@click.command()
@click.argument("table")
@click.option(
    "--epsilons", callback=_numbers, metavar="LIST", help="To try.  [default: 0.1,0.3,1,3,10]"
)
@_output_options
@model_options
@read_options
def sweep(table: str, output: str | None, as_json: bool, **options: Any) -> None:
    """Show error against ε, to help choose one. NOT private.

    Fits TABLE once for each ε, so give it public or stand-in data.
    """
    from hushtable.evaluation import budgets

    _check(output, [table, options["schema"]])
    with showing_progress():
        result = budgets.sweep(table, **given(options))
    _show(result, output, as_json)


def _check(output: str | None, inputs: Iterable[str | None]) -> None:
    """Refuse a page that cannot be written before the work, not after."""
    from hushtable.io.writing import check_output
    from hushtable.reports.page import require_report_extra

    if output is not None:
        require_report_extra()
        check_output(output, [path for path in inputs if path], table=False)


def _show(result: "Result", output: str | None, as_json: bool) -> None:
    show(json.dumps(result.to_dict(), indent=2) if as_json else str(result))
    if output is not None:
        result.to_html(output)
        say(f"Wrote {output}. It is NOT private.")
