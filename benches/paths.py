"""Every feature, timed on small, long and wide made-up tables that nothing was tuned to."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
import pyarrow.parquet

import hushtable as ht
from measuring import duration, print_table, seconds
from scale import made_up
from tables import coded

SHAPES = ((1_000, 6), (10_000_000, 6), (100_000, 60))


def command(*arguments: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "hushtable", *map(str, arguments)], check=True, capture_output=True
    )


def time_shape(rows: int, columns: int, scratch: Path) -> dict[str, float]:
    table = made_up(rows, columns)
    csv, parquet, saved, out = (
        scratch / name for name in ("in.csv", "in.parquet", "model", "out.csv")
    )
    arrow = pyarrow.Table.from_pandas(table)
    pyarrow.csv.write_csv(arrow, csv)
    pyarrow.parquet.write_table(arrow, parquet)
    people = table.assign(person=np.arange(rows) // 3)
    owners = pd.DataFrame({"id": np.arange(rows // 3 + 1), "kind": np.arange(rows // 3 + 1) % 5})
    state = {}
    jobs = {
        "pyarrow reads the CSV": lambda: pyarrow.csv.read_csv(csv),
        "Discover and fit independent: CSV": lambda: ht.fit(csv, 1, method="independent"),
        "The same: Parquet": lambda: ht.fit(parquet, 1, method="independent"),
        "The same: frame": lambda: ht.fit(table, 1, method="independent"),
        **{
            f"Fit {m}": lambda m=m: ht.fit(table, 1, method=m)
            for m in ("privbayes", "mst", "mwem", "aim")
        },
        "Fit auto": lambda: state.update(model=ht.fit(table, 1)),
        "Fit mst with person=": lambda: ht.fit(people, 1, method="mst", person="person"),
        "Fit mst on linked tables": lambda: ht.fit_tables(
            {"a": owners, "b": people},
            1,
            method="mst",
            person_table="a",
            links=[ht.Link("b.person", "a.id")],
        ),
        "Sample into a frame": lambda: state.update(rows=state["model"].sample(rows)),
        "Sample given a range": lambda: state["model"].sample(
            rows, given={"column 0": ht.Range(0, 3)}
        ),
        "Sample given a frame": lambda: state["model"].sample(given=state["rows"].iloc[:, :3]),
        "pyarrow writes the CSV": lambda: pyarrow.csv.write_csv(arrow, out),
        "Write CSV": lambda: state["model"].write(out, rows),
        "Write Parquet": lambda: state["model"].write(scratch / "out.parquet", rows),
        "A marginal": lambda: state["model"].marginal(table.columns[:3]),
        "Save": lambda: state["model"].save(saved),
        "Load": lambda: ht.load(saved),
        "Report": lambda: state["model"].report(scratch / "report.html"),
        "Evaluate": lambda: ht.evaluate(table, state["rows"]),
        "A private mean": lambda: ht.mechanisms.mean(
            table["column 1"], bounds=(0, 2_000), epsilon=1
        ),
        "`hushtable synth`, CSV to CSV": lambda: command("synth", csv, "-o", out, "--epsilon", 1),
        "`hushtable sample`": lambda: command("sample", saved, "-o", out, "--rows", rows),
    }
    return {name: seconds(job, 3 if rows <= 1_000 else 1) for name, job in jobs.items()}


def evaluation(folder: Path) -> None:
    """`ht.evaluate` on coded diabetes: 15,180 triples, for a table and both yardsticks."""
    table, _ = coded(folder, "diabetes")
    print(duration(seconds(lambda: ht.evaluate(table, table, bins=100), 3)), "\n")


def paths(folder: Path) -> None:
    """Each feature at ε=1 with no schema."""
    with tempfile.TemporaryDirectory() as scratch:
        columns = [time_shape(*shape, Path(scratch)) for shape in SHAPES]
    header = ["Path", *(f"{rows:,} × {width}" for rows, width in SHAPES)]
    print_table(
        header, ([name, *(duration(column[name]) for column in columns)] for name in columns[0])
    )
    print(f"`hushtable --help`: {duration(seconds(lambda: command('--help')))}")
    one = seconds(lambda: ht.mechanisms.laplace(7, sensitivity=1, epsilon=1), 99)
    print(f"Laplace noise on one count: {duration(one)}\n")
