"""What is left of a column once a formula is known: its exceptions, a gap, or a ratio.

Each stands in for the column, so its labels are the column's markers, and it is missing with it.
"""

from collections.abc import Mapping

import numpy as np

from hushtable.base.arrays import Booleans, Codes, Floats
from hushtable.features.codec import Codec, Drawn
from hushtable.features.derived.base import Derived, Restored, binned
from hushtable.features.derived.columns import Columns, ticks_of
from hushtable.features.formula import parse
from hushtable.features.scale import DAY

FOLLOWS = 1.0  # the label of the rows in which a formula holds
# A time of day that follows another is at most this share of a day before it.
_MOST_EARLY = 0.25


class Residual(Derived, frozen=True):
    column: str
    formula: str

    def __post_init__(self) -> None:
        if self.column in self.sources:
            raise ValueError("a formula names its own column")

    @property
    def writes(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def sources(self) -> tuple[str, ...]:
        return parse(self.formula).columns

    def guesses(self, columns: Columns) -> Floats:
        return parse(self.formula).evaluate(columns.numbers)

    def ticks(self, columns: Columns, own: Drawn, codec: Codec) -> Floats:
        """The column's ticks, where the formula gives them, and otherwise NaN."""
        raise NotImplementedError

    def _by_formula(self, columns: Columns, own: Drawn, codec: Codec) -> Booleans:
        return own.codes < codec.bin_count

    def _with_words(self, columns: Columns, codec: Codec, codes: Codes) -> Codes:
        """With the rows that hold no number given the code of their marker, or of missing."""
        plain, table = columns.codecs[self.column], _same_words(columns.codecs[self.column], codec)
        words = table[columns.drawn[self.column].codes] if plain.size > plain.bin_count else -1
        return np.where(np.less(words, 0), codes, words).astype(np.uint16)

    def restore(
        self, columns: Columns, own: Drawn, codec: Codec, rng: np.random.Generator
    ) -> Restored:
        ticks, by_formula = self.ticks(columns, own, codec), self._by_formula(columns, own, codec)
        words = _same_words(codec, columns.codecs[self.column])[own.codes]
        is_word, has_number = words >= 0, ~np.isnan(ticks)
        new = columns.as_drawn(self.column, ticks)
        new.codes[is_word] = words[is_word]
        return Restored({self.column: new}, is_word | has_number, by_formula & ~has_number)


def _same_words(old: Codec, new: Codec) -> Codes:
    """For each old code that is a marker or missing, the new one. -1 for the others."""
    table = np.full(old.size, -1)
    codes = {word: code for code, word in enumerate(new.words(), new.bin_count)}
    for code, word in enumerate(old.words(), old.bin_count):
        if isinstance(word, str):
            table[code] = codes.get(word, -1) if code < old.other_class else -1
    if old.missing and new.missing:
        table[-1] = new.size - 1
    return table


class Exceptions(Residual, frozen=True):
    """`FOLLOWS` where the formula holds, and elsewhere the column's own bin."""

    is_strict: bool = False  # then it counts as holding wherever it has a value

    @property
    def name(self) -> str:
        return f"{self.column}, unless by formula"

    def fits(self, codec: Codec, plain: Mapping[str, Codec]) -> bool:
        return (
            FOLLOWS in codec.labels
            and codec.other
            and bool(plain[self.column].bins or not codec.bins)
        )

    def follows(self, columns: Columns) -> Booleans:
        scale, values = columns.scale(self.column), columns.numbers(self.column)
        guesses = self.guesses(columns)
        if scale.is_temporal:
            return np.asarray(ticks_of(scale, guesses) == columns.ticks(self.column))
        # A tie may have been rounded either way.
        return np.asarray(np.abs(values - guesses) <= 0.501 * scale.step + 1e-9 * np.abs(values))

    def encode(self, columns: Columns, codec: Codec) -> Codes:
        follows = ~np.isnan(self.guesses(columns)) if self.is_strict else self.follows(columns)
        ticks, other = columns.ticks(self.column), codec.other_class
        own = np.where(np.isnan(ticks), other, binned(codec, ticks) if codec.bins else other)
        return self._with_words(columns, codec, np.where(follows, _follows_code(codec), own))

    def _by_formula(self, columns: Columns, own: Drawn, codec: Codec) -> Booleans:
        return np.asarray(own.codes == _follows_code(codec))

    def ticks(self, columns: Columns, own: Drawn, codec: Codec) -> Floats:
        ticks = ticks_of(columns.scale(self.column), self.guesses(columns))
        follows = self._by_formula(columns, own, codec)
        if self.is_strict:
            is_word = _same_words(codec, columns.codecs[self.column])[own.codes] >= 0
            follows = follows | (~np.isnan(ticks) & ~is_word)
        return np.where(follows, ticks, codec.ticks(own))


def _follows_code(codec: Codec) -> int:
    return codec.bin_count + codec.labels.index(FOLLOWS)


class _Amount(Residual, frozen=True):
    """Where the formula has no value, the placeholder says that the column has one of its own."""

    def fits(self, codec: Codec, plain: Mapping[str, Codec]) -> bool:
        return bool(codec.bins and codec.other and plain[self.column].bins)

    def encode(self, columns: Columns, codec: Codec) -> Codes:
        amounts = self.amounts(columns)
        codes = np.where(np.isnan(amounts), codec.other_class, binned(codec, amounts))
        return self._with_words(columns, codec, codes)


class Gap(_Amount, frozen=True):
    """The column less the formula, in the column's ticks."""

    wraps: bool = True  # past midnight, if it is a time of day

    @property
    def name(self) -> str:
        return (
            f"{self.column}, less its formula"
            if self.sources[1:]
            else (f"{self.column} less {self.sources[0]}")
        )

    def _day(self, columns: Columns) -> float | None:
        scale = columns.scale(self.column)
        return round(DAY / scale.step) if self.wraps and scale.kind == "time" else None

    def amounts(self, columns: Columns) -> Floats:
        gaps = columns.ticks(self.column) - ticks_of(
            columns.scale(self.column), self.guesses(columns)
        )
        if day := self._day(columns):
            early = round(day * _MOST_EARLY)
            return (gaps + early) % day - early
        return gaps

    def ticks(self, columns: Columns, own: Drawn, codec: Codec) -> Floats:
        ticks = ticks_of(columns.scale(self.column), self.guesses(columns)) + codec.ticks(own)
        return ticks % day if (day := self._day(columns)) else ticks


class Ratio(_Amount, frozen=True):
    """By what share the column is above the formula."""

    @property
    def name(self) -> str:
        return f"{self.column}, over its formula"

    def amounts(self, columns: Columns) -> Floats:
        values, guesses = columns.numbers(self.column), self.guesses(columns)
        ratios = np.where(values == guesses, 0, values / guesses - 1)
        return np.where(np.isfinite(ratios), ratios, np.nan)

    def ticks(self, columns: Columns, own: Drawn, codec: Codec) -> Floats:
        return ticks_of(columns.scale(self.column), self.guesses(columns) * (1 + codec.ticks(own)))
