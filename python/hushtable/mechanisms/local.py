"""Randomised response, for answers that are made private before they are collected."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from hushtable.accounting import Accountant, Cost
from hushtable.base.options import positive, probability
from hushtable.errors import OptionError
from hushtable.features.labels import label_codes
from hushtable.mechanisms.arguments import as_column, as_table, gate_for, is_scalar
from hushtable.mechanisms.labels import Labels
from hushtable.privacy import check_scale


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

    This hides what a person answered, not that they answered.

    Args:
        values: One answer, or a column with one answer for each person.
        labels: The possible answers. One that is not among them counts as the last, so put a
            catch-all there if any can occur.
        epsilon: The privacy budget of each person. A smaller one makes more of the reports false.
        accountant: An `Accountant` to charge before any answer is read.
        label: What to call the charge in the accountant's entries.
        insecure_seed: Makes the reports repeatable, for tests. It voids the guarantee.

    Example:
        >>> ht.mechanisms.randomized_response("yes", ["yes", "no"], epsilon=1) in ("yes", "no")
        True
    """
    cost, choices = Cost.pure(epsilon), _choices(labels)
    check_scale(1 / epsilon)
    table = as_table({"values": as_column([values] if is_scalar(values) else values, "values")})
    gate = gate_for(cost, accountant, label, insecure_seed)
    reports = choices.index()[gate.respond(table, choices.listed.texts)]
    if isinstance(values, pd.Series):
        return pd.Series(reports, values.index, reports.dtype, values.name)
    return reports.tolist()[0] if is_scalar(values) else np.array(reports)


def estimate_frequencies(
    reports: Any, labels: Any, epsilon: float, *, confidence: float = 0.95
) -> pd.DataFrame:
    """The share of people with each label, from reports made with these labels and this ε.

    The reports are already private, so this costs nothing.

    Args:
        reports: A column of the answers that `randomized_response` gave.
        labels: The possible answers, as they were given to it.
        epsilon: The budget that it was given.
        confidence: The least chance that an interval holds the true share.

    Example:
        >>> reports = ht.mechanisms.randomized_response(["yes"] * 500, ["yes", "no"], epsilon=1)
        >>> ht.mechanisms.estimate_frequencies(reports, ["yes", "no"], epsilon=1).shape
        (2, 3)
    """
    choices = _choices(labels)
    lie_odds = math.exp(-positive("epsilon", epsilon))
    z = -NormalDist().inv_cdf((1 - probability("confidence", confidence)) / 2)
    codes = label_codes(as_table({"reports": as_column(reports, "reports")}), choices.listed.texts)
    if codes.size == 0 or codes.min() < 0:
        raise OptionError("reports must be one or more answers, all among the labels they used")
    size, total = len(choices.values), codes.size
    counts = np.bincount(codes, minlength=size)

    def wilson(hits: Any, z: float) -> Any:
        hits = hits.clip(0, total)
        spread = np.sqrt(hits * (1 - hits / total) + z * z / 4)
        return (hits + z * z / 2 + z * spread) / (total + z * z)

    # Wilson's interval for the share of reports, with a continuity correction.
    shares = np.array([counts / total, wilson(counts - 0.5, -z), wilson(counts + 0.5, z)])
    true_shares = (shares * (1 + (size - 1) * lie_odds) - lie_odds) / -math.expm1(-epsilon)
    return pd.DataFrame(true_shares.clip(0, 1).T, choices.index(), ["value", "low", "high"])


def _choices(labels: Any) -> Labels:
    choices = Labels.declare(labels, "labels")
    if len(choices.values) < 2:
        raise OptionError("labels must list at least two possible answers")
    return choices
