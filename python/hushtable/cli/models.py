"""`hushtable synth`, `fit`, `sample` and `inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hushtable.base.progress import announce
from hushtable.base.terminal import printable
from hushtable.cli.shared import (
    connected,
    given,
    model_options,
    read_options,
    say,
    scheduler_option,
    show,
    showing_progress,
    together,
)
from hushtable.errors import OptionError, OutputError

if TYPE_CHECKING:
    from hushtable.model.database import Database
    from hushtable.model.model import Model

_fit_options = together(
    click.argument("table"),
    click.option("--epsilon", type=float, required=True, help="The privacy budget; 1 is usual."),
    model_options,
    click.option("--ledger", metavar="FILE", help="Charge this ledger; see hushtable budget."),
    click.option("--report", metavar="FILE", help="Also write a page that is safe to share."),
    scheduler_option,
    read_options,
)
_sample_options = together(
    click.option(
        "-o",
        "--output",
        required=True,
        metavar="PATH",
        help=".csv, .tsv, .parquet, .xlsx, a folder/, or - for standard output.",
    ),
    click.option(
        "--rows",
        type=click.IntRange(0),
        help="Rows, or people of linked tables.  [default: about as many as went in]",
    ),
    click.option(
        "--seed", type=click.IntRange(0, 2**64), help="Repeats the sampling. Costs no privacy."
    ),
    click.option(
        "--format",
        "file_format",
        type=click.Choice(["csv", "parquet"]),
        help="Of the files of linked tables.  [default: csv]",
    ),
)


@click.command()
@_fit_options
@_sample_options
def synth(
    output: str,
    rows: int | None,
    seed: int | None,
    file_format: str | None,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Write a private synthetic version of TABLE.

    TABLE is a file, folder or glob, or a .toml description of linked tables.
    """
    _check_request(output, rows, file_format, _is_linked(options["table"]))
    seed = options["insecure_seed"] if seed is None else seed
    with connected(scheduler) as client, showing_progress():
        model = _fit(output, True, client, **options)
        _write(model, output, rows, seed, file_format, client)
    _conclude(model, output)


@click.command()
@_fit_options
@click.option("-o", "--output", required=True, metavar="FILE", help="The model file to write.")
def fit(output: str, scheduler: str | None, **options: Any) -> None:
    """Fit a private model of TABLE, to sample from later at no further cost."""
    with connected(scheduler) as client, showing_progress():
        model = _fit(output, False, client, **options)
        model.save(output)
    _conclude(model, output)


@click.command()
@click.argument("model")
@_sample_options
@scheduler_option
def sample(
    model: str,
    output: str,
    rows: int | None,
    seed: int | None,
    file_format: str | None,
    scheduler: str | None,
) -> None:
    """Write synthetic rows from a saved MODEL."""
    from hushtable.model.loading import load

    with connected(scheduler) as client, showing_progress():
        loaded = load(model)
        loaded.inputs = (Path(model),)
        _check_request(output, rows, file_format, bool(loaded.release.layouts[0].name))
        _write(loaded, output, rows, seed, file_format, client)
    _conclude(loaded, output)


@click.command()
@click.argument("model")
@click.option("--toml", is_flag=True, help="Print only the schema, as TOML to edit and pass back.")
def inspect(model: str, toml: bool) -> None:
    """Show a saved MODEL's receipt, its schema and what was measured."""
    from hushtable.model.loading import load

    release = load(model).release
    schemas = {layout.name: release.schema(layout) for layout in release.layouts}
    if toml:
        for name, schema in schemas.items():
            show(f"# {printable(name)}\n" * bool(name) + schema.to_toml())
        return
    show(release.receipt)
    for name, schema in schemas.items():
        show(f"\nSchema{f' of {printable(name)}' * bool(name)}\n{schema}")
    show("\nMeasured, beside each column alone")
    for table in release.tables:
        for columns in dict.fromkeys(m.columns for m in table.measurements if len(m.columns) > 1):
            show(" × ".join(printable(table.names[column]) for column in columns))
    for note in release.notes:
        show(f"\nNote: {printable(note)}")


def _is_linked(table: str) -> bool:
    return table.lower().endswith(".toml")


def _check_request(output: str, rows: int | None, file_format: str | None, is_linked: bool) -> None:
    """Refuse rows that could not be written, before a fit has paid for them."""
    from hushtable.base.options import check_whole
    from hushtable.io.writing.workbook import check_rows
    from hushtable.model.model import MAX_SAMPLE_ROWS

    check_whole("--rows", rows, 0, MAX_SAMPLE_ROWS)
    if file_format and not is_linked:
        raise OptionError("--format is for linked tables: for one, the output's suffix decides")
    if rows and output.lower().endswith(".xlsx"):
        check_rows(rows)


def _fit(
    output: str,
    is_table: bool,
    client: Any,
    table: str,
    ledger: str | None,
    report: str | None,
    **options: Any,
) -> "Model | Database":
    """Check every output first, since a fit that cannot be written has still been paid for."""
    from hushtable.accounting import Accountant
    from hushtable.base.paths import resolve
    from hushtable.fitting import description, entry
    from hushtable.io.reading import ReadOptions
    from hushtable.io.writing import check_output

    options = given(options)
    inputs = [path for path in (ledger, options.get("schema"), table) if path]
    if is_linked := _is_linked(table):
        if extra := options.keys() & {"schema", "person", "max_rows", *vars(ReadOptions())}:
            raise OptionError(
                f"for linked tables, --{min(extra).replace('_', '-')} belongs in {table}"
            )
        options |= description.read_description(Path(table))
        inputs += options["tables"].values()
        output += "/" * is_table
    else:
        options["table"] = table
    check_output(output, inputs, is_table)
    if report is not None:
        from hushtable.reports.page import require_report_extra

        require_report_extra()
        check_output(report, inputs, table=False)
        if resolve(report) == resolve(output):
            raise OutputError("--report and --output name the same file: choose another name")
    accountant = None if ledger is None else Accountant.open(ledger)
    model = (entry.fit_tables if is_linked else entry.fit)(
        **options, accountant=accountant, client=client
    )
    for layout in model.release.layouts:
        names = ", ".join(map(repr, layout.labels))
        say(f"Columns{f' of {layout.name}' * bool(layout.name)}, published as they stand: {names}")
    if report is not None:
        announce("Writing the report")
        model.report(report)
    return model


def _write(
    model: "Model | Database",
    output: str,
    rows: int | None,
    seed: int | None,
    file_format: Any,
    client: Any,
) -> None:
    from hushtable.model.model import Model

    announce("Writing rows")
    if isinstance(model, Model):
        model.write(output, rows, seed, client=client)
    else:
        model.write(output, rows, seed, file_format or "csv")


def _conclude(model: "Model | Database", output: str) -> None:
    for note in model.notes:
        say(f"Note: {note}")
    say(f"Wrote {'standard output' if output == '-' else output}. {model.receipt.guarantee}")
