"""Order, partitions and buckets decide nothing: under one seed, the model is the same."""

import numpy as np
import pytest

import hushtable as ht
from hushtable.privacy import executors, join
from privacy.audit import saved


def in_files(table, folder, parts, suffix):
    folder.mkdir(parents=True)
    rows = np.random.default_rng(parts).permutation(len(table))
    for number, own in enumerate(np.array_split(rows, parts)):
        getattr(table.iloc[own], f"to_{suffix}")(folder / f"{number}.{suffix}", index=False)
    return folder


@pytest.fixture(params=["one bucket", "many buckets", "spilled"])
def scatter(request, monkeypatch):
    """Call it to change how rows are held."""

    def change():
        if request.param != "one bucket":
            monkeypatch.setattr(join, "BUCKET_CELLS", 7_000)
        if request.param == "spilled":
            monkeypatch.setattr(executors, "MEMORY_BYTES", 0)

    return change


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_table_of_people(visits, tmp_path, scatter, suffix):
    def model(parts):
        folder = in_files(visits, tmp_path / str(parts), parts, suffix)
        return saved(ht.fit(folder, 5, person="patient", method="mst", insecure_seed=1))

    whole = model(1)
    scatter()
    assert model(3) == whole


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_linked_tables(shop, tmp_path, scatter, suffix):
    tables = shop["tables"]
    # Several different rows for one key, of which the same one must stand for the person.
    tables["users"] = tables["users"].iloc[np.r_[:4_000, :500]].copy()
    tables["users"].iloc[4_000:, 1] = "trial"

    def model(parts):
        folders = {
            name: in_files(tables[name], tmp_path / str(parts) / name, parts, suffix)
            for name in ("users", "orders", "items")
        }
        return saved(ht.fit_tables(**shop | {"tables": tables | folders}))

    whole = model(1)
    scatter()
    assert model(3) == whole


def test_more_buckets_than_people(shop, monkeypatch):
    shop["tables"] = {name: table[:6] for name, table in shop["tables"].items()}
    whole = saved(ht.fit_tables(**shop | {"epsilon": 500}))
    monkeypatch.setattr(join, "BUCKET_CELLS", 2)
    assert saved(ht.fit_tables(**shop | {"epsilon": 500})) == whole
