"""Each estimator, fitted to measurements that no curator made."""

import numpy as np
import pytest

from hushtable.estimation.blend import Blend
from hushtable.estimation.graphical import Graphical
from hushtable.estimation.measurement import Measurement, Total
from hushtable.estimation.settings import SETTINGS, Prior
from hushtable.estimation.structural_zeros import sharpened
from hushtable.estimation.weights import Weights

SIZES, SIGMA = [2, 3], 5.0
COUNTS = np.array([[3_000.0, 1_000, 500], [400, 1_100, 4_000]])
ONE_WAY = [Measurement.of((c,), COUNTS.sum(axis=1 - c), SIGMA) for c in (0, 1)]
PAIR = Measurement.of((0, 1), COUNTS.ravel(), SIGMA)


def graphical(sizes=SIZES, max_cells=100, **options):
    bins = [0] * len(sizes)
    return Graphical(sizes, bins, Total(ONE_WAY), np.random.default_rng(0), max_cells, **options)


ESTIMATORS = {
    "graphical": graphical,
    "shrinking": lambda: graphical(prior=SETTINGS.shrinking_prior),
    "weights": lambda: Weights(SIZES, Total(ONE_WAY), replays=5, average=False),
}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_recovers_a_measured_pair(name):
    model = ESTIMATORS[name]()
    for measurement in [*ONE_WAY, PAIR]:
        model.add(measurement)
    model.fit(is_final=True)
    blend, rows_off = Blend.of(model.network()), 30
    np.testing.assert_allclose(model.marginals([(0, 1)]), PAIR.counts, atol=rows_off)
    np.testing.assert_allclose(blend.marginal([0, 1]) * COUNTS.sum(), PAIR.counts, atol=rows_off)


def test_smoothing_is_a_setting_of_its_own():
    def fitted(prior):
        model = graphical([2, 3, 2], prior=prior)
        model.add(Measurement.of((0, 1, 2), np.repeat(PAIR.counts / 2, 2), 500))
        model.fit(is_final=True)
        return model.marginals([(0, 1)]).tolist()

    scales = tuple(np.array(SETTINGS.shrinking_prior.scales).tolist())
    assert fitted(Prior(scales, True)) == fitted(SETTINGS.shrinking_prior)
    assert fitted(Prior(scales, False)) != fitted(SETTINGS.shrinking_prior)


def test_candidates_that_would_outgrow_the_tree_are_left_out():
    candidates = [(0,), (0, 1), (0, 1, 2)]
    assert graphical([10, 10, 10], 500).within_size_limit(candidates) == candidates[:2]


def test_noise_beside_a_one_to_one_pair_is_taken_for_zero():
    noisy = Measurement.of((0, 1), (np.eye(3) * 1_000 + 2).ravel(), SIGMA)
    sure = sharpened(noisy, [3, 3], Total([noisy]).rows)
    np.testing.assert_array_equal(sure.counts.reshape(3, 3), np.eye(3) * 1_002)
