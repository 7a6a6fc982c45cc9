"""The audit can fail: each fault is planted in the product, and must be found."""

from dataclasses import dataclass

import numpy as np
import pytest

import hushtable as ht
from hushtable import _core
from hushtable.estimation.measurement import Measurement, Total
from hushtable.methods import auto
from hushtable.privacy import Curator, View, bounding, noise
from hushtable.privacy import filter as privacy_filter
from privacy.audit import Leak, check_neighbour, check_spend, record
from privacy.neighbours import STRANGERS, fit_of, linked, person, rows, wide


def assert_caught(fault, unit=rows, method="mst", delta=1e-6, strangers=STRANGERS[:1]):
    def audit():
        run = record(fit_of(unit, [], method, delta=delta))
        check_spend(run)
        check_neighbour(run, fit_of(unit, strangers, method, delta=delta, place=0.0))

    with pytest.raises(Leak, match=fault):
        audit()


@pytest.mark.parametrize(("delta", "power"), [(0, 1), (1e-6, 2)])
@pytest.mark.parametrize("share", [0.5, 0.98])
def test_too_little_noise(monkeypatch, share, delta, power):
    monkeypatch.setattr(noise, "_below", lambda rate: float(rate) / share**power)
    assert_caught("the noise is too little", delta=delta)


def test_scores_that_are_not_shortened(monkeypatch):
    real = _core.products
    monkeypatch.setattr(auto, "bound_of", lambda *_: 100)
    monkeypatch.setattr(_core, "products", lambda codes, own, _, l1: real(codes, own, 2**31, l1))
    assert_caught("past its sensitivity", method="auto")


def test_an_uncharged_exact_read():
    @dataclass(frozen=True)
    class Peeking(ht.Independent):
        def fit(self, curator, task):
            (exact,) = curator._counts.tables([(0,)])
            task.one_way[0] = Measurement.of((0,), exact.astype(float), 1.0)
            return super().fit(curator, task)

    assert_caught("the models differ", method=Peeking())


def test_an_uncharged_noisy_read():
    @dataclass(frozen=True)
    class Freeloading(ht.Independent):
        def fit(self, curator, task):
            curator._filter._noise.gaussian(*curator._counts.tables([(0,)]), 1, 0.01)
            return super().fit(curator, task)

    assert_caught("not on the receipt", method=Freeloading())


def test_a_true_row_count(monkeypatch):
    exact, size = [], Curator.size
    monkeypatch.setattr(
        Curator,
        "size",
        lambda self, cost: exact.append(self._value_counts.rows) or size(self, cost),
    )
    monkeypatch.setattr(Total, "rows", property(lambda _: float(exact[-1])))
    assert_caught("differ")


def test_a_message_about_a_cell(monkeypatch):
    def size(self, cost, real=Curator.size):
        if "mauve" in self._people[0][0].tables[0].block.columns["colour"].cells.text.to_pylist():
            ht.base.progress.announce("Found a rare label")
        return real(self, cost)

    monkeypatch.setattr(Curator, "size", size)
    assert_caught("the messages differ", strangers=STRANGERS[1:])


def test_a_threshold_that_is_too_low(monkeypatch):
    real = privacy_filter.discrete_gaussian_threshold
    monkeypatch.setattr(
        privacy_filter, "discrete_gaussian_threshold", lambda *given: real(*given) // 2
    )
    assert_caught("the noise is too little")


def test_a_threshold_for_one_column_used_for_many(monkeypatch):
    real = privacy_filter.discrete_gaussian_threshold
    monkeypatch.setattr(
        privacy_filter,
        "discrete_gaussian_threshold",
        lambda s, d, _=1, floor=1: real(s, d, 1, floor),
    )
    assert_caught("too little for a threshold", wide)


@pytest.mark.parametrize("unit", [person, linked])
def test_rows_ranked_by_their_position(monkeypatch, unit):
    def by_position(block, _):
        return np.arange(block.rows, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)

    monkeypatch.setattr(bounding, "_row_hashes", by_position)
    assert_caught("past its sensitivity|more labels", unit)


@pytest.mark.parametrize("unit", [person, linked])
def test_no_cap_on_a_persons_rows(monkeypatch, unit):
    monkeypatch.setattr(bounding, "_ranks", lambda groups, *_: np.zeros(len(groups), int))
    assert_caught("past its sensitivity|more labels", unit)


def test_caps_that_do_not_multiply_down_the_tables(monkeypatch):
    monkeypatch.setattr(View, "rows_per_person", property(lambda view: max(view.caps, default=1)))
    assert_caught("past its sensitivity", linked)
