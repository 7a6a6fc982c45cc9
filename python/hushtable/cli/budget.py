"""`hushtable budget`: create a ledger, or show one."""

from pathlib import Path

import click

from hushtable.base.terminal import printable


@click.command()
@click.argument("ledger", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--epsilon", type=float, help="Create the ledger, with this cap on ε.")
@click.option("--delta", type=float, help="The cap on δ.  [default: 1e-6; 0 admits only pure DP]")
def budget(ledger: Path, epsilon: float | None, delta: float | None) -> None:
    """Show what a ledger has spent and has left. With --epsilon, create it first."""
    from rich.console import Console
    from rich.table import Table

    from hushtable.accounting import Accountant
    from hushtable.accounting.accountant import rounded_down
    from hushtable.accounting.cost import DEFAULT_DELTA

    if epsilon is not None:
        accountant = Accountant(epsilon, 1e-6 if delta is None else delta, ledger)
    elif delta is None:
        accountant = Accountant.open(ledger)
    else:
        raise click.UsageError("--delta is part of a new ledger's cap; give --epsilon too")

    console = Console(markup=False, highlight=False, emoji=False)
    if entries := accountant.entries:
        table = Table("Time (UTC)", "Label", "Group", "Cost", box=None, pad_edge=False)
        for entry in entries:
            label, group = printable(entry.label), printable("=".join(entry.group or ()))
            table.add_row(f"{entry.time:%Y-%m-%d %H:%M}", label, group, str(entry.cost))
        console.print(table, "")
    console.print(f"Cap    ε={accountant.epsilon:g}, δ={accountant.delta:g}")
    console.print(f"Spent  {accountant.spent}")
    console.print(f"Left   ε={rounded_down(accountant.affordable())} for one pure release")
    if fit_delta := min(accountant.delta, DEFAULT_DELTA):
        fit_epsilon = rounded_down(accountant.affordable(fit_delta))
        console.print(f"  or   ε={fit_epsilon} for one fit at δ={fit_delta:g}")
