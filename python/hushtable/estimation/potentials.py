"""What a softmax expects of a table of logits: which cells share a potential, and its size."""

import numpy as np
from numpy.typing import NDArray

from hushtable.base.arrays import Marginal
from hushtable.estimation.measurement import groups_of
from hushtable.estimation.resolutions import Resolutions
from hushtable.estimation.settings import SETTINGS

# Sets of potentials: the one that each cell uses, and their expected size.
Potentials = list[tuple[NDArray[np.uint32], float]]


def one_each(cells: int, scale: float) -> Potentials:
    return [(np.arange(cells, dtype=np.uint32), scale)]


def shared_potentials(resolutions: Resolutions, marginal: Marginal) -> Potentials:
    """For the whole table and each pair with its last column, at every coarser resolution too."""
    *context, child = marginal
    if not context:
        return one_each(resolutions.sizes[child], SETTINGS.one_way_scale)
    found = []
    for part in dict.fromkeys([*((own, child) for own in context), marginal]):
        for level in range(max(len(resolutions.coarser(own)) for own in part)):
            merges = tuple(
                resolutions.between(own, resolutions.coarser(own)[: level + 1][-1])
                if own in part
                else np.zeros(resolutions.sizes[own], np.uint16)
                for own in marginal
            )
            found.append((groups_of(merges), SETTINGS.term_scales[len(part) > 2]))
    return found
