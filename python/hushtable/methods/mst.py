"""MST: measure every column, select a maximum spanning tree of pairs, and measure those.

McKenna, Miklau and Sheldon, "Winning the NIST Contest: A scalable and general approach to
differentially private synthetic data", Journal of Privacy and Confidentiality 11(3), 2021.

Where this departs from the paper:

- The one-way measurements are averaged with discovery's.
- Domain compression joins rare bins to their neighbours, not to one "other" code, and shares a
  merged code's rows out by the noisy counts, not evenly.
- Pairs are scored against the product of the noisy one-way marginals, with no model fitted first.
  Very large pairs are left out, and a wide table chooses among a random part.
- The model is fitted by L-BFGS under a weak prior, not by mirror descent.
- The noise is discrete. With δ=0 it is Laplace, and costs are in ε instead of ρ.
"""

from dataclasses import dataclass

import numpy as np

from hushtable.base.arrays import Marginal
from hushtable.base.progress import announce
from hushtable.estimation.blend import Blend
from hushtable.methods.domain_compression import DomainCompression, rare_merged
from hushtable.methods.settings import SETTINGS
from hushtable.methods.task import Method, Task
from hushtable.methods.workload import some_marginals
from hushtable.privacy import Curator


@dataclass(frozen=True)
class MST(Method):
    """A tree of pairs: equal thirds for the columns, for choosing pairs, and for measuring them.

    The method of McKenna, Miklau and Sheldon (2021), and the fastest that keeps any links.

    Example:
        >>> from hushtable.demo import residents
        >>> method = ht.MST()
        >>> model = ht.fit(residents(5_000), epsilon=1.0, method=method)
        >>> len(model.sample(100))
        100
    """

    def fit(self, curator: Curator, task: Task) -> Blend:
        third = task.cost / 3
        task.count_columns(curator, third)
        sigma = curator.noise_scale(third, len(task.sizes)).sigma
        compression = DomainCompression(curator, task, rare_merged(task, SETTINGS.rare_z * sigma))
        curator, task = compression.curator, compression.task
        pairs = _select_spanning_tree(curator, task, third)
        model = task.graphical(1e6)
        # With no pair to choose, that third is left over too.
        marginals, cost = (pairs, third) if pairs else ([(c,) for c in task.columns], 2 * third)
        for measurement in task.record(curator.measure(marginals, cost)):
            model.add(measurement)
        model.fit(is_final=True)
        return compression.restore(Blend.of(model.network()))


def _select_spanning_tree(curator: Curator, task: Task, cost: float) -> list[Marginal]:
    """Kruskal's algorithm, with each edge picked by how far it is from independence."""
    announce("Choosing pairs")
    varied = [column for column in task.columns if task.sizes[column] > 1]
    pairs = [p for p in some_marginals(task, varied, 2) if task.cells(p) <= SETTINGS.pair_cells]
    running_cells = np.cumsum(list(map(task.cells, pairs)))
    pairs = pairs[: np.searchsorted(running_cells, SETTINGS.candidate_cells)]
    shares = [task.counts(column) / task.counts(column).sum() for column in task.columns]
    estimates = {
        (a, b): np.outer(shares[a] * task.total.rows, shares[b]).astype(np.float32).ravel()
        for a, b in pairs
    }
    component = list(task.columns)
    tree: list[Marginal] = []
    while candidates := [pair for pair in estimates if component[pair[0]] != component[pair[1]]]:
        expected = np.concatenate([estimates[pair] for pair in candidates])
        (place,) = curator.select(candidates, expected, cost / (len(varied) - 1))
        a, b = candidates[place]
        tree.append(candidates[place])
        component = [component[a] if own == component[b] else own for own in component]
    return tree
