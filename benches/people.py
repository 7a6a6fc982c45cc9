"""Accuracy with a person as the unit of privacy, at ε=1 and with no schema.

Usage: python benches/people.py DATA_FOLDER [--method auto] [--runs 5] [--only NAME ...]
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import hushtable as ht

Figures = dict[str, float]


def diabetes(folder: Path, method: str) -> Figures:
    path = folder / "raw" / "diabetes.csv.gz"
    real = pd.read_csv(path, usecols=["patient_nbr", "age", "number_emergency"])
    start, cpu_start = time.perf_counter(), time.process_time()
    synthetic = ht.synthesize(path, 1.0, person="patient_nbr", method=method)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    bands = real.age.value_counts(normalize=True).loc[lambda shares: shares > 0.02].index
    return {
        "seconds": seconds,
        "CPU seconds": cpu_seconds,
        "mean number_emergency": synthetic.number_emergency.mean(),
        "mean number_emergency, real": real.number_emergency.mean(),
        "rows per patient": len(synthetic) / synthetic.patient_nbr.nunique(),
        "rows per patient, real": len(real) / real.patient_nbr.nunique(),
        "% of patients with two sexes": 100
        * (synthetic.groupby("patient_nbr").gender.nunique() > 1).mean(),
        "age bands over 2% that are absent": len(set(bands) - set(synthetic.age)),
    }


def flights(folder: Path, method: str) -> Figures:
    files = {"planes": "planes.csv", "flights": "flights.csv.gz", "airlines": "airlines.csv"}
    paths = {name: folder / "raw" / file for name, file in files.items()}
    links = [
        ht.Link("flights.tailnum", "planes.tailnum"),
        ht.Link("flights.carrier", "airlines.carrier"),
    ]
    tables = ht.fit_tables(
        paths, 1.0, person_table="planes", links=links, public=["airlines"], method=method
    ).sample()
    planes, flown = tables["planes"], tables["flights"]
    real_planes = pd.read_csv(paths["planes"]).tailnum
    real_flown = pd.read_csv(paths["flights"], usecols=["tailnum"]).tailnum.isin(real_planes)
    resolves = flown.tailnum.isin(planes.tailnum) & flown.carrier.isin(tables["airlines"].carrier)
    return {
        "planes": len(planes),
        "planes, real": len(real_planes),
        "flights per plane": len(flown) / len(planes),
        "flights per plane, real": real_flown.sum() / len(real_planes),
        "flights with a key that does not resolve": (~resolves).sum(),
    }


def _made_up_shop(people: int = 30_000) -> dict[str, pd.DataFrame]:
    """Members order more often, and people in the north spend more."""
    rng = np.random.default_rng(0)
    is_member, is_north = rng.random(people) < 0.3, rng.random(people) < 0.5
    users = pd.DataFrame(
        {
            "id": np.arange(people),
            "plan": np.where(is_member, "member", "guest"),
            "region": np.where(is_north, "north", "south"),
            "age": rng.integers(18, 80, people),
        }
    )
    owners = np.repeat(users.id, rng.poisson(np.where(is_member, 4.0, 1.0))).to_numpy()
    orders = pd.DataFrame(
        {
            "id": np.arange(len(owners)),
            "user_id": owners,
            "product_id": rng.binomial(19, 0.4, len(owners)),
            "value": rng.lognormal(np.where(is_north[owners], 4.2, 3.5), 0.5).round(2),
        }
    )
    products = pd.DataFrame({"id": range(20), "name": [f"product {n}" for n in range(20)]})
    return {"users": users, "orders": orders, "products": products}


def _shop_shares(tables: dict[str, pd.DataFrame]) -> "pd.Series[float]":
    users, orders = tables["users"].set_index("id"), tables["orders"]
    counts = orders.user_id.value_counts().reindex(users.index, fill_value=0)
    regions = orders.user_id.map(users.region)
    shares = {
        "with no orders": (counts == 0).groupby(users.plan).mean(),
        "with 3 or more orders": (counts >= 3).groupby(users.plan).mean(),
        "orders over 50": (orders.value > 50).groupby(regions).mean(),
    }
    return 100 * pd.concat(shares)


def shop(_folder: Path, method: str) -> Figures:
    real = _made_up_shop()
    links = [ht.Link("orders.user_id", "users.id"), ht.Link("orders.product_id", "products.id")]
    database = ht.fit_tables(
        real, 1.0, person_table="users", links=links, public=["products"], method=method
    )
    truth = _shop_shares(real)
    errors = (_shop_shares(database.sample()).reindex(truth.index, fill_value=0) - truth).abs()
    return {
        f"points off: {group}, {share} (real {truth[share, group]:.1f}%)": error
        for (share, group), error in errors.items()
    }


def secret(_folder: Path, method: str) -> Figures:
    people = np.r_[np.arange(10_000) // 2, np.full(5_000, -1)]
    labels = np.where(people < 0, "secret", np.where(people % 3, "red", "blue"))
    table = pd.DataFrame({"person": people, "label": labels})
    model = ht.fit(table, 1.0, person="person", method=method)
    return {
        "released labels that one person holds": "secret" in model.schema["label"].labels,
        "most rows of a synthetic person": model.sample().person.value_counts().max(),
    }


BENCHES: dict[str, Callable[[Path, str], Figures]] = {
    bench.__name__: bench for bench in (diabetes, flights, shop, secret)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds raw/diabetes.csv.gz and the flights")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=BENCHES, default=list(BENCHES))
    options = parser.parse_args()
    warnings.simplefilter("ignore", ht.QualityWarning)
    for name in options.only:
        runs = [BENCHES[name](options.folder, options.method) for _ in range(options.runs)]
        summary = pd.DataFrame(runs, dtype=float).agg(["mean", "min", "max"]).T
        print(f"{name}, {options.runs} runs\n{summary.round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
