"""Randomised response, for answers that are made private before they are collected."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from hushtable.accounting import Accountant, Cost
from hushtable.accounting.checks import positive, probability
from hushtable.errors import OptionError
from hushtable.mechanisms.cells import as_column, is_scalar
from hushtable.mechanisms.labels import Labels
from hushtable.mechanisms.release import check_scale, pay, spendable


def randomized_response(
    values: Any,
    labels: Any,
    epsilon: float,
    *,
    accountant: Accountant | None = None,
    label: str = "randomized_response",
    insecure_seed: int | None = None,
) -> Any:
    """Replace each answer by one of `labels`; the true one is e^ε times as likely as any other.

    This hides what a person answered, not that they answered. An answer that is not among the
    labels counts as the last one, so put a catch-all there if any can occur.
    """
    cost, choices = Cost.pure(epsilon), _choices(labels)
    check_scale(1 / epsilon)
    column = as_column([values] if is_scalar(values) else values, "values")
    noise = pay(cost, accountant, label, insecure_seed)
    size = len(choices.known)
    reports = choices.index[noise.respond(choices.codes(column) % size, size, spendable(epsilon))]
    if isinstance(values, pd.Series):
        return pd.Series(reports, values.index, reports.dtype, values.name)
    return reports.tolist()[0] if is_scalar(values) else np.array(reports)


def estimate_frequencies(
    reports: Any, labels: Any, epsilon: float, *, confidence: float = 0.95
) -> pd.DataFrame:
    """The share of people with each label, from reports made with these labels and this ε.

    The reports are already private, so this costs nothing.
    """
    choices = _choices(labels)
    lie_odds = math.exp(-positive("epsilon", epsilon))
    z = -NormalDist().inv_cdf((1 - probability("confidence", confidence)) / 2)
    codes = choices.codes(as_column(reports, "reports"))
    if codes.size == 0 or codes.min() < 0:
        raise OptionError("reports must be one or more answers, all among the labels they used")
    size, total = len(choices.known), codes.size
    counts = np.bincount(codes, minlength=size)

    def wilson(hits: Any, z: float) -> Any:
        hits = hits.clip(0, total)
        spread = np.sqrt(hits * (1 - hits / total) + z * z / 4)
        return (hits + z * z / 2 + z * spread) / (total + z * z)

    # Wilson's interval for the share of reports, with a continuity correction.
    shares = np.array([counts / total, wilson(counts - 0.5, -z), wilson(counts + 0.5, z)])
    true_shares = (shares * (1 + (size - 1) * lie_odds) - lie_odds) / -math.expm1(-epsilon)
    return pd.DataFrame(true_shares.clip(0, 1).T, choices.index, ["value", "low", "high"])


def _choices(labels: Any) -> Labels:
    choices = Labels.declare(labels, "labels")
    if len(choices.known) < 2:
        raise OptionError("labels must list at least two possible answers")
    return choices
