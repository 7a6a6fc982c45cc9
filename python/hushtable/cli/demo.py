"""`hushtable demo`: the whole job on a made-up table."""

import click

from hushtable.cli.shared import showing_progress


@click.command()
@click.option("--epsilon", type=float, default=1.0, show_default=True, help="The privacy budget.")
def demo(epsilon: float) -> None:
    """Synthesize a made-up table of residents, and compare the two."""
    import pandas as pd

    from hushtable.demo import figures, residents
    from hushtable.fitting.entry import fit

    real = residents()
    with showing_progress():
        model = fit(real, epsilon)
        synthetic = model.sample()
    comparison = pd.DataFrame({"Made-up original": figures(real), "Synthetic": figures(synthetic)})
    click.echo(f"Synthetic rows, from no schema:\n\n{synthetic.head().to_string(index=False)}\n")
    click.echo(f"{model.receipt}\n\n{comparison.to_string()}\n")
    found = "".join(f"  {rule.words}\n" for rule in model.schema.rules)
    click.echo(f"Found in the noisy counts:\n{found}" if found else "", nl=bool(found))
    click.echo("On your own table: hushtable synth people.csv -o synthetic.csv --epsilon 1")
