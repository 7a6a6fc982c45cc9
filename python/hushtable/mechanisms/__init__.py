"""Private statistics and the mechanisms under them, as clients of the privacy core."""

from hushtable.mechanisms.basic import exponential, gaussian, laplace
from hushtable.mechanisms.counts import count, histogram, most_common
from hushtable.mechanisms.local import estimate_frequencies, randomized_response
from hushtable.mechanisms.numeric import mean, quantile, sum
from hushtable.mechanisms.results import Estimate

__all__ = [
    "Estimate",
    "count",
    "estimate_frequencies",
    "exponential",
    "gaussian",
    "histogram",
    "laplace",
    "mean",
    "most_common",
    "quantile",
    "randomized_response",
    "sum",
]
