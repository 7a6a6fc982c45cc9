"""The baseline: each column on its own."""

from dataclasses import dataclass

from hushtable.estimation.blend import Blend
from hushtable.methods.estimators import Graphical
from hushtable.methods.task import Method, Task
from hushtable.privacy import Curator


@dataclass(frozen=True)
class Independent(Method):
    """Keeps each column's distribution, and no link between columns but the schema's rules."""

    def fit(self, curator: Curator, task: Task) -> Blend:
        task.count_columns(curator, task.cost)
        model = Graphical(task, 1e5)
        model.fit(True)
        return Blend.of(model.network())
