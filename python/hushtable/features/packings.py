"""Bucketizers that show whether numbers are dates or times of day packed as digits."""

from dataclasses import dataclass

import numpy as np

from hushtable.base.arrays import Integers
from hushtable.columns.packed import SENTINELS, unpack
from hushtable.features.cells import Cells

_UNKNOWN = (*SENTINELS, 9999_12_31)
# The numbers that speak for each form: years from 1800 to 2199, and times from 01:00.
_RANGES = {
    "%-H%M": (100, 2_400),
    "%-H%M%S": (10_000, 240_000),
    "%Y%m": (1_800e2, 2_200e2),
    "%Y%m%d": (1_800e4, 2_200e4),
    "%Y%m%d%H": (1_800e6, 2_200e6),
    "%Y%m%d%H%M": (1_800e8, 2_200e8),
    "%Y%m%d%H%M%S": (1_800e10, 2_200e10),
}


@dataclass(frozen=True)
class Packings:
    """The form that each number could have. Then those of no form, and cells that do not say."""

    forms = tuple(_RANGES)
    classes = len(forms) + 2

    def classify(self, cells: Cells) -> Integers:
        numbers = cells.digits()
        classes = np.where(np.isnan(numbers), self.classes - 1, self.classes - 2)
        places = np.flatnonzero(numbers == np.floor(numbers))
        whole = numbers[places]
        # A month such as 202401 is also a time. It counts as a month, the later form.
        for index, (form, (low, high)) in enumerate(_RANGES.items()):
            within = places[(whole >= low) & (whole <= high)]
            classes[within[~np.isnan(unpack(numbers[within], form))]] = index
        # Small counts and years would pass for times.
        is_silent = ((whole >= 0) & (whole < 60)) | ((whole >= 1_900) & (whole < 2_060))
        classes[places[is_silent | np.isin(whole, _UNKNOWN)]] = self.classes - 1
        return classes


@dataclass(frozen=True)
class PackedAs:
    """The numbers of one form; then other numbers, each sentinel, and cells that are no number.

    Dates all take the first class. Times are divided by their hour modulo three, and by whether
    their minute is from 30 to 49, which those of round amounts and short lists of codes seldom are.
    """

    form: str

    parts = 6
    classes = parts + len(SENTINELS) + 2

    def classify(self, cells: Cells) -> Integers:
        numbers = cells.digits()
        seconds = unpack(numbers, self.form)
        classes = np.where(np.isnan(numbers), self.classes - 1, self.parts)
        for index, sentinel in enumerate(SENTINELS, self.parts + 1):
            classes[numbers == sentinel] = index
        fits = ~np.isnan(seconds)
        hours, minutes = np.divmod(seconds[fits] // 60, 60)
        is_late = (minutes >= 30) & (minutes < 50)
        classes[fits] = 0 if self.form.startswith("%Y") else hours % 3 * 2 + is_late
        return classes
