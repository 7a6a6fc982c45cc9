"""What the noisy counts say about a column's weak spots, in words that name a remedy."""

from hushtable.base.arrays import Floats
from hushtable.discovery.questions import ColumnDraft
from hushtable.discovery.settings import SETTINGS
from hushtable.features.codec import Extra
from hushtable.features.feature import Feature
from hushtable.schema import Categorical, Text


def notes_on(draft: ColumnDraft, feature: Feature, shares: Floats) -> list[str]:
    """`shares` are those of the rows in each `Extra` class."""
    column, codec = f"column {draft.name!r}", feature.codec
    unlisted, clamped = shares[Extra.UNLISTED], shares[Extra.BELOW] + shares[Extra.ABOVE]
    if isinstance(feature.column, Text):
        note = f"Column {draft.name!r} is free text, which is never copied: it gets a placeholder."
        return [] if isinstance(draft.column, Text) else [note]
    if isinstance(feature.column, Categorical):
        if any("\ufffd" in label for label in draft.labels):
            return [f"Labels of {column} have bytes that do not decode: check encoding=."]
        if codec.other and not codec.labels:
            return [f"No label of {column} is common enough to release: declare its labels."]
        note = (
            f"About {unlisted:.0%} of {column} has labels that are too rare or not declared: "
            "declare them to keep them."
        )
        return [note] if unlisted > SETTINGS.unlisted_note_share else []
    notes = []
    if unlisted:
        notes.append(
            f"About {unlisted:.1%} of {column} does not parse as its type: "
            "run hushtable check to see why."
        )
    if codec.bins and draft.histogram is None:
        notes.append(
            f"Too few rows to find where the values of {column} lie, so they are arbitrary: "
            "declare tight bounds."
        )
    elif clamped > SETTINGS.clamped_note_share:
        notes.append(
            f"About {min(clamped, 1):.0%} of {column} lies outside its bounds and was clamped: "
            "declare wider ones."
        )
    return notes
