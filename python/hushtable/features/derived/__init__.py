"""Features that read several cells of a row, or one part of a cell, and give columns back."""

from hushtable.features.derived.base import Derived
from hushtable.features.derived.flags import SetFlag
from hushtable.features.derived.per_label import LabelPlace, LabelValue
from hushtable.features.derived.phases import Phase
from hushtable.features.derived.residuals import Exceptions, Gap, Ratio

__all__ = [
    "Derived",
    "Exceptions",
    "Gap",
    "LabelPlace",
    "LabelValue",
    "Phase",
    "Ratio",
    "SavedDerived",
    "SetFlag",
]

SavedDerived = Exceptions | Gap | Ratio | Phase | LabelValue | LabelPlace | SetFlag
