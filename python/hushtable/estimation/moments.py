"""A few scores for each column's codes, and the noisy sums over rows of their products."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Codes, Floats, Integers
from hushtable.estimation.settings import SETTINGS

# Each score is a column, and a whole number for each of its codes.
Scores = list[tuple[int, list[int]]]

UNIT = 256  # a rank score's standard deviation
_NO_BOUND = 2**31
_LEAST_BENT_BINS = 5


@dataclass(frozen=True, eq=False)
class Moments:
    scores: Scores
    bound: int  # on the length of a row's scores
    is_l1: bool
    sums: Integers  # for the scores (1, 0), (2, 0), (2, 1) and so on
    sigma: float

    def means(self, rows: float, particles: Codes | None = None) -> Floats:
        """The mean products in squared units, as a square. What the bound takes off the model's
        own `particles` is added back, since it took about as much off the real rows."""
        means = self.sums / rows
        if particles is not None:
            whole, shortened = (
                _core.products(particles, self.scores, bound, self.is_l1)
                for bound in (_NO_BOUND, self.bound)
            )
            means += (whole - shortened) / particles.shape[1]
        square = np.zeros((len(self.scores),) * 2)
        square[np.tril_indices(len(square), -1)] = means / UNIT**2
        return square + square.T

    def strengths(self, rows: float, columns: int) -> Floats:
        """For each pair of columns, their largest moment."""
        owners, firsts = np.unique([own for own, _ in self.scores], return_index=True)
        by_column = np.maximum.reduceat(np.abs(self.means(rows)), firsts)
        found = np.zeros((columns, columns))
        found[np.ix_(owners, owners)] = np.maximum.reduceat(by_column, firsts, axis=1)
        return found


def scores_of(counts: Sequence[Floats], bin_counts: Sequence[int], least_share: float) -> Scores:
    """Centred scores. Codes under `least_share` of the rows get none of their own. If there are
    too many, each column's first are kept."""
    found = [
        (place, column, np.round(score * UNIT).astype(int).tolist())
        for column, own in enumerate(counts)
        if len(own) <= SETTINGS.max_codes
        for place, score in enumerate(_scores(own / own.sum(), bin_counts[column], least_share))
    ]
    affordable = (SETTINGS.product_work / counts[0].sum()) ** 0.5
    most = int(np.clip(min(affordable, sum(not own[0] for own in found)), *SETTINGS.max_scores))
    return sorted((column, score) for _, column, score in sorted(found)[:most])


def _scores(shares: Floats, bins: int, least_share: float) -> list[Floats]:
    """The rank among the bins, its square unless a spike rules them, and an indicator for each
    common label, or for missing."""
    scores, binned = [], shares[:bins]
    if bins > 1 and binned.sum() - binned.max() > least_share / 2:
        rank = np.zeros(len(shares))
        rank[:bins] = np.cumsum(binned) - binned / 2 - binned.sum() / 2
        scores.append(_standard(rank, shares))
        if bins >= _LEAST_BENT_BINS and binned.max() < binned.sum() / 2:
            bend = rank**2
            bend[:bins] -= np.polyval(
                np.polyfit(rank[:bins], bend[:bins], 1, w=binned**0.5), rank[:bins]
            )
            scores.append(SETTINGS.bend_weight * _standard(bend, shares))
    is_common = (least_share < shares) & (shares < 1 - least_share)
    common = [code for code in np.argsort(-shares) if code >= bins and is_common[code]]
    common = common[: SETTINGS.max_indicators]
    if len(common) > 1 and shares[common].sum() > 1 - least_share:
        common.pop()  # the others imply it
    indicators = ((np.arange(len(shares)) == code) - shares[code] for code in common)
    return scores + [own * SETTINGS.indicator_weight for own in indicators]


def _standard(score: Floats, shares: Floats) -> Floats:
    """With a deviation of one, or less if that would make a rare code's score large."""
    return score / max((shares @ score**2) ** 0.5, abs(score).max() / SETTINGS.max_rank, 1e-9)


def bound_of(scores: Scores, counts: Sequence[Floats], is_l1: bool, noise: float = 1) -> int:
    """A little over the length of a typical row's scores, and more if their `noise` is slight."""
    power = 1 if is_l1 else 2
    mean = sum(np.average(np.abs(own) ** power, weights=counts[column]) for column, own in scores)
    return (
        int(mean ** (1 / power) * np.interp(noise, SETTINGS.bound_noises, SETTINGS.bound_factors))
        + 1
    )
