"""The baseline: each column on its own."""

from dataclasses import dataclass

from hushtable.estimation.blend import Blend
from hushtable.methods.task import Method, Task
from hushtable.privacy import Curator


@dataclass(frozen=True)
class Independent(Method):
    """Keeps each column's distribution, and no link between columns but the schema's rules.

    Example:
        >>> from hushtable.demo import residents
        >>> method = ht.Independent()
        >>> model = ht.fit(residents(5_000), epsilon=1.0, method=method)
        >>> len(model.sample(100))
        100
    """

    def fit(self, curator: Curator, task: Task) -> Blend:
        task.count_columns(curator, task.cost)
        model = task.graphical()
        model.fit(is_final=True)
        return Blend.of(model.network())
