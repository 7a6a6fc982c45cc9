"""What a `FixedBy` rule learns from a model: one value for each bin or label of its `by`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hushtable.base.arrays import Booleans, Codes, Floats
from hushtable.estimation.blend import Blend
from hushtable.features.codec import Codec, Drawn
from hushtable.features.recoding import with_ticks

MOST_PAIR_CELLS = 1 << 22


@dataclass(frozen=True, eq=False)
class Fixing:
    by: int
    column: int
    # For the codes of `by` before the placeholder and missing, which stand for many values or none.
    values: Drawn
    # For each code of `by`. Drawing only rows that agree by themselves would favour the codes that
    # the model is surest of, and these weights undo that.
    weights: Floats

    @classmethod
    def learned(
        cls, blend: Blend, codecs: Sequence[Codec], by: int, column: int, legal: Floats | None
    ) -> "Fixing":
        """`legal` is zero for the pairs that other rules forbid, or None if pairs are too many."""
        named, weights = codecs[by].other_class, np.ones(codecs[by].size)
        if legal is None:
            # No method measures so many pairs, so a draw for each code says all that is known.
            codes = np.arange(named, dtype=np.uint16)
            codes = blend.smoothed().sample(named, np.random.default_rng(0), {by: codes}, {}, False)
            codes = codes[column]
            agreement = blend.marginal([column])[codes]
        else:
            joint = blend.marginal([by, column]).reshape(legal.shape)[:named] + 1e-30
            codes = _likeliest(joint * np.maximum(legal[:named], 1e-60))
            agreement = joint[np.arange(named), codes] / joint.sum(axis=1)
        weights[:named] = 1 / np.maximum(agreement, 1e-12)
        return cls(by, column, with_ticks(codecs[column].drawn(codes, 0), codecs[column]), weights)

    def applies(self, drawn: Sequence[Drawn]) -> Booleans:
        return drawn[self.by].codes < len(self.values.codes)

    def holds(self, drawn: Sequence[Drawn]) -> Booleans:
        rows, is_met = self.applies(drawn), np.ones(len(drawn[self.by].codes), bool)
        is_met[rows] = (
            drawn[self.column].codes[rows] == self.values.codes[drawn[self.by].codes[rows]]
        )
        return is_met

    def impose(self, drawn: Sequence[Drawn], keeps_codes: bool) -> None:
        """Overwrite the column; with `keeps_codes`, only the values within the right bin."""
        rows = self.applies(drawn) & (self.holds(drawn) if keeps_codes else True)
        drawn[self.column].put(rows, self.values.take(drawn[self.by].codes[rows]))


def _likeliest(joint: Floats) -> Codes:
    """Each row's likeliest column. Rows that the model knows little about would all get the same
    one, so those are dealt out in the model's proportions."""
    codes, masses = joint.argmax(axis=1), joint.sum(axis=1)
    usual = joint.sum(axis=0)[codes] / masses.sum()
    unclear = np.flatnonzero(joint.max(axis=1) < masses * (1 + usual) / 2)
    owed = np.zeros(joint.shape[1])
    for row in unclear[np.argsort(-masses[unclear], kind="stable")]:
        owed += joint[row]
        codes[row] = np.where(joint[row] > 1e-6 * masses[row], owed, -np.inf).argmax()
        owed[codes[row]] -= masses[row]
    return np.asarray(codes, np.uint16)
