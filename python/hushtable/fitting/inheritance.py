"""What a child table takes from its parent's model: its cap, and the features it depends on."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from hushtable.base.arrays import Floats
from hushtable.discovery.people import choose_cap, cuts_rows
from hushtable.features.derived import Derived
from hushtable.features.feature import Feature
from hushtable.features.quantities import MAX_CHILDREN, ChildCount, Inherited, SavedQuantity
from hushtable.fitting.plan import Plan
from hushtable.methods import Task
from hushtable.privacy import Curator
from hushtable.release.table_model import TableModel

# A parent's feature is passed down only if this share of its rows differ from the commonest code.
_LEAST_VARIETY = 0.03
# More of them keep more links, and make each candidate marginal less likely to be measured.
_MOST_INHERITED = 12
# One column in this many is measured against the number of rows, for this share of the budget.
_COLUMNS_PER_TILT = 3
_TILT_SHARE = 0.15
_MOST_TILT_CELLS = 2_000


@dataclass(frozen=True)
class Inheritance:
    caps: tuple[int, ...] = ()  # from the root's child down
    features: tuple[Feature, ...] = ()
    shares: tuple[Floats, ...] = ()  # of their codes, among the parent's rows
    tilted_by: int | None = None  # which of them is the number of rows, if the cap cuts many

    def passed_down(self, parent: TableModel, name: str, plan: Plan, index: int) -> "Inheritance":
        """From the table that has this inheritance, model and name, to its child at `index`."""
        count = parent.places[ChildCount(index)]
        codec, counts = parent.codecs[count], parent.blend.marginal([count]) * parent.rows
        cap = plan.cap or min(
            choose_cap(codec, counts), max(1, MAX_CHILDREN // math.prod(self.caps))
        )
        places = _worth_inheriting(parent, count, plan.needs)
        features = tuple(
            Feature(
                own.name_within(name),
                Inherited(cast(SavedQuantity, own.quantity)),
                own.column,
                own.codec,
            )
            for own in map(parent.features.__getitem__, places)
        )
        shares = tuple(parent.blend.marginal([place]) + 1e-9 for place in places)
        tilted_by = places.index(count) if cuts_rows(codec, counts, cap) else None
        return Inheritance((*self.caps, cap), features, shares, tilted_by)


def measure_tilts(curator: Curator, task: Task, count: int) -> None:
    """A cap tilts each column toward people with few rows. Sampling given the number of rows undoes
    that only where the model has seen the pair, so the columns that depend on it most are measured.
    """
    own = [column for column in task.columns if column not in task.given]
    pairs = [(column, count) for column in own if task.cells((column, count)) <= _MOST_TILT_CELLS]
    if not pairs:
        return
    shares = task.counts(count) / task.counts(count).sum()
    estimates = np.concatenate([np.outer(task.counts(c), shares).ravel() for c, _ in pairs])
    cost, picks = task.cost * _TILT_SHARE, -(-len(pairs) // _COLUMNS_PER_TILT)
    slack = curator.noise_scale(cost, picks).sigma
    places = curator.select(pairs, estimates.astype(np.float32), cost / 6, slack=slack, picks=picks)
    task.hints += task.record(curator.measure([pairs[place] for place in places], cost * 5 / 6))
    task.cost -= cost


def _worth_inheriting(parent: TableModel, count: int, needs: set[str]) -> list[int]:
    variety = [
        0 if isinstance(own.quantity, Derived) else 1 - float(parent.blend.marginal([column]).max())
        for column, own in enumerate(parent.features)
    ]
    varied = sorted(
        (c for c, own in enumerate(variety) if own > _LEAST_VARIETY), key=lambda c: -variety[c]
    )
    needed = (column for column, name in enumerate(parent.names) if name in needs)
    return sorted({count, *varied[:_MOST_INHERITED], *needed})
