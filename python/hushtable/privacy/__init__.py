"""The privacy core: all that holds private rows or draws noise. What leaves is noisy and charged.

| Module | Job |
|---|---|
| `gate` | Charges the accountant, and only then reads the rows |
| `curator`, `row_curator` | The questions that clients may ask, each with its sensitivity |
| `filter`, `noise` | The budget of one fit or statistic, and the samplers that spend it |
| `views` | Public descriptions of tables and of the rows to count |
| `join`, `bounding` | Each person's rows brought together, and capped |
| `value_counts`, `marginal_counts`, `group_totals` | Exact answers |
| `row_scan`, `structure_scores` | Exact answers about whole rows |
| `vectors` | A caller's own exact answers, for the bare mechanisms |
| `blocks`, `executors` | Where the rows are held |
"""

from hushtable.privacy.curator import SUM_BITS, Curator
from hushtable.privacy.filter import MAX_SCALE, check_scale
from hushtable.privacy.gate import Gate
from hushtable.privacy.row_curator import RowCurator
from hushtable.privacy.vectors import Vector
from hushtable.privacy.views import PrivateTable, Sample, View

__all__ = [
    "MAX_SCALE",
    "SUM_BITS",
    "Curator",
    "Gate",
    "PrivateTable",
    "RowCurator",
    "Sample",
    "Vector",
    "View",
    "check_scale",
]
