"""Statistics of tables in which a person has several rows."""

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable import mechanisms as m

pytestmark = pytest.mark.filterwarnings("error::hushtable.errors.QualityWarning")

RNG = np.random.default_rng(0)
SIZES = RNG.geometric(0.2, 10_000)
PERSON = np.repeat(np.arange(len(SIZES)), SIZES)
# Those with more rows pay more, so a cap that is too low shows in every statistic.
PAY = RNG.gamma(2, 10, len(PERSON)) + SIZES[PERSON]
WARD = RNG.choice(["a", "b"], len(PERSON), p=[0.7, 0.3])
OPTIONS = {"epsilon": 1, "person": PERSON, "insecure_seed": 1}


def test_defaults_give_about_the_true_answers():
    assert m.count(PAY, **OPTIONS).value == pytest.approx(len(PAY), rel=0.01)
    assert m.sum(PAY, **OPTIONS).value == pytest.approx(PAY.sum(), rel=0.03)
    assert m.mean(PAY, **OPTIONS).value == pytest.approx(PAY.mean(), rel=0.03)
    assert m.quantile(PAY, 0.5, **OPTIONS).value == pytest.approx(np.median(PAY), rel=0.03)
    assert m.most_common(WARD, **OPTIONS).value == "a"
    truth = pd.Series(WARD).value_counts()
    for table in (m.histogram(WARD, **OPTIONS), m.count(WARD, by=WARD, **OPTIONS)):
        np.testing.assert_allclose(table.value, truth, rtol=0.02)
        assert table.attrs == {"max_rows": 32}


def test_max_rows_is_the_most_that_anyone_adds():
    estimate = m.count(PAY, 1e5, person=PERSON, max_rows=3)
    assert (estimate.value, estimate.max_rows) == (SIZES.clip(0, 3).sum(), 3)
    assert m.count(PAY, 1).max_rows is None


def test_one_person_with_many_rows_sets_neither_the_cap_nor_a_label_nor_the_bounds():
    options = OPTIONS | {"person": np.r_[np.arange(2_000), [-1] * 5_000]}
    values = np.r_[np.ones(2_000), [1e6] * 5_000]
    assert list(m.histogram(values, **options).index) == [1]
    assert list(m.histogram(values, max_rows=5_000, **options).index) == [1]
    estimate = m.sum(values, **options)
    assert (estimate.max_rows, estimate.bounds) == (1, (0, 1))


def test_keys_are_read_as_a_fit_reads_them():
    assert m.count(range(5), 1e5, person=[7, 7.0, "7", " 7", "007"], max_rows=1).value == 2


def test_rows_with_no_key_are_dropped_with_a_warning():
    with pytest.warns(ht.QualityWarning, match="no key in person="):
        assert m.count(range(900), 1e5, person=[1, None, ""] * 300, max_rows=2).value == 2


@pytest.mark.parametrize("person", [[], [1, 1, 2]])
def test_too_few_people_keep_one_row_each_with_a_warning(person):
    with pytest.warns(ht.QualityWarning, match="give max_rows="):
        assert m.count(person, 1, person=person, insecure_seed=1).max_rows == 1


@pytest.mark.parametrize("name", ["count", "sum", "mean", "quantile"])
def test_intervals_allow_for_the_cap(name):
    groups = 30 if name == "quantile" else 400
    person = np.arange(groups * 800) // 4
    values, by = np.random.default_rng(1).uniform(0, 10, len(person)), person % groups
    options = {"by": by, "keys": range(groups), "person": person, "max_rows": 4}
    options |= {} if name == "count" else {"bounds": (0, 10)}
    options |= {"q": 0.5} if name == "quantile" else {}
    table = getattr(m, name)(values, epsilon=1, confidence=0.8, insecure_seed=1, **options)
    truth = pd.Series(values).groupby(by).agg(name)
    assert ((table.low <= truth) & (truth <= table.high)).mean() > 0.75


@pytest.mark.parametrize("value", [1, 7, 9, 13, 0.25, "7"])
def test_the_cap_keeps_a_fair_sample_of_each_persons_rows(value):
    values, person = pd.Series(([value] + [value * 0] * 9) * 5_000), np.arange(50_000) // 10
    kept = m.histogram(values, 50, labels=[value], person=person, max_rows=1, insecure_seed=0)
    assert kept["value"].item() == pytest.approx(500, abs=75)


@pytest.mark.parametrize("pair", [["a", "a "], [None, ""], [1, "1"], [np.inf, np.nan], [0.0, -0.0]])
def test_the_order_of_a_persons_rows_has_no_say(pair):
    def counts(cells):
        column = pd.Series(cells * 1_000, dtype=float if type(cells[0]) is float else object)
        return m.histogram(column, 5, person=np.arange(2_000) // 2, max_rows=1, insecure_seed=0)

    assert counts(pair).equals(counts(pair[::-1]))
