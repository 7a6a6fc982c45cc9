"""Raw tables with no schema: how well their awkward columns survive, and what discovery costs.

python benches/real_tables.py DATA [--method mst] [--tables adult flights]
"""

import argparse
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import hushtable as ht
from hushtable.features.codec import PLACEHOLDER

DISCOVERY = (
    "row count",
    "types",
    "identifiers",
    "bounds",
    "labels and spikes",
    "shapes",
    "counting each column",
)
CHILD = ht.Range(high=14)
# In the survey's dictionary, N marks a question that is not asked of the young.
ACS_RULES = [
    ht.Forbidden({"AGEP": CHILD, "MSP": ht.Range(low=1)}),
    ht.Forbidden({"AGEP": CHILD, "PINCP": ht.Range(low=-1e9)}),
    ht.Forbidden({"AGEP": ht.Range(high=2), "EDU": ht.Range(low=1)}),
    ht.Forbidden({"AGEP": ht.Range(low=15), "MSP": "N"}),
]

Figures = dict[str, float]


def numbers(column: pd.Series) -> pd.Series:
    return pd.to_numeric(column, errors="coerce").astype(float)


def adult(table: pd.DataFrame, real: pd.DataFrame) -> Figures:
    has_placeholder = table.isin([PLACEHOLDER]).any(axis=1)
    pair = ["education", "education-num"]
    possible = pd.MultiIndex.from_frame(real[pair])
    is_possible = pd.MultiIndex.from_frame(table.loc[~has_placeholder, pair]).isin(possible)
    return {
        "capital-gain is 0, %": 100 * (table["capital-gain"] == 0).mean(),
        "40 hours a week, %": 100 * (table["hours-per-week"] == 40).mean(),
        "mean capital-gain": table["capital-gain"].mean(),
        "rows with a placeholder, %": 100 * has_placeholder.mean(),
        "impossible education pairs, %": 100 * (1 - is_possible.mean()),
    }


def flights(table: pd.DataFrame, _real: pd.DataFrame) -> Figures:
    never_left = table["dep_time"].isna()
    times = pd.to_datetime(table["time_hour"], utc=True)
    return {
        "mean dep_delay": table["dep_delay"].mean(),
        "air_time without dep_time, %": 100 * table["air_time"][never_left].notna().mean(),
        "distinct timestamps": times.nunique(),
        "timestamps in 2013, %": 100 * (times.dt.year == 2013).mean(),
        "timestamps on the hour, %": 100 * (times == times.dt.floor("h")).mean(),
    }


def acs(table: pd.DataFrame, _real: pd.DataFrame) -> Figures:
    age = numbers(table["AGEP"])
    is_broken = (
        ((age < 15) & (numbers(table["MSP"]).notna() | numbers(table["PINCP"]).notna()))
        | ((age < 3) & numbers(table["EDU"]).notna())
        | ((age >= 15) & (table["MSP"] == "N"))
    )
    return {"rows that break an age rule": is_broken.sum(), "under 15, %": 100 * (age < 15).mean()}


TABLES: dict[str, tuple[Callable[[pd.DataFrame, pd.DataFrame], Figures], ht.Schema | None]] = {
    "adult": (adult, None),
    "flights": (flights, None),
    "acs2019": (acs, ht.Schema(rules=ACS_RULES)),
}


def discovery_share(model: ht.Model) -> float:
    return 100 * sum(model.receipt.shares().get(purpose, 0) for purpose in DISCOVERY)


def compare(folder: Path, name: str, method: str, runs: int) -> pd.DataFrame:
    """Each figure in the real table, and its mean and range over the runs."""
    path, (figures, schema) = folder / f"{name}.csv.gz", TABLES[name]
    real = pd.read_csv(path, skipinitialspace=True, low_memory=False)
    models = (ht.fit(path, 1.0, schema=schema, method=method) for _ in range(runs))
    found = pd.DataFrame(
        figures(model.sample(), real) | {"budget on discovery, %": discovery_share(model)}
        for model in models
    )
    summary = found.agg(["mean", "min", "max"]).T
    summary.insert(0, "real", pd.Series(figures(real, real), dtype=np.float64))
    return summary


def outcome(path: Path, method: str) -> str:
    try:
        model = ht.fit(path, 1.0, method=method)
    except ht.Error as error:
        return f"refused: {error}"
    rows, columns = model.sample().shape
    return f"{rows:,} rows, {columns} columns, {discovery_share(model):.0f}% on discovery"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds raw/")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--tables", nargs="+", choices=TABLES, help="only these tables' figures")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ht.QualityWarning)
    raw = options.data / "raw"
    for name in options.tables or TABLES:
        table = compare(raw, name, options.method, options.runs)
        print(f"{name}\n{table.to_string(float_format='{:,.2f}'.format, na_rep='')}\n")
    if not options.tables:
        for path in sorted(raw.iterdir()):
            if {".csv", ".xlsx"}.intersection(path.suffixes):
                print(f"{path.name}: {outcome(path, options.method)}")


if __name__ == "__main__":
    main()
