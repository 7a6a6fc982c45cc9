"""Fuzz the model loader and the schema loader: any input gives a result or an `ht.Error`.

python benches/fuzz.py model --seconds 120
python benches/fuzz.py schema --seconds 120
"""

import argparse
import copy
import itertools
import json
import random
import resource
import sys
import tempfile
import time
import tomllib
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

import hushtable as ht
from hushtable.demo import residents
from hushtable.release.file import read_tensors, write_tensors

MEMORY_BYTES = 4 << 30
INTEGERS = [0, 1, 2, -1, 7, 255, 65_535, 65_536, 10**6, 2**31, 2**53, 2**62, -(2**62), 2**63, 2**64]
REALS = [0.0, 0.5, -0.5, 1e-9, 5e-324, 1e12, 1e19, 1e300, -1e300, 1.7e308]
TEXTS = ["", " ", "\0", "age", "(other)", "7", "0001-01-01", "9999-12-31T23:59-12:00", "Asia/Tokyo"]
ODDITIES = [*INTEGERS, *REALS, *TEXTS, True, False, [], {}, [0, 0], [[]]]
RULES = [
    ht.Forbidden({"age": ht.Range(high=20), "housing": ["owned", None]}),
    ht.FixedBy("owns", by="housing"),
    ht.Ordered("pets", "age"),
    ht.Computed("tax", "income / 5"),
    ht.Near("interviewed", "moved_in + 100"),
    ht.PerLabel("income", by="housing"),
    ht.Cycle("seen", ["hour", "day", "weekday"]),
    ht.OneOf(["rents", "shares"]),
]


def table() -> pd.DataFrame:
    rows = residents(600)
    return rows.assign(
        id=rows.index // 2,
        owns=rows["housing"] == "owned",
        rents=rows["housing"] == "rented",
        shares=rows["housing"] == "shared",
        housing=rows["housing"].astype("category"),
        pets=rows["pets"].astype("uint8"),
        score=["?", "1.5", "2"] * 200,
        seen=pd.date_range("2024-01-01", periods=600, freq="h", tz="Europe/Oslo", unit="ns"),
    )


def places(node: Any) -> Iterator[tuple[Any, Any]]:
    """Every container and key in a document. Long lists of numbers would crowd out the rest."""
    keys = list(node) if isinstance(node, dict) else range(len(node))
    for key in keys:
        if isinstance(node[key], dict | list):
            yield node, key
            yield from places(node[key])
        elif isinstance(node, dict) or key < 2 or key == len(node) - 1:
            yield node, key


def mutated(document: Any, rng: random.Random, oddities: list[Any]) -> Any:
    document = copy.deepcopy(document)
    for _ in range(rng.choice([1, 1, 2, 3])):
        found = list(places(document))
        if not found:
            break
        node, key = rng.choice(found)
        alike = [own[at] for own, at in found if at == key]
        match rng.randrange(7):
            case 0:
                del node[key]
            case 1 if isinstance(node, list):
                node.insert(key, copy.deepcopy(node[key]))
            case 1 if isinstance(node, dict):
                other, name = rng.choice([place for place in found if isinstance(place[0], dict)])
                node[name] = copy.deepcopy(other[name])
            case 2 if isinstance(node[key], int | float):
                node[key] += rng.choice([-1, 1])
            case 3 | 4:
                node[key] = copy.deepcopy(rng.choice(alike))
            case 5:
                same = [odd for odd in oddities if type(odd) is type(node[key])]
                node[key] = copy.deepcopy(rng.choice(same or oddities))
            case _:
                node[key] = copy.deepcopy(rng.choice(oddities))
    return document


def use(model: Any, folder: Path, rng: random.Random) -> None:
    """What a user would do with a model. One refusal does not excuse the other calls."""
    calls = [
        lambda: (repr(model), str(model.receipt), model.structure, model.measurements),
        lambda: model.sample(20, seed=1),
        lambda: model.save(folder / "again.model"),
    ]
    if isinstance(model, ht.Model):
        names = rng.sample(list(model.schema), min(2, len(model.schema)))
        calls += [
            lambda: model.schema.to_toml(),
            lambda: model.write(folder / rng.choice(["rows.csv", "rows.parquet"]), 20, seed=1),
            lambda: model.sample(5, seed=1, given={"age": (30, 60)}),
            lambda: ht.combine([model, model]).sample(5, seed=1),
        ]
        # With rules or people, a marginal takes a large sample.
        if not (model.schema.rules or len(model.release.tables) > 1) or rng.random() < 0.03:
            calls.append(lambda: str(model.marginal(names)))
    for call in calls:
        with suppress(ht.Error):
            call()


class ModelTarget:
    """Models whose manifest and tensors are changed and signed again, to get past the checksum."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path, self.originals = folder, folder / "fuzzed.model", []
        rows, options = table(), {"epsilon": 8, "insecure_seed": 1, "method": "mst"}
        homes, link = rows[["id", "age"]][::2], ht.Link("rows.id", "homes.id")
        for model in (
            ht.fit(rows, **options),
            ht.fit(rows, **options | {"method": "auto", "epsilon": 2}),
            ht.combine([ht.fit(rows, **options | {"method": "privbayes"})] * 2),
            ht.fit(rows, schema=ht.Schema(rules=RULES), **options | {"epsilon": 60}),
            ht.fit(rows.iloc[:, :8], person="id", **options),
            ht.fit_tables(
                {"homes": homes, "rows": rows[["id", "pets"]]},
                person_table="homes",
                links=[link],
                **options,
            ),
        ):
            model.save(self.path)
            self.originals.append(read_tensors(self.path))

    def __call__(self, rng: random.Random) -> None:
        tensors = copy.deepcopy(rng.choice(self.originals))
        name = rng.choice(["manifest"] * 8 + ["floats", "merges"])
        if name == "manifest":
            manifest = json.loads(tensors[name].tobytes())
            del manifest["receipt"]["steps"][2:]
            text = json.dumps(mutated(manifest, rng, [*ODDITIES, None]))
            tensors[name] = np.frombuffer(text.encode(), np.uint8)
        else:
            start = rng.randrange(len(tensors[name]) + 1)
            value = rng.choice([*REALS, np.nan] if name == "floats" else [0, 1, 9, 65_535])
            tensors[name][start : start + rng.choice([1, 5, 500])] = value
        write_tensors(tensors, self.path)
        use(ht.load(self.path), self.folder, rng)


class SchemaTarget:
    """Schema files that are changed as documents or as bytes, and then used in a fit."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path, self.table = folder, folder / "fuzzed.toml", table()
        self.table.to_csv(folder / "table.csv", index=False)
        found = ht.fit(self.table, 8, method="independent", insecure_seed=1).schema
        self.original = tomllib.loads(ht.Schema(found, RULES).to_toml())

    def __call__(self, rng: random.Random) -> None:
        kinds = ["text", "identifier", "real", "integer", "datetime", "boolean", "categorical"]
        document = copy.deepcopy(self.original)
        if rng.random() < 0.3:
            document["columns"][rng.choice(list(self.table))] = {"type": rng.choice(kinds)}
        if rng.random() < 0.5:
            del document["rules"]
        oddities = [*ODDITIES, np.inf, np.nan, "microsecond"]
        content = bytearray(tomli_w.dumps(mutated(document, rng, oddities)).encode())
        if content and rng.random() < 0.1:
            content[rng.randrange(len(content))] = rng.randrange(256)
        self.path.write_bytes(content)
        source = rng.choice([self.table, self.folder / "table.csv"])
        epsilon, seed = rng.choice([0.1, 2, 50]), rng.randrange(100)
        model = ht.fit(source, epsilon, schema=self.path, method="independent", insecure_seed=seed)
        use(model, self.folder, rng)
        model.save(self.folder / "again.model")
        try:
            ht.load(self.folder / "again.model")
        except ht.ModelFileError as error:
            raise AssertionError("a fitted model does not load") from error


TARGETS = {"model": ModelTarget, "schema": SchemaTarget}


def outcomes(name: str, folder: Path, first_seed: int = 0) -> Iterator[str]:
    """For each seed in turn: "result", "refused", or the traceback of a failure."""
    with warnings.catch_warnings(action="ignore", category=ht.QualityWarning):
        target = TARGETS[name](folder)
    for seed in itertools.count(first_seed):
        outcome = "result"
        with warnings.catch_warnings(action="error"):
            warnings.simplefilter("ignore", ht.QualityWarning)
            try:
                target(random.Random(seed))
            except ht.Error:
                outcome = "refused"
            except KeyboardInterrupt:
                raise
            except BaseException:  # a panic in Rust is not an Exception
                outcome = f"seed {seed}\n{traceback.format_exc(-4)}"
        yield outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    end, tally, seen = time.monotonic() + options.seconds, Counter[str](), set()
    with tempfile.TemporaryDirectory() as folder:
        for outcome in outcomes(options.target, Path(folder), options.first_seed):
            is_failure = outcome not in ("result", "refused")
            tally["failed" if is_failure else outcome] += 1
            if is_failure and (trace := tuple(outcome.splitlines()[1:-1])) not in seen:
                seen.add(trace)
                print(outcome, flush=True)
            if time.monotonic() > end:
                break
    print(dict(tally))
    sys.exit(bool(tally["failed"]))


if __name__ == "__main__":
    main()
