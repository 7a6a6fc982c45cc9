"""Moves between two codecs of one column, of which one has the other's bins split."""

import numpy as np

from hushtable.base.arrays import Codes
from hushtable.features.codec import Codec, Drawn


def recoded(drawn: Drawn, old: Codec, new: Codec) -> Drawn:
    """The same values under the other codec."""
    if new is old or new.bins is None:
        return drawn
    ticks = old.ticks(drawn)
    bins = np.searchsorted(new.bins.borders[1:-1], ticks, "right")
    words = drawn.codes.astype(np.int64) + new.bin_count - old.bin_count
    return Drawn(np.where(drawn.codes < old.bin_count, bins, words).astype(np.uint16), ticks)


def with_ticks(drawn: Drawn, codec: Codec) -> Drawn:
    """With its numbers spelled out, so that one from a finer codec can take a row's place."""
    return Drawn(drawn.codes, codec.ticks(drawn)) if codec.bins else drawn


def owners(finer: Codec, coarser: Codec) -> Codes:
    """For each of the finer codes, the coarser one that it is a part of."""
    ticks = np.full(finer.size, np.nan)
    ticks[: finer.bin_count] = finer.bins.extents()[0] if finer.bins else ()
    return recoded(Drawn(np.arange(finer.size, dtype=np.uint16), ticks), finer, coarser).codes
