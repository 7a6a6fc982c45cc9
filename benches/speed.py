"""Times beside the public tools, and beside NumPy."""

from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import hushtable as ht
from hushtable import _core
from hushtable.methods import METHODS
from measuring import duration, in_new_process, print_table, seconds
from peers import run_peer
from tables import coded, marginal_error

ROWS = 10_000_000


def peers(folder: Path) -> None:
    """Fit and sample, beside a peer on the same machine. dpmm's MST stands in for its AIM."""

    def row(method: str, name: str, job: str, delta: float = 1e-9) -> list[str]:
        table, schema = coded(folder, name)
        peer, theirs, rows = run_peer(job, folder)
        synthesize = partial(
            ht.synthesize, table, 1, delta, schema=schema, method=method, n=len(table)
        )
        ours = seconds(synthesize, 9 if job == method else 3)
        error = f"{marginal_error(table, pd.read_csv(rows)):.4f}" if job == method else ""
        return [
            f"{method}, {name}",
            duration(ours),
            f"{peer}, {job}",
            duration(theirs),
            f"{theirs / ours:,.0f}×",
            error,
        ]

    jobs = [
        ("privbayes", "adult", "privbayes"),
        ("mst", "adult", "mst"),
        ("mwem", "binary", "mwem", 0),
        ("aim", "adult", "mst"),
        ("auto", "adult", "mst"),
        ("auto", "diabetes", "mst"),
    ]
    print_table(
        ["Job", "hushtable", "Peer", "Peer's time", "Ratio", "Peer's error"],
        (row(*job) for job in jobs),
    )


def kernels(folder: Path) -> None:
    """Noise, counting and sampling on ten million rows, beside NumPy."""
    table, schema = coded(folder, "adult")
    rng, counts = np.random.default_rng(), np.arange(ROWS)
    sizes = (table.max() + 1).tolist()
    codes = np.ascontiguousarray(table.to_numpy(np.uint16)[rng.integers(len(table), size=ROWS)].T)
    triples = list(combinations(range(len(sizes)), 3))
    model, shares = ht.fit(table, 1, schema=schema), rng.dirichlet(np.ones(16))

    def count_with_numpy() -> None:
        for triple in triples[::35]:
            np.bincount(
                np.ravel_multi_index([codes[c] for c in triple], [sizes[c] for c in triple])
            )

    jobs = {
        "Exact Laplace noise": (
            lambda: ht.mechanisms.laplace(counts, sensitivity=1, epsilon=0.1),
            seconds(lambda: rng.laplace(0, 10, ROWS)),
        ),
        "Exact Gaussian noise": (
            lambda: ht.mechanisms.gaussian(counts, sensitivity=1, rho=0.005),
            seconds(lambda: rng.normal(0, 10, ROWS)),
        ),
        "Counting all 455 triples": (
            lambda: _core.count(codes, sizes, triples),
            seconds(count_with_numpy, 1) * 35,
        ),
        "Sampling adult into a frame": (
            lambda: model.sample(ROWS),
            seconds(lambda: rng.choice(16, ROWS, p=shares)) * 15,
        ),
    }
    timed = ((name, seconds(job), theirs) for name, (job, theirs) in jobs.items())
    rows = (
        [name, duration(ours), duration(theirs), f"{theirs / ours:.1f}×"]
        for name, ours, theirs in timed
    )
    print_table(["Ten million", "hushtable", "NumPy", "Ratio"], rows)
    for job in ("laplace", "gaussian"):
        peer, theirs, _ = run_peer(job, folder)
        print(f"{peer}, exact {job} noise, scaled up from 200,000 counts: {duration(theirs)}")
    print()


def memory(folder: Path) -> None:
    """Peak memory of a whole process that fits and samples."""

    def peak(name: str, method: str) -> str:
        setup = f"import pathlib, tables; folder = pathlib.Path({str(folder)!r})"
        job = f"table, schema = tables.coded(folder, {name!r})\n"
        job += f"ht.synthesize(table, 1, schema=schema, method={method!r})"
        return f"{in_new_process(job, setup)[1]:.0f} MB"

    print_table(
        ["Table", *METHODS],
        ([name, *(peak(name, m) for m in METHODS)] for name in ("adult", "diabetes")),
    )
