"""What a statistic reads, when it pays, and how far one person can move its inputs."""

import math
import warnings
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hushtable as ht
from hushtable import mechanisms as m
from hushtable.privacy.noise import Noise
from privacy.neighbours import STATISTICS

VALUES, KEYS = [1, 2, 5.5, 9] * 150, ["a", "b", "b"] * 200


def tape(patch, earlier):
    """Record the samplers' calls. Given an earlier record, answer as it was answered."""
    calls = []

    def recorder(name, draw):
        def sample(_, values, sensitivity, epsilon):
            if earlier is None:
                output = draw(Noise(1), values, sensitivity, epsilon)
            else:
                output = earlier[len(calls)][-1]
            calls.append((name, values, sensitivity, epsilon, output))
            return output

        return sample

    for name in ("laplace", "choose"):
        patch.setattr(Noise, name, recorder(name, getattr(Noise, name)))
    return calls


@pytest.mark.parametrize("name", ["sum", "mean", "quantile, loose bounds", "bins"])
@pytest.mark.parametrize("cell", [1e9 / 7, "1e9", "1,5", "1,234", "abc"])
def test_warnings_follow_from_noisy_counts_alone(monkeypatch, name, cell):
    def run(values, earlier=None):
        with monkeypatch.context() as patch, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            calls = tape(patch, earlier)
            STATISTICS[name](values, epsilon=3)
        assert sum(epsilon for *_, epsilon, _ in calls) <= 3
        return calls, [str(warning.message) for warning in caught]

    clean, spoiled = run(VALUES), run(VALUES + [cell] * 300)
    assert run(VALUES + [cell] * 300, clean[0])[1] == clean[1] == []
    assert run(VALUES + [cell] * 299, spoiled[0])[1] == spoiled[1]


def test_a_numeric_dtype_pays_for_no_check_of_its_text(monkeypatch):
    calls = tape(monkeypatch, None)
    m.histogram(np.array(VALUES), 1, bins=[0, 3, 9])
    assert [float(epsilon) for *_, epsilon, _ in calls] == [pytest.approx(1)]


class WasRead(BaseException):
    """Not an Exception, since the reader lets no cell raise one of those."""


class Tripwire(float):
    def __float__(self):
        raise WasRead


@pytest.mark.parametrize(
    "call",
    [
        *STATISTICS.values(),
        partial(m.laplace, sensitivity=1),
        partial(m.gaussian, sensitivity=1, delta=1e-6),
        partial(m.exponential, sensitivity=1),
        partial(m.randomized_response, labels=[0, 1]),
    ],
)
def test_no_value_is_read_until_the_charge_is_accepted(call):
    values, accountant = [Tripwire()], ht.Accountant(1, 1e-6)
    options = {"by": values} if call is m.count else {}
    with pytest.raises(ht.BudgetExceeded):
        call(values, epsilon=2, accountant=accountant, **options)
    with pytest.raises(WasRead):
        call(values, epsilon=1, accountant=accountant, **options)
    assert len(accountant.entries) == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (partial(m.laplace, [1], 0, 1), "sensitivity"),
        (partial(m.laplace, [1], 1, math.nan), "epsilon"),
        (partial(m.laplace, np.array([1]), 1e13, 1), "too wide"),
        (partial(m.laplace, [1], 1, 1, insecure_seed=-1), "insecure_seed"),
        (partial(m.laplace, np.array([1j]), 1, 1), "real numbers"),
        (partial(m.gaussian, [1], 1, 1), "either epsilon and delta, or rho"),
        (partial(m.gaussian, [1], 1, 1, 0), "delta"),
        (partial(m.gaussian, [1], 1, rho=1e-320), "too wide"),
        (partial(m.exponential, [], 1, 1), "each candidate"),
        (partial(m.randomized_response, [1], [1], 1), "two possible answers"),
        (partial(m.count, [1], 1, by=[1], delta=0), "declare keys="),
        (partial(m.count, [1], 1, by="region"), "by must be one column"),
        (partial(m.count, [1], 1, by=[1, 2]), "same rows"),
        (partial(m.count, pd.Series([1, 2]), 1, by=pd.Series([1, 2], [1, 0])), "same rows"),
        (partial(m.count, [1], 1, keys=[1]), "by="),
        (partial(m.count, [1], 1, by=[1], keys=[1, 1.0]), "none twice"),
        (partial(m.count, [1], 1, person="patient"), "person must be one column"),
        (partial(m.count, [1], 1, person=[1, 2]), "same rows"),
        (partial(m.count, pd.Series([1, 2]), 1, person=pd.Series([1, 2], [1, 0])), "same rows"),
        (partial(m.count, [1], 1, max_rows=2), "person="),
        (partial(m.count, [1], 1, person=[1], max_rows=0), "max_rows must"),
        (partial(m.count, [1], 1e-6, person=[1], max_rows=10**6), "too wide"),
        (partial(m.count, [1], 1, confidence=95), "confidence"),
        (partial(m.count, [1], 1e-13), "too wide"),
        (partial(m.sum, [1], 1, bounds=(1, 1)), "low < high"),
        (partial(m.sum, [1], 1, bounds=(0, math.inf)), "low < high"),
        (partial(m.mean, pd.DataFrame({"x": [1]}), 1), "one column"),
        (partial(m.mean, pd.to_datetime(["2020-01-01"]), 1), "convert dates"),
        (partial(m.mean, [1], 1, decimal=";"), "decimal must"),
        (partial(m.count, [1], 1, decimal=","), "where numbers are read"),
        (partial(m.quantile, [1], 50, 1), "q must"),
        (partial(m.histogram, [1], 1, delta=0), "declare labels="),
        (partial(m.histogram, [1], 1, bins=[2, 1]), "rising order"),
        (partial(m.histogram, [1], 1, bins=2, labels=[1]), "labels= for labels"),
    ],
)
def test_bad_options_are_refused_free_of_charge(call, cause):
    accountant = ht.Accountant(3, 1e-6)
    with pytest.raises(ht.OptionError, match=cause):
        call(accountant=accountant)
    assert not accountant.entries


def test_delta_is_charged_only_for_labels_that_are_found():
    accountant = ht.Accountant(9, 1e-6)
    m.mean(VALUES, 3, by=KEYS, keys=["a"], accountant=accountant)
    assert accountant.spent.threshold_delta == 0
    m.histogram(VALUES, 3, by=KEYS, delta=1e-6, accountant=accountant)
    assert accountant.remaining.threshold_delta == 0


def test_lone_labels_pass_within_the_threshold_share_of_delta():
    people = np.arange(50_000)
    released = m.count(people, 1, by=people, delta=0.5, insecure_seed=1)
    assert 0.05 / math.e < len(released) / len(people) <= 0.05


@pytest.mark.parametrize("dtype", [object, "category", "string[python]", "string[pyarrow]"])
def test_a_rare_label_and_the_order_of_rows_leave_no_trace(dtype):
    colours = pd.Series(["red"] * 500 + ["mauve"] + ["blue"] * 500, dtype=dtype)
    table = m.histogram(colours, 1, insecure_seed=1)
    assert list(table.index) == ["blue", "red"]
    assert not isinstance(table.index, pd.CategoricalIndex)
    pd.testing.assert_frame_equal(m.histogram(colours[::-1], 1, insecure_seed=1), table)


@pytest.mark.parametrize("first", [0, 0.0, -0.0, False, np.float32(0), Fraction(0), [], {"a": 1}])
def test_the_first_row_does_not_choose_a_labels_spelling(first):
    assert repr(list(m.histogram([first, *[0.0] * 200], 1, insecure_seed=1).index)) == "[0]"


@pytest.mark.parametrize(
    "keys",
    [
        pd.arrays.ArrowExtensionArray(pa.array([2**30, *[0] * 200], pa.date32())),
        pd.DatetimeIndex(np.array([10**15, *[0] * 200], "M8[s]"), tz="UTC").tz_convert("CET"),
        np.array([np.finfo(np.longdouble).max, *[0] * 200]),
        np.array([7, *[0] * 200], ">i8"),
        ["x", *["\ud800"] * 200],
        np.array([2**63 - 1, *[0] * 200], "m8[s]"),
        pd.arrays.ArrowExtensionArray(pa.array([2**63 - 1, *[0] * 200], pa.duration("s"))),
        pd.arrays.ArrowExtensionArray(pa.array([b"\xff", *[b"a"] * 200]).view(pa.string())),
        ["\x1f", *["\x1fx"] * 200],
    ],
)
def test_no_stored_key_can_raise_an_error(keys):
    assert m.count(keys, 100, by=keys, insecure_seed=1).value.tolist() == [200]


def _masked(cells, extra):
    return np.ma.array(cells + cells[:1] * extra, mask=[False] * len(cells) + [True] * extra)


def _sparse(kind, extra):
    cells = pd.arrays.SparseArray(np.array([1, 2] * 200, kind), fill_value=np.nan)
    return pd.Series(cells.take([*range(400), *[-1] * extra], allow_fill=True))


ONE_ROW_MORE = {
    "masked booleans": lambda extra: _masked([True, False] * 200, extra),
    "masked integers": lambda extra: _masked([2**60, 2**60 + 1] * 200, extra),
    "sparse integers": partial(_sparse, "int64"),
    "sparse floats": partial(_sparse, "float32"),
    "durations": lambda extra: pd.Categorical([timedelta(1)] * 400 + ["x"] * extra),
    "NumPy durations": lambda extra: pd.Categorical([np.timedelta64(1, "D")] * 400 + ["x"] * extra),
    "NumPy dates": lambda extra: pd.Categorical([np.datetime64(9, "h")] * 400 + ["x"] * extra),
    "Arrow scalars": lambda extra: [*pa.array(["a", None] * 200), *[1] * extra],
    "far dates": lambda extra: np.array([0] * 400 + [2**63 - 1] * extra).view("M8[D]"),
}


@pytest.mark.parametrize("name", ONE_ROW_MORE)
def test_one_row_changes_no_other_rows_label(name):
    first, second = (m.histogram(ONE_ROW_MORE[name](extra), 5, insecure_seed=0) for extra in (0, 1))
    assert len(first)
    assert list(map(repr, first.index)) == list(map(repr, second.index))


@pytest.mark.parametrize(
    "hold",
    [lambda x: [x], lambda x: [Decimal(x)], lambda x: pd.DataFrame({"a": [x], "b": [0.5]})],
)
def test_large_integers_are_not_rounded_apart(monkeypatch, hold):
    calls = tape(monkeypatch, None)
    for value in (2**53 + 1, 2**53 + 2):
        m.laplace(hold(value), 1, 1)
    (_, first, sensitivity, *_), (_, second, *_) = calls
    assert np.abs(first - second).sum() <= sensitivity
