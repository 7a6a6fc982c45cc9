"""Finds columns whose values keep to a step of several units: multiples of 50, prices that end in
.99, or quarters of an hour. All of these leave one remainder, whichever it is."""

from dataclasses import dataclass

import numpy as np

from hushtable.base.arrays import Floats
from hushtable.columns.types import MAX_STEP, Numeric
from hushtable.discovery.declared import has_values
from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.settings import SETTINGS
from hushtable.estimation.measurement import NoiseScale
from hushtable.features.bucketizers import Remainders, Strides
from hushtable.features.scale import DAY, Scale

_PRIMES = (5, 3, 2)
_NARROW, _WIDE = 10, 30


@dataclass(frozen=True)
class Guess:
    """That ticks leave the remainder `first` by each of `strides`, which divide one another."""

    strides: tuple[int, ...] = ()
    first: int = 0

    @property
    def stride(self) -> int:
        return self.strides[-1] if self.strides else 1

    def narrowed(self, factor: int, remainder: int) -> "Guess":
        primes = [prime for prime in _PRIMES if factor % prime == 0]
        strides = (self.stride * np.cumprod(primes)).tolist()
        return Guess((*self.strides, *strides), self.first + self.stride * remainder)


def find_strides(discovery: Discovery, drafts: list[ColumnDraft]) -> None:
    """Cheap looks guess at a step, a factor at a time. A closer one counts its exceptions."""
    scales = {draft: draft.scale for draft in drafts if draft.scale and _may_stride(draft)}
    open_guesses, guesses = dict.fromkeys(scales, Guess()), {}
    for look in range(SETTINGS.stride_looks):
        bucketizers = {
            draft: Remainders(scales[draft], own.stride, own.first, _modulus(scales[draft], look))
            for draft, own in open_guesses.items()
        }
        price = SETTINGS.glance_prices[look > 0]
        earlier, open_guesses = open_guesses, {}
        for draft, counts, noise in discovery.glance(bucketizers, price, "types"):
            voters, strays, counts = discovery.total.rows - counts[-1], counts[-2], counts[:-2]
            if strays > noise.threshold(SETTINGS.probable_z):
                # The last factor has exceptions, but earlier ones may still hold.
                if len(earlier[draft].strides) > 1 and _is_spread(counts, voters - strays):
                    guesses[draft] = earlier[draft]
                continue
            if found := _common_remainder(counts, voters, noise):
                # One odd remainder by thirty is the mark of a constant, and of no usual step.
                if found[0] < _WIDE or not found[1]:
                    open_guesses[draft] = earlier[draft].narrowed(*found)
            elif earlier[draft].strides and _is_spread(counts, voters):
                guesses[draft] = earlier[draft]
    tests = {
        draft: Strides(scales[draft], own.strides, own.first) for draft, own in guesses.items()
    }
    for draft, counts, noise in discovery.ask(tests, SETTINGS.proof_price, "types"):
        own, scale = guesses[draft], scales[draft]
        # Exceptions may share one class, or be spread over all those before a stride.
        missed, allowed = counts[:-2], noise.threshold(SETTINGS.probable_z)
        evened = np.cumsum(missed) / np.sqrt(1 + np.arange(len(missed)))
        holds = np.logical_and.accumulate(np.maximum(missed, evened) < allowed)
        if holds[0] and counts[-2] > noise.threshold(SETTINGS.sure_z):
            stride = own.strides[holds.sum() - 1]
            _adopt(draft, scale, stride, own.first % stride)


def _may_stride(draft: ColumnDraft) -> bool:
    assert draft.scale is not None and isinstance(draft.column, Numeric)
    start, end = draft.bounds
    # Which days are used is a matter for the calendar.
    is_daily = draft.scale.is_date and draft.scale.step == DAY
    is_open = draft.column.step is None and draft.scale.step > 0 and not is_daily
    return is_open and end - start > SETTINGS.stride_range


def _modulus(scale: Scale, look: int) -> int:
    """Fewer classes make the look at every column cheaper. But months go in threes."""
    return _WIDE if look or scale.is_monthly else _NARROW


def _common_remainder(counts: Floats, voters: float, noise: NoiseScale) -> tuple[int, int] | None:
    """The largest factor of the modulus by which nearly all ticks leave one remainder, and that."""
    for factor in (own for own in range(len(counts), 1, -1) if len(counts) % own == 0):
        sums = counts.reshape(-1, factor).sum(axis=0)
        spread = (len(counts) / factor) ** 0.5
        nearly_all = (1 - SETTINGS.glance_strays) * voters - noise.sigma * spread
        if sums.max() > max(noise.threshold(SETTINGS.clear_z) * spread, nearly_all, voters * 2 / 3):
            return factor, int(sums.argmax())
    return None


def _is_spread(counts: Floats, voters: float) -> bool:
    """One or two values have a huge step, which would swallow any rare value between them."""
    return bool(np.sort(counts)[-2:].sum() < (1 - SETTINGS.glance_strays) * voters)


def _adopt(draft: ColumnDraft, scale: Scale, stride: int, first: int) -> None:
    assert isinstance(draft.column, Numeric)
    lattice = scale.lattice.every(stride, first)
    if lattice.step <= MAX_STEP and has_values(scale.on(lattice), draft.column):
        draft.scale = scale.on(lattice)
