"""Where candidate rows come from: the model, or the model given that some rules can hold."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from hushtable.base.arrays import Booleans, Floats
from hushtable.columns.types import Numeric
from hushtable.estimation.blend import Blend
from hushtable.estimation.splitting import Split
from hushtable.features.codec import Codec, Drawn
from hushtable.features.feature import Feature
from hushtable.features.recoding import owners, recoded
from hushtable.features.selection import Selection
from hushtable.release.derivation import Derivation
from hushtable.schema.rules import Constraint

# Splitting one column can call for splitting those that are ordered with it.
_CUT_PASSES = 2
_MOST_BINS = 1_000
_TRIES_WITHIN_BINS = 16


@dataclass(frozen=True, eq=False)
class Proposal:
    blend: Blend
    derivation: Derivation
    finer: Sequence[Codec]  # the blend's, whose bins may be parts of the features'
    constraints: Sequence[Constraint]
    found: Sequence[Constraint]
    pinned: frozenset[int] = frozenset()  # derived columns that keep the values drawn for them
    ruled: frozenset[int] = frozenset()  # the columns of the constraints that are built in
    flags: Mapping[int, Floats] = field(default_factory=dict)

    @property
    def codecs(self) -> list[Codec]:
        return [own.codec for own in self.derivation.features]

    def guided(self, constraints: Sequence[Constraint], is_loose: bool) -> "Proposal":
        """Draws only codes that can meet the constraints, in the model's proportions. `is_loose`
        gives up the links from other columns to theirs, which makes that a smaller problem."""
        ruled = frozenset(column for own in constraints for column in own.columns)
        finer, splits = _refined(self.derivation.features, constraints), {}
        for column, (new, old) in enumerate(zip(finer, self.codecs, strict=True)):
            if new.bins and new.size > old.size:
                shares = np.ones(new.size)
                shares[: new.bin_count] = np.add.reduceat(new.bins.weights, new.bins.firsts)
                splits[column] = Split(owners(new, old), shares)
        blend = (self.blend.detached(ruled) if is_loose else self.blend).smoothed().split(splits)
        flags = {}
        for constraint in constraints:
            blend = constraint.flagged(blend, finer)
            flags[blend.width - 1] = np.array([0.0, 1.0])
        return dataclasses.replace(self, blend=blend, finer=finer, ruled=ruled, flags=flags)

    def draw(
        self,
        rows: int,
        rng: np.random.Generator,
        fixed: Mapping[int, Drawn],
        conditions: Mapping[int, Selection],
        is_balanced: bool = False,
    ) -> list[Drawn]:
        """Rows that have the `fixed` values and meet the conditions, but may break rules. One
        more column at the end says which of them break something that was found."""
        codecs, finer = self.codecs, self.finer
        given = {c: recoded(values, codecs[c], finer[c]).codes for c, values in fixed.items()}
        chances = {c: selection.on(finer[c]).chances for c, selection in conditions.items()}
        asked = {*fixed, *conditions, *self.ruled}
        for constraint in reversed(self.constraints):
            for column, weights in constraint.weights(asked, finer).items():
                if column not in fixed:
                    asked.add(column)
                    chances[column] = chances.get(column, 1) * weights
        sampled = self.blend.sample(rows, rng, given, {**chances, **self.flags}, is_balanced)
        drawn = []
        for column, codes in enumerate(sampled[: len(codecs)]):
            spans = conditions[column].spans if column in conditions else None
            if column in fixed:
                drawn.append(fixed[column].take(np.arange(rows)))
            else:
                own = finer[column].drawn(codes, int(rng.integers(2**62)), spans)
                drawn.append(recoded(own, finer[column], codecs[column]))
        for constraint in self.constraints:
            if fixed.keys().isdisjoint(constraint.overwrites):
                constraint.impose(drawn, asked)
        is_flawed = self._derive(drawn, rng, asked, fixed)
        return [*drawn, Drawn(is_flawed.astype(np.uint16))]

    def _derive(
        self,
        drawn: list[Drawn],
        rng: np.random.Generator,
        asked: set[int],
        fixed: Mapping[int, Drawn],
    ) -> Booleans:
        found = [own for own in self.found if not fixed.keys() >= set(own.columns)]
        taken = asked.union(*(own.overwrites for own in self.constraints))
        for constraint in found:
            if self.derivation.written.isdisjoint(constraint.columns):
                self._mend_within_bins(constraint, drawn, taken, rng)
        is_flawed = np.zeros(len(drawn[0].codes) if drawn else 0, bool)
        if self.derivation.steps:
            is_flawed = self.derivation.apply(drawn, {*fixed, *self.pinned}, rng)
        for constraint in found:
            is_flawed |= ~constraint.holds(drawn)
        return is_flawed

    def _mend_within_bins(
        self, constraint: Constraint, drawn: list[Drawn], taken: set[int], rng: np.random.Generator
    ) -> None:
        """A rule's edge may cut through a bin. A row that the model put in that bin belongs on the
        legal side, and to draw it again whole would thin the bin out."""
        free = [c for c in constraint.columns if c not in taken and drawn[c].ticks is not None]
        rows = np.flatnonzero(~constraint.holds(drawn)) if free else np.zeros(0, int)
        for tries in (1, _TRIES_WITHIN_BINS) if len(rows) else ():
            some, again = np.repeat(rows, tries), list(drawn)
            for column in constraint.columns:
                again[column] = own = drawn[column].take(some)
                if column in free:
                    again[column] = self.codecs[column].drawn(own.codes, int(rng.integers(2**62)))
            valid = np.flatnonzero(constraint.holds(again))
            for column in free:
                drawn[column].put(some[valid], again[column].take(valid))
            rows = np.setdiff1d(rows, some[valid])


def _refined(features: Sequence[Feature], constraints: Sequence[Constraint]) -> list[Codec]:
    """The codecs, with bins split where a constraint would leave only a part of one legal.
    They reach the declared bounds, since the only legal values may be ones that no row had."""
    cuts, finer = [np.zeros(0) for _ in features], [own.codec for own in features]
    for constraint in [*constraints, *reversed(constraints)] * _CUT_PASSES:
        for column in constraint.columns:
            codec, declared = features[column].codec, features[column].column
            if codec.bins and isinstance(declared, Numeric):
                bins = codec.bins.widened(declared.low, declared.high)
                more = np.union1d(cuts[column], constraint.cuts(column, finer))
                if len(bins) < len(cut := bins.cut(more)) <= len(bins) + _MOST_BINS:
                    cuts[column], finer[column] = more, replace(codec, bins=cut)
    return finer
