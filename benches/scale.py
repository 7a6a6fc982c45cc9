"""Tables larger than memory, on one machine and on Dask. Needs 8 GB of temporary space."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from measuring import duration, in_new_process, print_table

PART_ROWS = 1_000_000
CLUSTER = """
from distributed import Client
import dask
dask.config.set({"distributed.worker.multiprocessing-method": "spawn"})
client = Client(n_workers=2, threads_per_worker=1, dashboard_address=None)
client.run(eval, "__import__('hushtable').fit.__name__")
"""


def write_resampled(folder: Path, path: Path, rows: int) -> None:
    adult = pa.Table.from_pandas(
        pd.read_csv(folder / "raw" / "adult.csv.gz", skipinitialspace=True)
    )
    rng = np.random.default_rng(0)
    with pq.ParquetWriter(path, adult.schema, store_schema=False) as writer:
        for _ in range(rows // PART_ROWS):
            writer.write_table(adult.take(rng.integers(len(adult), size=PART_ROWS)))


def made_up(rows: int, columns: int, seed: int = 0) -> pd.DataFrame:
    """Numbers, counts and labels that depend on a few shared factors."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(6, rows))
    words = np.array([f"group {letter}" for letter in "abcdefghijkl"])

    def column(place: int) -> object:
        value = factors[place % 6] + 0.5 * factors[place // 6 % 6] + rng.normal(size=rows)
        if place % 3 == 2:
            return pa.array(words).take((value * 1.5 + 6).clip(0, 11).astype(int)).to_pandas()
        return np.exp(value / 2 + 5).round(2) if place % 3 else rng.poisson(np.exp(value / 3 + 1))

    return pd.DataFrame({f"column {place}": column(place) for place in range(columns)})


def scale(folder: Path) -> None:
    """The default method with no schema, on Parquet resampled from raw adult."""

    def row(name: str, job: str, floor: float, floor_name: str, setup: str = "") -> list[object]:
        elapsed, peak = in_new_process(job, setup)
        times.append(elapsed)
        return [
            name,
            duration(elapsed),
            f"{peak:,.0f} MB",
            f"{floor_name}, {duration(floor)}",
            f"{elapsed / floor:.2f}×",
        ]

    def rows():
        for count in (10**6, 10**7, 10**8):
            write_resampled(folder, source, count)
            read = f"for _ in pq.ParquetFile({str(source)!r}).iter_batches({PART_ROWS}): pass"
            floor, _ = in_new_process(read, "import pyarrow.parquet as pq")
            yield row(
                f"Fit, {count:,} rows",
                f"ht.fit({str(source)!r}, 1).save({model!r})",
                floor,
                "pyarrow reads",
            )
        yield row(
            "The same on two Dask workers",
            f"ht.fit({str(source)!r}, 1, client=client)",
            times[-1],
            "local fit",
            CLUSTER,
        )
        batch = (
            f"import pyarrow.parquet as pq; ht.load({model!r}).write({output!r}, {PART_ROWS})\n"
            f"batch = pq.read_table({output!r})\n"
            f"writer = pq.ParquetWriter({output!r}, batch.schema)"
        )
        write = "for _ in range(100): writer.write_table(batch)"
        yield row(
            "Write 100,000,000 rows",
            f"ht.load({model!r}).write({output!r}, 10**8)",
            in_new_process(write, batch)[0],
            "pyarrow writes",
        )

    times: list[float] = []
    with tempfile.TemporaryDirectory() as scratch:
        source, model, output = (
            Path(scratch, "in.parquet"),
            f"{scratch}/model",
            f"{scratch}/out.parquet",
        )
        print_table(["Job", "Time", "Peak memory", "Against", "Ratio"], rows())


def wide(folder: Path) -> None:
    """The default method with no schema on 100,000 made-up rows of 200 columns."""
    elapsed, peak = in_new_process(
        "ht.synthesize(table, 1)", "from scale import made_up; table = made_up(100_000, 200)"
    )
    print(f"200 columns: {duration(elapsed)}, {peak:,.0f} MB\n")
