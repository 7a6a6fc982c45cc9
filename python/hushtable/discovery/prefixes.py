"""Finds the prefixes that enough rare codes share to be released."""

from hushtable.discovery.labels import leftover_rows, release_keys
from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.settings import SETTINGS
from hushtable.features.bucketizers import Keys
from hushtable.features.cells import Form
from hushtable.features.codec import Codec
from hushtable.schema import Categorical


def find_prefixes(discovery: Discovery, drafts: list[ColumnDraft]) -> None:
    """Look at the longest prefix that the leftover rows could fill, and then at shorter ones."""
    if discovery.curator.is_pure:
        return
    stems = {d: SETTINGS.longest_prefix + 1 for d in drafts if _may_be_codes(d)}
    for price in SETTINGS.prefix_prices:
        if not stems:
            break
        threshold = SETTINGS.threshold_z * discovery.sigma(price, len(stems))
        least = max(threshold, SETTINGS.negligible_share * discovery.total.rows)
        stems = {
            draft: _stem(draft, stem - 1, left / threshold / SETTINGS.prefix_room)
            for draft, stem in stems.items()
            if stem > 1 and (left := leftover_rows(discovery, draft)) > least
        }
        queries = {draft: Keys(_known(draft), stem=stem) for draft, stem in stems.items()}
        before = {draft: len(draft.labels) for draft in stems}
        release_keys(discovery, queries, price)
        for draft, count in before.items():
            draft.has_prefixes |= len(draft.labels) > count


def _may_be_codes(draft: ColumnDraft) -> bool:
    column = draft.column
    if not isinstance(column, Categorical) or column.labels is not None:
        return False
    if column.prefixes is False or (column.other is False and not column.prefixes):
        return False
    if draft.forms is not None and draft.forms.argmax() == Form.PROSE:
        return False
    with_digits = sum(any(map(str.isdigit, label)) for label in draft.labels)
    return 2 * with_digits >= len(draft.labels)


def _known(draft: ColumnDraft) -> Codec:
    # As numbers, codes match however they are spelled.
    labels = (
        int(own) if draft.has_number_labels and own.isdecimal() and len(own) < 19 else own
        for own in draft.labels
    )
    return Codec(labels=tuple(labels), prefixes=draft.has_prefixes)


def _stem(draft: ColumnDraft, longest: int, most: float) -> int:
    """The most characters that are likely to make no more than `most` groups."""
    for stem in range(longest, 1, -1):
        seen = len({label[:stem] for label in draft.labels})
        # Released codes show the groups only if they fall in the same ones again and again.
        if (seen if 0 < 2 * seen <= len(draft.labels) else 9 * 10 ** (stem - 1)) <= most:
            return stem
    return 1
