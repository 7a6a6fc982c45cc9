"""No cell can raise, warn or change the model except through the noise, whatever its type."""

import datetime as dt
import warnings
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hushtable as ht
from hushtable.features.bucketizers import Forms, Keys, Remainders, Steps, Strides
from hushtable.features.cells import Cells, keys_of
from hushtable.features.codec import Codec
from hushtable.features.packings import PackedAs, Packings
from hushtable.features.scale import Scale
from privacy.audit import check_neighbour, record

ROWS = 400
INT32, INT64 = [-(2**31), 2**31 - 1], [-(2**63), 2**63 - 1]
FLOATS = [np.nan, np.inf, -np.inf, -0.0, 5e-324, 1.7e308, -1.7e308]
TEXTS = [
    *(
        "",
        " ",
        "\0",
        "nan",
        "1e999",
        "-1e308",
        "1e-999",
        "9" * 400,
        "1,2,3",
        "١٢٣",
        "İß",
        "x" * 9999,
    ),
    *("0000-00-00", "9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00+23:59", "2021-02-30"),
]


class Unprintable:
    def __str__(self):
        raise RuntimeError("secret")


OBJECTS = [
    *(*FLOATS, 10**5000, 2**64, True, 1j, b"\xff", "\ud800", [1], {"a": 1}, np.arange(2)),
    *(Decimal("sNaN"), Decimal("1e9999"), dt.date.max, dt.datetime.min, dt.timedelta.max),
    *(pd.NaT, pd.NA, np.datetime64("NaT", "s"), np.datetime64(2**62, "s"), Unprintable()),
]


def arrow(kind, usual, odd, via=None):
    def build(cells):
        return pa.array(cells, kind) if via is None else pa.array(cells, via).view(kind)

    return build, usual, [*odd, None]


def pandas(dtype, usual, odd):
    return partial(pd.Series, dtype=dtype), usual, odd


def instants(unit, zone=None):
    second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[unit]
    usual = [1_600_000_000 * second, 1_700_000_000 * second]
    return arrow(pa.timestamp(unit, zone), usual, [*INT64, 2**50, -(2**40)], pa.int64())


COLUMNS = {
    "int8": arrow(pa.int8(), [1, 2], [-128, 127]),
    "int64": arrow(pa.int64(), [1, 2], INT64),
    "uint64": arrow(pa.uint64(), [1, 2], [2**64 - 1, 2**63]),
    "float16": arrow(pa.float16(), [0x3C00, 0x4100], [0x7C00, 0x7BFF, 0x7D00], pa.uint16()),
    "float32": arrow(pa.float32(), [0.1, 2.5], [*FLOATS[:4], 3.4e38, 1e-45]),
    "float64": arrow(pa.float64(), [0.1, 2.5], FLOATS),
    "signalling": arrow(pa.float64(), [1023 << 52, 1 << 62], [(2047 << 52) + 1], pa.uint64()),
    "decimal": arrow(pa.decimal256(76, 2), [1, 2], [10**74 - 1, 1 - 10**74]),
    "date32": arrow(pa.date32(), [19_000, 19_400], INT32, pa.int32()),
    "date64": arrow(pa.date64(), [0, 86_400_000], [*INT64, 1], pa.int64()),
    "time": arrow(pa.time64("us"), [10**9, 10**10], INT64, pa.int64()),
    "duration": arrow(pa.duration("s"), [60, 90], INT64, pa.int64()),
    "seconds": instants("s"),
    "nanoseconds": instants("ns"),
    "seconds in a zone": instants("s", "America/New_York"),
    "microseconds in a zone": instants("us", "Pacific/Apia"),
    "nanoseconds at an offset": instants("ns", "+05:30"),
    "boolean": arrow(pa.bool_(), [True, False], []),
    "text": arrow(pa.string(), ["a", "b"], TEXTS),
    "text that is not UTF-8": arrow(pa.string(), [b"a", b"b"], [b"\xff", b"a\xc3"], pa.binary()),
    "written numbers": pandas(object, ["1.25", "2.5"], TEXTS),
    "written dates": pandas(object, ["2020-01-31", "2021-06-15"], TEXTS),
    "written times": pandas(object, ["14:05", "9:30"], [*TEXTS, "24:00", "99:99", "1:05 pm"]),
    "written months": pandas(object, ["2024-01", "2023-06"], [*TEXTS, "2024年", "2199-12"]),
    "packed dates": arrow(pa.int64(), [20240131, 20230615], [*INT64, 99991231, 20240230, 0]),
    "packed times": arrow(pa.float64(), [905, 1035, 1110, 1245], [*FLOATS, 2400, 975, 9.5]),
    "padded times": pandas(object, ["0905", "1035", "1110", "1245"], [*TEXTS, "0" * 400]),
    "steps": arrow(pa.float64(), [1.99, 2.99, 5.99, 8.99], FLOATS),
    "objects": pandas(object, [1, 2], OBJECTS),
    "object labels": pandas(object, ["a", "b"], OBJECTS),
    "masked": pandas("UInt64", [1, 2], [2**64 - 1, None]),
    "text levels": pandas(pd.CategoricalDtype(["b", "unused", "z", "a"]), ["a", "b"], ["z", None]),
    "Python strings": pandas("string[python]", ["a", "b"], ["\ud800", None]),
    "whole levels": pandas("category", [1, 2], [2.5, "abc", True]),
    "date levels": pandas("category", [pd.Timestamp(2020, 1, n) for n in (1, 9)], ["unknown"]),
    "number levels": pandas("category", [1.5, 2.0], FLOATS[:3]),
    "datetime64": pandas("datetime64[ns]", ["2020-01-31"], [pd.Timestamp.min, pd.Timestamp.max]),
}


def table_of(build, cells):
    column = build(cells)
    return (pa.table if isinstance(column, pa.Array) else pd.DataFrame)({"x": column})


def with_column(table, name, values):
    if isinstance(table, pa.Table):
        return table.append_column(name, pa.array(values, pa.int64()))
    return table.assign(**{name: np.array(values, np.int64)})


fit = partial(ht.fit, epsilon=30, method="independent", insecure_seed=1)


@pytest.mark.parametrize("schema", [None, {"x": ht.Categorical()}], ids=["discovered", "as labels"])
@pytest.mark.parametrize("name", COLUMNS)
def test_one_odd_cell(name, schema):
    build, usual, odd = COLUMNS[name]
    run = record(partial(fit, table_of(build, usual * ROWS), schema=schema))
    for cell in odd:
        check_neighbour(run, partial(fit, table_of(build, [*usual * ROWS, cell]), schema=schema))


@pytest.mark.parametrize("role", ["value", "key"])
@pytest.mark.parametrize("name", COLUMNS)
def test_odd_cells_with_a_person_column(name, role):
    build, usual, odd = COLUMNS[name]
    cells = usual * ROWS + odd
    table = with_column(table_of(build, cells), "who", np.arange(len(cells)) // 2)
    model = fit(table, person="who" if role == "value" else "x")
    assert list(model.sample(5, seed=0)) == ["x", "who"]


@pytest.mark.parametrize("name", COLUMNS)
def test_no_rows_and_one_row_are_neighbours_too(name):
    build, usual, odd = COLUMNS[name]
    both = table_of(build, [odd[0], *usual])
    run = record(partial(fit, both[:0]))
    check_neighbour(run, partial(fit, both[:1]))


@pytest.mark.parametrize("name", COLUMNS)
def test_common_odd_cells_fit_and_sample(name):
    build, _, odd = COLUMNS[name]
    with warnings.catch_warnings(record=True) as caught:
        assert len(fit(table_of(build, odd * 100)).sample(50, seed=0)) == 50
    assert not caught


PACKED = ["0517", "1405", "20240131", "24031", "14:05", "2024-01"]
written = st.sampled_from(
    [*TEXTS, "Red", "RED ", "NA", "7.0", "$7", "1,5", "1/2/2020", "true", *PACKED]
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    st.lists(written | st.text("0179.,-/ ()$%e€\u00a0\u2212", max_size=6), min_size=2, max_size=4)
)
def test_a_cell_is_read_the_same_whatever_is_beside_it(texts):
    """Shortcuts that look at a whole block must not let one person change how another is read."""
    codec = Codec(labels=("red", 7))

    def readings(texts):
        cells = Cells(pa.array(texts))
        scales = [Scale("real", 0.01, 0), Scale("real", 0.01, 1), Scale("datetime", 1, 1)]
        scales += [Scale("time"), Scale("time", format="%H%M"), Scale("datetime", format="%y%j")]
        bucketizers = (
            *(Forms(), Packings(), PackedAs("%-H%M"), PackedAs("%Y%m%d"), codec),
            *map(Steps, scales),
            *(Remainders(scale, 5, 4, 30) for scale in scales),
            *(Strides(scale, (5, 10), 9) for scale in scales),
        )
        keys = (keys_of(cells), *Keys(codec, Scale("real", 0)).keys(cells))
        columns = [
            *(b.classify(cells).tolist() for b in bucketizers),
            *(k.to_pylist() for k in keys),
        ]
        return list(zip(*columns, strict=True))

    assert readings(texts) == [readings([text])[0] for text in texts]


FORMATTED = {
    "%y|%j": ["24|031", "23|366", "24|000"],
    "%d%m%Y": ["1022024", "31012024", "30022024", "01010001"],
    "%Y-%m-%d %H:%M": ["2024-01-31 14:05", "2024-01-31 14:05:09.123456789", "0001-01-01 00:00"],
    "%Y-%m-%d %H:%M:%S.%f": [
        *("2024-01-31 14:05:09.123456789", "1500-01-01 00:00:00.5", "2024-01-31 14:05:09.5"),
        *("1677-09-21 00:12:43.145224194", "9999-12-31 23:59:61.9"),
    ],
    "%d %b %Y %H:%M%z": [
        *("31 Jan 2024 14:05+0100", "31 Jan 2024 14:05-0930", "31 Jan 2024 14:05+9999"),
        *("31 Dec 9999 23:59-2359", "01 Jan 0001 00:00+2359", "31 Jan 2024 14:05"),
    ],
}


@pytest.mark.parametrize("form", FORMATTED)
def test_a_format_reads_each_cell_alone(form):
    scale = Scale("datetime", 1e-6, format=form)
    texts = [*FORMATTED[form], *TEXTS, "now", "today", "NaT", None]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        alone = [scale.read(Cells(pa.array([text], pa.string())))[0] for text in texts]
        for order in (1, -1):
            np.testing.assert_array_equal(
                scale.read(Cells(pa.array(texts[::order]))), alone[::order]
            )
    assert not np.isnan(alone[0])
    assert np.isnan(alone[len(FORMATTED[form]) :]).all()
