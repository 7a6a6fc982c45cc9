"""Which one of some flags is set."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from hushtable.base.arrays import Booleans, Codes
from hushtable.features.cells import Cells
from hushtable.features.codec import Codec, Drawn
from hushtable.features.derived.base import Derived, Restored
from hushtable.features.derived.columns import Columns

_SET_WORDS = {"y", "yes", "t", "true", "x", "on", "checked"}


def flag_codes(codec: Codec) -> tuple[int, int] | None:
    """The codes for unset and for set, if the column is a flag."""
    if codec.other_class != 2:
        return None
    if codec.bins:
        is_flag = codec.bins.scale.kind in ("integer", "real") and codec.names()[:2] == [0, 1]
        return (0, 1) if is_flag else None
    words = [str(label).lower() for label in codec.labels]
    numbers = Cells(pa.array(words)).numbers(False, 0)
    is_set = [word in _SET_WORDS or own == 1 for word, own in zip(words, numbers, strict=True)]
    return (is_set.index(False), is_set.index(True)) if sum(is_set) == 1 else None


class SetFlag(Derived, frozen=True):
    """Its labels number the flags from 1, with 0 for none. Any other row has the placeholder."""

    flags: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"which of {self.flags[0]} to {self.flags[-1]}"

    @property
    def writes(self) -> tuple[str, ...]:
        return self.flags

    def fits(self, codec: Codec, plain: Mapping[str, Codec]) -> bool:
        return all(flag_codes(plain[name]) for name in self.flags)

    def are(self, columns: Columns, state: int) -> Booleans:
        """For each flag and row, whether it is unset (0) or set (1)."""
        codes = ((name, flag_codes(columns.codecs[name]) or (0, -1)) for name in self.flags)
        return np.array([columns.drawn[name].codes == own[state] for name, own in codes])

    def encode(self, columns: Columns, codec: Codec) -> Codes:
        are_set, are_unset = self.are(columns, 1), self.are(columns, 0)
        is_plain = (are_set | are_unset).all(axis=0) & (are_set.sum(axis=0) <= 1)
        codes = (are_set.argmax(axis=0) + 1) * are_set.any(axis=0)
        return np.where(is_plain, codes, codec.other_class).astype(np.uint16)

    def restore(
        self, columns: Columns, own: Drawn, codec: Codec, rng: np.random.Generator
    ) -> Restored:
        new = {}
        for number, name in enumerate(self.flags, 1):
            codes = np.array(flag_codes(columns.codecs[name]) or (0, 0), np.uint16)
            new[name] = Drawn(codes.take(own.codes == number))
        return Restored(new, own.codes < codec.other_class)
