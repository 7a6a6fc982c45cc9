"""The privacy core: all that holds private rows or draws noise. What leaves is noisy and charged.

| Module | Job |
|---|---|
| `gate` | Charges the accountant, and only then reads the rows |
| `curator` | The questions that clients may ask, each with its sensitivity |
| `filter`, `noise` | The budget of one fit, and the samplers that spend it |
| `views` | Public descriptions of tables and of the rows to count |
| `join`, `bounding` | Each person's rows brought together, and capped |
| `value_counts`, `marginal_counts` | Exact answers |
| `blocks`, `executors` | Where the rows are held |
"""

from hushtable.privacy.curator import Curator
from hushtable.privacy.gate import Gate
from hushtable.privacy.views import PrivateTable, View

__all__ = ["Curator", "Gate", "PrivateTable", "View"]
