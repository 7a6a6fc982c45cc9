"""The order in which derived features are restored, and their names."""

import graphlib
from collections.abc import Iterable, Iterator, Sequence

from hushtable.features.derived import Phase, SavedDerived


def in_order(steps: Sequence[SavedDerived]) -> list[SavedDerived]:
    """Each after those that write its sources, and a column's phases after its other steps."""
    ordered = sorted(steps, key=lambda step: isinstance(step, Phase))
    graph = {
        place: [
            before
            for before, other in enumerate(ordered)
            if set(other.writes) & set(step.columns if before < place else step.sources)
        ]
        for place, step in enumerate(ordered)
    }
    try:
        return [ordered[place] for place in graphlib.TopologicalSorter(graph).static_order()]
    except graphlib.CycleError:
        # Two sites derived columns from each other, and no row has both steps.
        return list(steps)


def unique_names(steps: Iterable[SavedDerived], columns: Iterable[str]) -> Iterator[str]:
    taken = set(columns)
    for step in steps:
        name = step.name
        while name in taken:
            name += "'"
        taken.add(name)
        yield name
