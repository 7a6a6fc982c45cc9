import datetime
import decimal

import msgspec
import pandas as pd
import pyarrow as pa
import pytest

from hushtable.errors import Error
from hushtable.io.reading import open_exactly
from hushtable.io.restoring import restore
from hushtable.io.storage import Storage
from hushtable.io.to_pandas import to_frame

DAY = datetime.date(1961, 12, 31)
MOMENT = pd.Timestamp("2020-06-01 12:30")
COLUMNS = [
    *(pd.Series([2, 1], dtype=dtype) for dtype in ("int64", "int8", "uint64")),
    *(pd.Series([2, None], dtype=dtype) for dtype in ("Int64", "UInt8", "int16[pyarrow]")),
    *(pd.Series([0.5, None], dtype=d) for d in ("float64", "float32", "float16", "Float32")),
    pd.Series([True, False]),
    pd.Series([True, False], dtype="boolean"),
    *(
        pd.Series(["b", None, "a"], dtype=dtype)
        for dtype in ("str", "string", "string[python]", object, pd.ArrowDtype(pa.string()))
    ),
    pd.Series(["a", None, "b"], dtype="category"),
    pd.Series(["a", None, "b"], dtype=object).astype("category"),
    pd.Series(["a", None], dtype=pd.ArrowDtype(pa.dictionary(pa.int32(), pa.string()))),
    *(pd.Series([MOMENT, None], dtype=f"datetime64[{unit}]") for unit in ("s", "us", "ns")),
    *(pd.Series([MOMENT, None]).dt.tz_localize(zone) for zone in ("Asia/Tokyo", "UTC", "+05:30")),
    pd.Series([DAY, None], dtype="date32[pyarrow]"),
    pd.Series([pd.Timedelta("1.5s"), None]),
    pd.Series([datetime.time(1, 2), None], dtype=pd.ArrowDtype(pa.time32("s"))),
    pd.Series([decimal.Decimal("1.10"), None], dtype=pd.ArrowDtype(pa.decimal128(5, 2))),
]


def as_sampled(column, storage):
    """A column that was read, in the type that sampling gives it."""
    usual = Storage(storage.kind, zone=storage.zone).arrow_type
    return column.cast(usual).combine_chunks()


@pytest.mark.parametrize("encode", [False, True])
@pytest.mark.parametrize("series", COLUMNS, ids=lambda series: str(series.dtype))
def test_a_column_comes_back_as_it_went_in(series, encode):
    frame = pd.DataFrame({0: series})
    table = open_exactly(frame)
    (storage,) = msgspec.json.decode(msgspec.json.encode(table.storages), type=list[Storage])
    column = as_sampled(next(table.partitions[0].batches())["0"], storage)
    result = to_frame([column.dictionary_encode() if encode else column], table.labels, [storage])
    pd.testing.assert_frame_equal(result, frame, check_column_type=False)
    assert to_frame([column[:0]], table.labels, [storage])[0].dtype.name == series.dtype.name
    result.iloc[1, 0] = result.iloc[0, 0]
    assert result.iloc[1, 0] == frame.iloc[0, 0]


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([1, 2], "int64"),
        ([1, None], "Int64"),
        ([True, None], "boolean"),
        ([0.5, None], "float64"),
        ([DAY, None], "datetime64[us]"),
    ],
)
def test_untyped_columns_take_their_natural_dtype(values, dtype):
    assert to_frame([pa.chunked_array([values])], ["a"], [Storage()])["a"].dtype == dtype


def test_objects_come_back_as_objects():
    columns = [pa.array([1, None]), pa.array([DAY, None])]
    frame = to_frame(columns, ["a", "b"], [Storage(holder="object")] * 2)
    assert frame.to_dict("list") == {"a": [1, None], "b": [DAY, None]}


def test_levels_are_the_released_labels():
    column = pa.DictionaryArray.from_arrays(pa.array([1, None], pa.uint8()), ["z", "a"])
    result = to_frame([column], ["a"], [Storage("text", category=True)])["a"]
    assert (list(result.cat.categories), list(result.cat.codes)) == (["z", "a"], [1, -1])


@pytest.mark.parametrize(
    ("values", "storage"),
    [
        ([300], Storage("integer", form="int8")),
        ([1.5], Storage("integer")),
        (["(other)"], Storage("integer", nullable=False, holder="masked")),
        ([1, None], Storage("integer", nullable=False)),
        ([1e300], Storage("real", form="float32")),
        ([1e6], Storage("real", form="decimal", digits=(5, 2))),
        ([2**60 + 1], Storage("real")),
        ([2], Storage("boolean")),
        ([datetime.datetime(2500, 1, 1)], Storage("timestamp", unit="ns")),
        ([MOMENT], Storage("date")),
    ],
)
def test_what_the_stored_type_cannot_hold_is_kept(values, storage):
    column = pa.array(values)
    assert restore([column], [storage]) == [column]
    assert to_frame([column], ["a"], [storage])["a"][0] == values[0]


def test_limits():
    assert Storage("integer", form="uint8").limits == (0, 255)
    assert Storage("real", form="decimal", digits=(5, 2)).limits == (-999.99, 999.99)
    assert Storage("integer").limits is Storage("timestamp").limits is Storage().limits is None
    low, high = Storage("timestamp", unit="ns").limits
    assert [pd.Timestamp(int(end) * 10**9).year for end in (low, high)] == [1677, 2262]


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "text", "form": "int8"},
        {"kind": "real", "form": "decimal"},
        {"kind": "real", "form": "decimal", "digits": [10**9, 0]},
        {"kind": "timestamp", "zone": "../../people"},
        {"kind": "timestamp", "zone": "dateutil/UTC"},
        {"kind": "timestamp", "zone": ""},
    ],
)
def test_bad_saved_values_are_refused(fields):
    with pytest.raises(Error, match="storage type"):
        msgspec.convert(fields, Storage)
