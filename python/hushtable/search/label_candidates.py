"""Lists the groupings and the sets of flags that released counts leave possible."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from hushtable.features.candidates import Grouping
from hushtable.features.derived import SetFlag
from hushtable.features.derived.flags import flag_codes
from hushtable.features.derived.per_label import MAX_GROUPS, Groups, levels_of
from hushtable.search.context import Search
from hushtable.search.per_label import least_group_rows
from hushtable.search.settings import SETTINGS


def groupings(search: Search) -> list[Grouping]:
    """Of columns with more values than a cross-table can hold, by the nearest labels first."""
    # A range of the day could wrap around midnight.
    numeric = (
        own for own in search.profiles.values() if own.has_numbers and own.scale.kind != "time"
    )
    targets = [
        own.name for own in numeric if own.bits > SETTINGS.grouping_bits and own.name in search.free
    ]
    places = {name: place for place, name in enumerate(search.profiles)}
    found = [
        Grouping(name, own)
        for own in _large_groups(search)
        for name in targets
        if name not in own.by
    ]
    # A few groups cannot earn much by being bunched, even if their ranges lie wholly apart.
    found += [
        own._replace(tells_apart=True) for own in found if own.groups.size <= SETTINGS.few_groups
    ]
    found.sort(key=lambda own: abs(places[own.column] - places[own.groups.by[0]]))
    return found[: SETTINGS.max_groupings]


def _large_groups(search: Search) -> Iterator[Groups]:
    """The columns most of whose rows are in groups that are large enough to learn about."""
    least = least_group_rows(search)
    for name, profile in search.profiles.items():
        codec = profile.feature.codec
        levels = levels_of(codec, SETTINGS.max_levels[bool(codec.bins)])
        if len(levels) > 1 and not (codec.bins and profile.scale.is_temporal):
            counts = profile.counts[: codec.other_class] / profile.counts.sum() * search.rows
            each = counts * min(1, len(counts) / len(levels))
            if counts[each > least].sum() > search.rows / 2:
                yield Groups((name,), (levels,))


def wider_groupings(search: Search, grouping: Grouping) -> Iterator[Grouping]:
    """With a second column of labels."""
    first, most = grouping.groups, min(MAX_GROUPS, search.sample_rows / SETTINGS.sampled_group_rows)
    for name, profile in search.profiles.items() if not grouping.tells_apart else ():
        levels = levels_of(profile.feature.codec, SETTINGS.max_levels[1])
        if name not in (grouping.column, *first.by) and 1 < len(levels) <= most / first.size:
            yield Grouping(grouping.column, Groups((*first.by, name), (*first.levels, levels)))


def flag_sets(search: Search) -> list[SetFlag]:
    """Flags side by side whose shares add up to about one, or named alike and to no more."""
    shares = {}
    for name, profile in search.profiles.items():
        if name in search.free and (codes := flag_codes(profile.feature.codec)):
            shares[name] = profile.counts[codes[1]] / profile.counts.sum()
    names, found = list(shares), []
    for start in range(len(names)):
        misses = np.abs(np.cumsum([shares[name] for name in names[start:]]) - 1)
        ends = np.flatnonzero(misses < SETTINGS.flag_error)[: SETTINGS.flag_ends] + start + 1
        found += [tuple(names[start:end]) for end in ends.tolist()]
    for _, alike in groupby(sorted(names, key=_stem), _stem):
        if sum(map(shares.__getitem__, own := tuple(alike))) < 1 + SETTINGS.flag_error:
            found.append(own)
    return [SetFlag(own) for own in dict.fromkeys(found) if len(own) > 1]


def _stem(name: str) -> str:
    """What comes before the first separator, as in "colour_red"."""
    stems = (name.split(sign)[0] for sign in "_=.: " if sign in name)
    return next(stems, name.rstrip("0123456789"))
