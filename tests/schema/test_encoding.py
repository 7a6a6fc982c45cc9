import numpy as np
import pyarrow as pa
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from hushtable.features.bins import Bins
from hushtable.features.bucketizers import Forms, Intervals, Keys, Steps
from hushtable.features.cells import Cells, Form
from hushtable.features.codec import Codec
from hushtable.features.scale import STEPS, Scale
from hushtable.features.selection import Selection
from hushtable.schema import Range

seeded = settings(derandomize=True, deadline=None, max_examples=120, database=None)


def arrays(values, kind):
    return st.lists(st.none() | values, max_size=8).map(lambda own: pa.array(own, kind))


def integers(bits):
    return st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


TIMESTAMPS = st.builds(
    pa.timestamp,
    st.sampled_from(["s", "ms", "us", "ns"]),
    st.sampled_from([None, "UTC", "America/Lima", "+05:30"]),
)
NEARLY_VALUES = st.text("0123456789-+.,eE:/ TZ", max_size=26) | st.sampled_from(
    ["1e999", "-1e308", "5e-324", "9999-12-31T23:59:59-9999", "0001-01-01", "99:99", "1/1/1 99:9pm"]
)
COLUMNS = st.one_of(
    arrays(st.text() | NEARLY_VALUES, pa.string()),
    arrays(NEARLY_VALUES, pa.large_string()),
    arrays(st.floats(), pa.float64()),
    arrays(st.floats(width=32), pa.float32()),
    arrays(integers(64), pa.int64()),
    arrays(st.integers(0, 2**64 - 1), pa.uint64()),
    arrays(st.booleans(), pa.bool_()),
    arrays(integers(32), pa.date32()),
    TIMESTAMPS.flatmap(lambda kind: arrays(integers(64), kind)),
)


@st.composite
def scales(draw):
    kind = draw(st.sampled_from(list(STEPS)))
    zone = draw(st.sampled_from([None, "UTC", "+05:30"])) if kind == "datetime" else None
    return Scale(kind, draw(st.sampled_from(STEPS[kind])), draw(st.sampled_from([0, 1])), zone)


@st.composite
def bins(draw):
    scale = draw(scales())
    low, high = np.clip(scale.limits, -1e14, 1e14)
    ticks = st.integers(int(low), int(high)) if scale.step else st.floats(*scale.limits)
    edges = sorted(draw(st.sets(ticks, min_size=2, max_size=8)))
    firsts = sorted({0, *draw(st.sets(st.integers(0, len(edges) - 2)))})
    return Bins.of(scale, np.array(edges, float), np.ones(len(edges) - 1), np.array(firsts))


WORDS = st.text("abcXYZ?é名", min_size=1, max_size=3)
LABELS = st.one_of(
    st.sets(label, min_size=1, max_size=5)
    for label in (WORDS, integers(60), st.floats(-1e18, 1e18), st.booleans(), WORDS | integers(8))
).map(lambda labels: tuple(sorted(labels, key=repr)))
CODECS = st.builds(Codec, bins(), st.sets(WORDS, max_size=2).map(tuple), missing=st.booleans()) | (
    st.builds(Codec, st.none(), LABELS, st.booleans(), st.booleans())
)


@seeded
@given(COLUMNS, CODECS)
def test_every_cell_gets_a_code_whatever_is_beside_it(values, codec):
    codes = codec.encode(Cells(values))
    assert (codes < codec.size).all()
    assert codes.tolist() == [codec.encode(Cells(values[i : i + 1]))[0] for i in range(len(values))]


@seeded
@given(COLUMNS, bins())
def test_every_cell_can_vote(values, bins):
    scale, edges, cells = bins.scale, np.array(bins.edges), Cells(values)
    for bucketizer in (Forms(), Steps(scale), Intervals(scale, edges, scale.limits)):
        assert set(bucketizer.classify(cells)) <= set(range(bucketizer.classes))
    for keys in (Keys(Codec()), Keys(Codec(labels=("a",)), scale)):
        text, ticks = keys.keys(cells)
        assert not (np.asarray(text.is_valid()) & np.asarray(ticks.is_valid())).any()


@seeded
@given(CODECS, st.integers(0, 2**32))
def test_decoding_then_encoding_gives_the_same_code(codec, seed):
    if codec.bins and codec.words():
        # Values beside markers are text, which is written with a point and read in UTC.
        assume(not codec.bins.scale.convention and codec.bins.scale.zone in (None, "UTC"))
    codes = np.tile(np.arange(codec.size, dtype=np.uint16), 5)
    values = codec.to_arrow(codec.drawn(codes, seed))
    assert codec.encode(Cells.of(pa.chunked_array([values]))).tolist() == codes.tolist()


@seeded
@given(st.integers(-120, 120), st.integers(0, 120))
def test_a_range_selects_exactly_the_values_in_it(low, width):
    edges = np.array([-100.0, -7, 0, 1, 50, 101])
    codec = Codec(Bins.of(Scale("real", 0.1), edges, np.diff(edges), np.array([0, 2, 3])))
    selection = Selection.of(codec, Range(low / 10, (low + width) / 10))
    inside = set(range(low, low + width + 1)) & set(range(-100, 101))
    assert selection.chances @ [100, 1, 100] == pytest.approx(len(inside))


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_midnight_is_on_its_own_day(unit):
    days = np.arange(-30_000, 30_000)
    cells = Cells(pa.array(days.astype("datetime64[D]").astype(f"datetime64[{unit}]")))
    assert (Scale("datetime", 86_400).read(cells) == days).all()


@pytest.mark.parametrize(
    ("text", "form"),
    [
        (" 7 ", Form.INTEGER),
        ("-1.5e3", Form.INTEGER),
        ("0,25", Form.DECIMAL),
        ("\u22121\u202f234,5", Form.DECIMAL),
        ("-$1,234.50", Form.DECIMAL),
        ("12 %", Form.INTEGER),
        ("$50K", Form.CODE),
        ("007", Form.CODE),
        ("V57", Form.CODE),
        ("90+", Form.WORD),
        ("N/A", Form.NOT_AVAILABLE),
        ("TRUE", Form.BOOLEAN),
        ("3 Feb 2001", Form.DATE),
        ("the cat sat on the mat", Form.PROSE),
    ],
)
def test_forms(text, form):
    assert Cells(pa.array([text])).parsed.forms[0] == form
