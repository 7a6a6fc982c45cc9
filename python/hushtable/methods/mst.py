"""MST (McKenna, Miklau and Sheldon)."""

from dataclasses import dataclass

import numpy as np

from hushtable.base.arrays import Marginal
from hushtable.base.progress import announce
from hushtable.estimation.blend import Blend
from hushtable.methods.domain_compression import DomainCompression, rare_merged
from hushtable.methods.estimators import Graphical
from hushtable.methods.task import Method, Task
from hushtable.methods.workload import some_marginals
from hushtable.privacy import Curator

_MAX_PAIR_CELLS = 250_000
_MOST_CELLS = 16e6


@dataclass(frozen=True)
class MST(Method):
    """A tree of pairs: equal thirds for the columns, for choosing pairs, and for measuring them."""

    def fit(self, curator: Curator, task: Task) -> Blend:
        third = task.cost / 3
        task.count_columns(curator, third)
        least = 3 * curator.noise_scale(third, len(task.sizes)).sigma
        compression = DomainCompression(curator, task, rare_merged(task, least))
        curator, task = compression.curator, compression.task
        pairs = _choose_tree(curator, task, third)
        model = Graphical(task, 1e6)
        # With no pair to choose, that third is left over too.
        marginals, cost = (pairs, third) if pairs else ([(c,) for c in task.columns], 2 * third)
        for measurement in task.record(curator.measure(marginals, cost)):
            model.add(measurement)
        model.fit(True)
        return compression.restore(Blend.of(model.network()))


def _choose_tree(curator: Curator, task: Task, cost: float) -> list[Marginal]:
    """Kruskal's algorithm, with each edge picked by how far it is from independence."""
    announce("Choosing pairs")
    varied = [column for column in task.columns if task.sizes[column] > 1]
    pairs = [
        pair for pair in some_marginals(task, varied, 2) if task.cells(pair) <= _MAX_PAIR_CELLS
    ]
    pairs = pairs[: np.searchsorted(np.cumsum([task.cells(pair) for pair in pairs]), _MOST_CELLS)]
    shares = [task.counts(column) / task.counts(column).sum() for column in task.columns]
    estimates = {
        (a, b): np.outer(shares[a] * task.total.rows, shares[b]).astype(np.float32).ravel()
        for a, b in pairs
    }
    component = list(task.columns)
    tree: list[Marginal] = []
    while open_pairs := [pair for pair in estimates if component[pair[0]] != component[pair[1]]]:
        expected = np.concatenate([estimates[pair] for pair in open_pairs])
        (place,) = curator.select(open_pairs, expected, cost / (len(varied) - 1))
        a, b = open_pairs[place]
        tree.append(open_pairs[place])
        component = [component[a] if own == component[b] else own for own in component]
    return tree
