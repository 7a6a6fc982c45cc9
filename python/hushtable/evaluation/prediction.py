"""Trains on synthetic rows and tests on real ones, against training on real ones."""

from collections.abc import Sequence
from types import ModuleType
from typing import Literal

import numpy as np

from hushtable.base.arrays import Floats
from hushtable.base.extras import require
from hushtable.evaluation.coding import SPAN, Coded, Coding
from hushtable.evaluation.scores import Prediction

_MOST_ROWS = 50_000
_MOST_CELLS = 2_500_000
_MOST_CLASSES = 10
_TEST_SHARE = 0.3

_Examples = tuple[Floats, Floats]


def require_learner() -> ModuleType:
    return require("sklearn.ensemble", "report", "scoring a target")


def predict(
    name: str,
    target: int,
    codings: Sequence[Coding],
    real: Coded,
    synthetic: Coded,
    holdout: Coded | None,
) -> Prediction:
    is_number, most = codings[target].bins > 2, min(_MOST_ROWS, _MOST_CELLS // len(codings))
    are_labels = np.delete([not coding.bins for coding in codings], target)
    # Rarer classes are predicted as one, since each class costs a model.
    counts = np.bincount(real.codes[target], minlength=codings[target].size)
    classes = np.argsort(np.argsort(-counts, kind="stable")).clip(0, _MOST_CLASSES - 1)

    def examples(table: Coded, start: int = 0, end: int | None = None) -> _Examples:
        rows = np.arange(len(table))[start:end]
        answers = classes[table.codes[target]].astype(float)
        if is_number and table.target is not None:
            answers = table.target
        rows = rows[~np.isnan(answers[rows])][:most]
        features = np.delete(table.positions[:, rows], target, axis=0).T.astype(float)
        features[:, are_labels] /= -SPAN
        return features, answers[rows]

    split = round(len(real) * _TEST_SHARE) if holdout is None else 0
    test = examples(real, 0, split) if holdout is None else examples(holdout)
    require_learner()
    # The learner's threads spin while they wait, which on a busy machine is many times slower.
    with require("threadpoolctl", "report", "scoring a target").threadpool_limits(1):
        on_synthetic, on_real = (
            _score(training, test, is_number, are_labels.tolist())
            for training in (examples(synthetic), examples(real, split))
        )
    # Independent columns teach nothing, so their best is a guess. A trained model only adds luck.
    guess = None if on_real is None else 0.0 if is_number else 0.5
    metric: Literal["AUC", "R²"] = "R²" if is_number else "AUC"
    return Prediction(name, metric, len(test[1]), on_synthetic, guess, on_real)


def _score(
    training: _Examples, test: _Examples, is_number: bool, are_labels: list[bool]
) -> float | None:
    ensemble = require_learner()
    from sklearn.metrics import r2_score, roc_auc_score

    features, answers = test
    if not are_labels or not len(training[1]) or len(np.unique(answers)) < 2:
        return None
    settings = {"categorical_features": are_labels, "early_stopping": False, "random_state": 0}
    if is_number:
        model = ensemble.HistGradientBoostingRegressor(**settings).fit(*training)
        return float(r2_score(answers, model.predict(features)))
    if len(np.unique(training[1])) < 2:
        return 0.5
    model = ensemble.HistGradientBoostingClassifier(**settings).fit(*training)
    chances = dict(zip(model.classes_, model.predict_proba(features).T, strict=False))
    # Each class against the rest, weighted by its rows. One never trained on is a coin toss.
    classes, counts = np.unique(answers, return_counts=True)
    areas = [roc_auc_score(answers == c, chances[c]) if c in chances else 0.5 for c in classes]
    return float(np.average(areas, weights=counts))
