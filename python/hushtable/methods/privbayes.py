"""PrivBayes: learn a Bayesian network greedily, then measure each column with its parents.

Zhang, Cormode, Procopiuc, Srivastava and Xiao, "PrivBayes: Private Data Release via Bayesian
Networks", ACM Transactions on Database Systems 42(4), 2017. A family here is the paper's
attribute-parent pair: a marginal whose last column is the child.

Where this departs from the paper:

- Every parent set that is θ-useful and within `max_parents` is a candidate, not only the maximal
  ones. Where they are many, a step scores a random part.
- Rare codes are merged, in place of the binary and hierarchical encodings.
- F splits a child's codes into a lower and an upper half, so it is the paper's for a binary child.
- The noisy tables are made consistent by fitting them together, not clipped and normalised.
- The noise is discrete, and Gaussian unless δ=0. Neighbouring tables differ by adding a person.
"""

import graphlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Floats, Marginal
from hushtable.base.options import probability, whole
from hushtable.base.progress import announce
from hushtable.errors import OptionError
from hushtable.estimation.blend import Blend
from hushtable.estimation.measurement import Measurement
from hushtable.estimation.settings import SETTINGS as ESTIMATION
from hushtable.methods.domain_compression import DomainCompression, rare_merged
from hushtable.methods.settings import SETTINGS
from hushtable.methods.task import Method, Task
from hushtable.privacy import Curator
from hushtable.privacy.curator import Dependence


@dataclass(frozen=True)
class PrivBayes(Method):
    """A Bayesian network, learned greedily (Zhang, Cormode, Procopiuc, Srivastava and Xiao, 2017).

    Args:
        max_parents: The most parents that a column may have, from 0 to 8.
        score: How dependence on parents is scored: "R" (distance from independence), "F" (made
            for binary columns) or "I" (mutual information, which needs far more noise).
        structure_share: The share of the budget that chooses parents, the paper's β.
        usefulness: The paper's θ. A table may have one cell for every `usefulness` × σ rows,
            where σ is the noise on a count. More gives smaller and less noisy tables.
        structure: A dict from columns to lists of their parents, which replaces the learning.
            Columns that are left out have no parents.

    Example:
        >>> from hushtable.demo import residents
        >>> method = ht.PrivBayes(structure={"housing": ["age", "income"]})
        >>> model = ht.fit(residents(5_000), epsilon=1.0, method=method)
        >>> model.structure["housing"]
        ['age', 'income']
    """

    max_parents: int = 3
    score: Dependence = "R"
    structure_share: float = 0.25
    usefulness: float = 1.5
    structure: Mapping[Any, Sequence[Any]] | None = None

    def __post_init__(self) -> None:
        whole("max_parents", self.max_parents, 0, 8)
        probability("structure_share", self.structure_share)
        if self.score not in ("R", "F", "I"):
            raise OptionError("score must be 'R', 'F' or 'I' (mutual information)")
        if not (isinstance(self.usefulness, int | float) and self.usefulness > 0):
            raise OptionError("usefulness must be a positive number")
        self._declared()

    def _declared(self) -> dict[str, list[str]]:
        """The supplied structure, parents first."""
        structure = self.structure or {}
        is_mapping = isinstance(structure, Mapping)
        if not (is_mapping and all(isinstance(own, list | tuple) for own in structure.values())):
            raise OptionError("structure must map columns to lists of parents: {'pay': ['age']}")
        parents = {str(c): list(dict.fromkeys(map(str, own))) for c, own in structure.items()}
        try:
            order = graphlib.TopologicalSorter(parents).static_order()
            return {name: parents.get(name, []) for name in order}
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
        merges = rare_merged(task, SETTINGS.rare_z * sigma)
        compression = DomainCompression(curator, task, merges, families)
        curator, task = compression.curator, compression.task
        if learns:
            max_cells = min(task.total.rows / (self.usefulness * sigma), SETTINGS.family_cells)
            families = self._greedy_bayes(curator, task, structure_cost, max_cells)
        tables = _noisy_conditionals(task, task.record(curator.measure(families, table_cost)))
        return compression.restore(Blend.of(_core.Network(task.sizes, tables)))

    def _greedy_bayes(
        self, curator: Curator, task: Task, cost: float, max_cells: float
    ) -> list[Marginal]:
        """Add one column at a time, with the placed parents that it depends on most."""
        announce("Choosing parents")
        first = int(task.rng.integers(len(task.sizes))) if task.target is None else task.target
        families: list[Marginal] = [(first,)]
        unplaced = [column for column in task.columns if column != first]
        parent_sets: dict[Marginal, int] = {(): 1}  # and their cells
        candidates: list[Marginal] = []
        step_cost = cost / len(unplaced)
        while unplaced:
            newest = families[-1][-1]
            size = task.sizes[newest]
            new_sets = [
                (*parents, newest)
                for parents, cells in parent_sets.items()
                if len(parents) < self.max_parents and size > 1 and cells <= max_cells / size
            ]
            most = min(SETTINGS.max_parent_sets, SETTINGS.max_families // len(unplaced) // 3)
            # The first is the newest column alone, which is always worth scoring.
            new_sets = new_sets[:1] + _at_most(task, new_sets[1:], most)
            parent_sets |= {parents: task.cells(parents) for parents in new_sets}
            candidates = [family for family in candidates if family[-1] != newest]
            candidates = _at_most(task, candidates, SETTINGS.max_families) + [
                (*parents, child)
                for parents in new_sets
                for child in unplaced
                if parent_sets[parents] * task.sizes[child] <= max_cells
            ]
            options = candidates + [(child,) for child in unplaced]
            families.append(options[curator.select_family(options, self.score, step_cost)])
            unplaced.remove(families[-1][-1])
        return families


def _at_most(task: Task, items: list[Any], most: int) -> list[Any]:
    if len(items) <= most:
        return items
    return [items[place] for place in task.rng.choice(len(items), most, replace=False)]


def _noisy_conditionals(task: Task, measured: list[Measurement]) -> list[tuple[Marginal, Floats]]:
    """Non-negative tables that agree, fitting together as many as one small junction tree holds."""
    tables = []
    while measured:
        model = task.graphical(
            SETTINGS.family_cells, prior=ESTIMATION.shrinking_prior, steps=SETTINGS.reconcile_steps
        )
        group: list[Marginal] = []
        for measurement in measured:
            if group and not model.within_size_limit([measurement.columns]):
                break
            model.add(measurement)
            group.append(measurement.columns)
        model.fit(is_final=True)
        tables += [(family, model.marginals([family]).astype(np.float64)) for family in group]
        measured = measured[len(group) :]
    return tables
