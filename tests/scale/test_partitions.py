"""Where the rows live, and how they are split, changes nothing."""

import gc
import os
import stat
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.base.progress import listener
from hushtable.demo import residents
from hushtable.privacy import executors
from hushtable.release import batches
from hushtable.release.decoding import decode
from hushtable.release.sampling import draw

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def table():
    # The types that Parquet gives back, since a storage type is an input of the fit.
    stored = {"age": "Int64", "pets": "Int64", "moved_in": "datetime64[us]"}
    stored["interviewed"] = "datetime64[us]"
    return residents(12_000).astype(stored).assign(who=np.arange(12_000) // 3)


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def in_parts(table, folder, parts, suffix="parquet"):
    folder.mkdir()
    shuffled = table.sample(frac=1, random_state=parts)
    for number in range(parts):
        getattr(shuffled[number::parts], f"to_{suffix}")(folder / f"{number}.{suffix}", index=False)
    return folder


def outcome(source, **options):
    model = ht.fit(source, 2, method="privbayes", insecure_seed=3, **options)
    return model.receipt, model.schema, model.sample(300, seed=0).astype(str).values.tolist()


@pytest.mark.parametrize("person", [None, "who"])
def test_memory_disk_and_cluster_give_one_model(table, client, tmp_path, monkeypatch, person):
    expected = outcome(table, person=person)
    folder = in_parts(table, tmp_path / "five", 5)
    assert outcome(folder, person=person) == expected
    monkeypatch.setattr(executors, "MEMORY_BYTES", 0)
    monkeypatch.setattr("hushtable.privacy.join.BUCKET_CELLS", 20_000)
    assert outcome(in_parts(table, tmp_path / "two", 2) / "*.parquet", person=person) == expected
    assert outcome(folder, person=person, client=client) == expected


def test_text_parts_give_one_model_however_they_are_split(table, tmp_path):
    assert outcome(in_parts(table, tmp_path / "a", 1, "csv")) == outcome(
        in_parts(table, tmp_path / "b", 4, "csv")
    )


def test_a_dask_frame_is_accepted_with_or_without_a_client(table, client):
    import dask.dataframe

    frame = dask.dataframe.from_pandas(table, npartitions=3)
    assert outcome(frame, client=client) == outcome(frame) == outcome(table)


def test_killing_a_worker_changes_neither_result_nor_spend(table, client, tmp_path):
    folder, killed = in_parts(table, tmp_path / "parts", 6), []

    def kill_once(stage):
        if stage == "Counting each column" and not killed:
            holder = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
            killed.append(client.run(os.getpid)[holder])
            os.kill(killed[0], 9)

    accountant, token = ht.Accountant(5, 1e-6), listener.set(kill_once)
    try:
        survived = outcome(folder, client=client, accountant=accountant)
    finally:
        listener.reset(token)
    assert killed
    assert survived == outcome(folder)
    assert len(accountant.entries) == 1


def test_workers_write_the_same_parts_as_this_process(table, client, tmp_path):
    model = ht.fit(table, 1, method="mst")
    model.write(f"{tmp_path}/here/", 5_000, seed=1)
    model.write(f"{tmp_path}/there/", 5_000, seed=1, client=client)
    assert pd.read_parquet(tmp_path / "here").equals(pd.read_parquet(tmp_path / "there"))


def test_parts_that_disagree_are_refused_by_name(table, tmp_path):
    folder = in_parts(table, tmp_path / "parts", 2)
    table.drop(columns="pets").to_parquet(folder / "odd.parquet")
    with pytest.raises(ht.InputError, match=r"odd\.parquet"):
        ht.fit(folder, 1)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and nameless files")
def test_spilled_rows_are_private_and_leave_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(executors, "MEMORY_BYTES", 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    executor = executors.LocalExecutor()
    shards = executor.keep(lambda size: [np.arange(size)], [5, 7])
    assert sorted(executor.run(lambda blocks: len(next(blocks)), shards)) == [5, 7]
    assert stat.S_IMODE(os.fstat(executor._file.fileno()).st_mode) == 0o600
    assert not any(tmp_path.iterdir())
    executor.close()
    assert executor._file.closed


def test_written_batches_are_the_rows_of_sample(table, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_MOST_BATCH_ROWS", 700)
    model = ht.fit(table, 1, method="mst", schema={"who": ht.Identifier()})
    model.write(tmp_path / "out.parquet", 2_000, seed=4)
    written = pd.read_parquet(tmp_path / "out.parquet")
    assert written.astype(str).equals(model.sample(2_000, seed=4).astype(str))
    assert written["who"].is_unique


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="cores cannot be limited here")
def test_a_seed_gives_the_same_rows_on_any_number_of_threads():
    script = (
        "import os, sys;"
        "os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])]);"
        "import pandas, hushtable; from hushtable.demo import residents;"
        "rows = hushtable.fit(residents(3000), 3, insecure_seed=1).sample(1_200_000, seed=2);"
        "print(pandas.util.hash_pandas_object(rows).sum())"
    )

    def digest(threads):
        environment = os.environ | {"RAYON_NUM_THREADS": threads}
        return subprocess.check_output(
            [sys.executable, "-W", "ignore", "-c", script, threads], env=environment
        )

    assert digest("1") == digest("5")


def test_a_batch_is_freed_without_waiting_for_the_collector():
    release = ht.fit(residents(2_000), 1, method="mst", insecure_seed=1).release
    samples = draw(release, 100, np.random.default_rng(0))
    kept = weakref.ref(samples[0])
    gc.disable()
    try:
        decode(release, release.layouts[0], samples)
        del samples
        assert kept() is None
    finally:
        gc.enable()
