"""Tells a method what the schema's rules imply, so that few sampled rows need drawing again."""

from collections.abc import Sequence

from hushtable.features.feature import Feature
from hushtable.methods import Task
from hushtable.privacy import Curator
from hushtable.schema.rules import Rule, by_kind
from hushtable.schema.rules.base import MOST_HINT_CELLS

# Of the budget, for measuring the columns that rules tie together.
_MOST_SHARE = 0.2
# A known zero counts as this many times as precise as a typical measurement.
_TRUST = 5


def add_hints(
    curator: Curator, task: Task, rules: Sequence[Rule], features: Sequence[Feature]
) -> None:
    """Counts that a rule makes zero are known for free. Columns that rules tie are measured."""
    sigma = curator.noise_scale(task.cost, 3 * len(task.sizes)).sigma / _TRUST
    for kind, own in by_kind(rules):
        task.hints += kind.known_zeros(own, features, sigma)
    tied = [rule.places(features) for rule in rules if rule.is_measured]
    if tied := [columns for columns in tied if task.cells(columns) <= MOST_HINT_CELLS]:
        cost = task.cost * min(len(tied) / (2 * len(task.sizes)), _MOST_SHARE)
        task.hints += task.record(curator.measure(tied, cost))
        task.cost -= cost
