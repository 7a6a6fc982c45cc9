"""PrivBayes (Zhang, Cormode, Procopiuc, Srivastava and Xiao)."""

import graphlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Floats, Marginal
from hushtable.base.options import check_share, require_whole
from hushtable.base.progress import announce
from hushtable.errors import OptionError
from hushtable.estimation.blend import Blend
from hushtable.estimation.measurement import Measurement
from hushtable.methods.domain_compression import DomainCompression, rare_merged
from hushtable.methods.estimators import SHRINKING, Graphical
from hushtable.methods.task import Method, Task
from hushtable.privacy import Curator
from hushtable.privacy.curator import Dependence

_MAX_TABLE_CELLS = 20_000
_TREE_CELLS = 20_000
_MOST_CANDIDATES = 6_000
_MOST_PARENT_SETS = 300


@dataclass(frozen=True)
class PrivBayes(Method):
    """A Bayesian network, learned greedily.

    `score` is "R", "F" or "I" (mutual information). A table may have one cell for every
    `usefulness` × σ rows. `structure` maps columns to their parents, and replaces the learning.
    """

    max_parents: int = 3
    score: Dependence = "R"
    structure_share: float = 0.25
    usefulness: float = 1.5
    structure: Mapping[Any, Sequence[Any]] | None = None

    def __post_init__(self) -> None:
        require_whole("max_parents", self.max_parents, 0, 8)
        check_share("structure_share", self.structure_share)
        if self.score not in ("R", "F", "I"):
            raise OptionError("score must be 'R', 'F' or 'I' (mutual information)")
        if not (isinstance(self.usefulness, int | float) and self.usefulness > 0):
            raise OptionError("usefulness must be a positive number")
        self._declared()

    def _declared(self) -> dict[str, list[str]]:
        """The supplied structure, parents first."""
        structure = self.structure or {}
        if not isinstance(structure, Mapping) or not all(
            isinstance(p, list | tuple) for p in structure.values()
        ):
            raise OptionError("structure must map columns to lists of parents: {'pay': ['age']}")
        parents = {
            str(child): list(dict.fromkeys(map(str, own))) for child, own in structure.items()
        }
        try:
            return {
                name: parents.get(name, [])
                for name in graphlib.TopologicalSorter(parents).static_order()
            }
        except graphlib.CycleError as error:
            raise OptionError(f"structure has a cycle: {' -> '.join(error.args[1])}") from None

    def mentions(self) -> Iterable[Any]:
        return self._declared()

    def fit(self, curator: Curator, task: Task) -> Blend:
        """Choose each column's parents, then measure one table per column."""
        learns = self.structure is None and len(task.sizes) > 1
        structure_cost = task.cost * self.structure_share * learns
        table_cost = task.cost - structure_cost
        sigma = curator.noise_scale(table_cost, len(task.sizes)).sigma
        declared = self._declared()
        order = [*(name for name in task.names if name not in declared), *declared]
        families = [task.indices([*declared.get(name, ()), name], "structure") for name in order]
        compression = DomainCompression(curator, task, rare_merged(task, 3 * sigma), families)
        curator, task = compression.curator, compression.task
        if learns:
            max_cells = min(task.total.rows / (self.usefulness * sigma), _MAX_TABLE_CELLS)
            families = self._choose_families(curator, task, structure_cost, max_cells)
        tables = _reconcile(task, task.record(curator.measure(families, table_cost)))
        return compression.restore(Blend.of(_core.Network(task.sizes, tables)))

    def _choose_families(
        self, curator: Curator, task: Task, cost: float, max_cells: float
    ) -> list[Marginal]:
        announce("Choosing parents")
        first = int(task.rng.integers(len(task.sizes))) if task.target is None else task.target
        families: list[Marginal] = [(first,)]
        waiting = [column for column in task.columns if column != first]
        parent_sets: list[tuple[Marginal, int]] = [((), 1)]
        candidates: list[Marginal] = []
        while waiting:
            newest = families[-1][-1]
            room = max_cells / task.sizes[newest] if task.sizes[newest] > 1 else 0
            grown = [
                ((*parents, newest), cells * task.sizes[newest])
                for parents, cells in parent_sets
                if len(parents) < self.max_parents and cells <= room
            ]
            grown = grown[:1] + _some(
                task, grown[1:], min(_MOST_PARENT_SETS, _MOST_CANDIDATES // len(waiting) // 3)
            )
            parent_sets += grown
            candidates = _some(
                task, [family for family in candidates if family[-1] != newest], _MOST_CANDIDATES
            )
            candidates += [
                (*parents, child)
                for parents, cells in grown
                for child in waiting
                if cells * task.sizes[child] <= max_cells
            ]
            options = candidates + [(child,) for child in waiting]
            families.append(
                options[curator.select_family(options, self.score, cost / (len(task.sizes) - 1))]
            )
            waiting.remove(families[-1][-1])
        return families


def _some(task: Task, items: list[Any], most: int) -> list[Any]:
    if len(items) <= most:
        return items
    return [items[place] for place in task.rng.choice(len(items), most, replace=False)]


def _reconcile(task: Task, measurements: list[Measurement]) -> list[tuple[Marginal, Floats]]:
    """Non-negative tables that agree, fitting together as many as one small junction tree holds."""
    tables = []
    while measurements:
        model = Graphical(task, _TREE_CELLS, SHRINKING, (0, 100))
        group: list[Marginal] = []
        for measurement in measurements:
            if group and not model.within_size_limit([measurement.columns])[0]:
                break
            model.add(measurement)
            group.append(measurement.columns)
        model.fit(True)
        tables += [(family, model.marginals([family]).astype(np.float64)) for family in group]
        measurements = measurements[len(group) :]
    return tables
