import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from hushtable.errors import InputError, OptionError
from hushtable.io.reading import open_exactly, table


class Unprintable:
    def __str__(self):
        raise RuntimeError


def test_objects_become_text_whatever_their_neighbours(records):
    cases = [
        *((missing, None) for missing in (None, np.nan, pd.NaT, pd.NA, decimal.Decimal("NaN"))),
        ("NA", "NA"),
        (3.0, "3"),
        (np.float32(0.1), "0.1"),
        (10**30, "1" + "0" * 30),
        (float("inf"), "inf"),
        (True, "True"),
        (b"ok", "ok"),
        (b"\xff", "\ufffd"),
        ("\ud800", "?"),
        (pd.Timestamp("2020-01-02 03:04"), "2020-01-02T03:04:00"),
        ([1], "[1]"),
    ]
    for some in [cases, *([case] for case in cases)]:
        frame = pd.DataFrame({"a": pd.Series([cell for cell, _ in some], dtype=object)})
        assert records(frame) == [{"a": text} for _, text in some]
    assert records(pd.DataFrame({"a": [Unprintable()]})) == [{"a": None}]


def test_labels_and_names():
    opened = open_exactly(pd.DataFrame(np.zeros((1, 2))))
    assert (opened.labels, opened.names) == ((0, 1), ("0", "1"))


def test_a_category_shows_nothing_of_its_levels():
    def storages(levels):
        return open_exactly(pd.DataFrame({"a": pd.Categorical(levels)})).storages

    for levels in ([f"x{i}" for i in range(300)], [1, 2], [1, 2.5], [1, "abc"], [True]):
        assert storages(levels) == storages(["red"])


def test_unusual_types_arrive_as_the_usual_ones(records):
    frame = pa.table(
        {
            "decimal": pa.array([decimal.Decimal("1.10")]),
            "duration": pa.array([datetime.timedelta(seconds=90)]),
            "time": pa.array([datetime.time(1, 0, 1)]),
            "half": pa.array(np.array([0.5], np.float16)),
            "date": pa.array([datetime.date(1961, 2, 3)], pa.date64()),
            "view": pa.array(["x"], pa.string_view()),
            "null": pa.nulls(1),
        }
    )
    (record,) = records(frame)
    exact, day = decimal.Decimal("1.10"), datetime.date(1961, 2, 3)
    assert list(record.values()) == [exact, 90, 3601, 0.5, day, "x", None]
    frame = pd.DataFrame(
        {
            "sparse": pd.arrays.SparseArray([0, 2]),
            "month": pd.period_range("2020-01", periods=2, freq="M"),
        }
    )
    assert records(frame) == [{"sparse": 0, "month": "2020-01"}, {"sparse": 2, "month": "2020-02"}]


def test_polars(records):
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({"text": ["a", None], "n": [1, None]}).with_columns(
        level=polars.col("text").cast(polars.Enum(["a", "b"]))
    )
    kinds = [(storage.kind, storage.category) for storage in open_exactly(frame).storages]
    assert kinds == [("text", False), ("integer", False), ("text", True)]
    assert records(frame) == frame.to_dicts()


def test_dask_partitions_are_delayed():
    dask_frames = pytest.importorskip("dask.dataframe")
    opened = open_exactly(dask_frames.from_pandas(pd.DataFrame({"n": range(10)}), npartitions=2))
    partitions = [partition.compute(scheduler="sync") for partition in opened.partitions]
    read = [batch["n"].to_pylist() for partition in partitions for batch in partition.batches()]
    assert read == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]


@pytest.mark.parametrize("make", [pd.DataFrame, pa.table, lambda data: pa.table(data).to_reader()])
def test_big_frames_are_sliced_and_ship_only_their_slice(make, monkeypatch):
    monkeypatch.setattr(table, "BATCH_ROWS", 1000)
    partitions = open_exactly(make({"n": np.arange(20_000)})).partitions
    assert len(partitions) == 20
    assert len(pickle.dumps(partitions[3])) < 12_000
    for _ in range(2):
        assert next(partitions[3].batches())["n"].to_pylist() == list(range(3000, 4000))


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (pa.table({"pets": [[1]]}), "'pets'"),
        (pa.table({"photo": [b"x"]}), "'photo'"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "same name"),
        (pd.DataFrame({("a", "b"): [1]}), "flatten"),
        (pa.table({"t": pa.array([0], pa.timestamp("s", "right/UTC"))}), "time zone"),
        (pd.DataFrame(), "no columns"),
    ],
)
def test_unusable_frames(frame, cause):
    with pytest.raises(InputError, match=cause):
        open_exactly(frame)


def test_file_options_do_not_apply(records):
    with pytest.raises(OptionError, match="files"):
        records(pd.DataFrame({"a": [1]}), header_row=2)
